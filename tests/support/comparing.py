"""A dataset whose two halves differ in known ways."""

import fiftyone as fo
import numpy as np

from support.datasets import blobs, dataset_of, write_images


def two_batches(folder, gain=1.0, shift=0.0, count=120, tags=("old", "new")):
    """The odd samples have the second tag, are `gain` times as bright, and have cars `shift` further right.

    Ten consecutive samples of a tag share a `patient`.
    """
    rng, is_new = np.random.default_rng(0), np.arange(count) % 2
    images = (blobs(count) * np.where(is_new, gain, 1)[:, None, None]).astype(np.uint8)

    def box(label, right):
        x, y, width, height = rng.uniform(0.1, 0.3, 4)
        return fo.Detection(label=label, bounding_box=[x + right, y, width, height])

    return dataset_of(
        write_images(folder, images),
        tags=[[tags[new]] for new in is_new],
        batch=is_new.tolist(),
        patient=[f"P{at // 20}-{at % 2}" for at in range(count)],
        kind=[fo.Classification(label=("cat", "dog")[at // 2 % 2]) for at in range(count)],
        objects=[fo.Detections(detections=[box("car", shift * new), box("tree", 0)]) for new in is_new],
    )
