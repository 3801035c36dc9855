"""Mean images, from the call to indexed fields, beside the script that a FiftyOne user would write."""

from collections import defaultdict
from collections.abc import Iterator

import fiftyone as fo
import numpy as np
from PIL import Image

import eigenlens as el

from ._harness import against, dataset_of, images_in, measure, pack


def plain_script(dataset: fo.Dataset) -> None:
    """Iterate the samples with Pillow, and write the distances in bulk. No clusters, check or index."""
    images, ids = defaultdict(list), defaultdict(list)
    for sample in dataset:
        image = Image.open(sample.filepath).convert("RGB")
        images[sample.ground_truth.label].append(
            np.asarray(image.resize((96, 72)) if image.width > 96 else image)
        )
        ids[sample.ground_truth.label].append(sample.id)
    distances: dict[str, float] = {}
    for label, members in images.items():
        pixels = np.array(members, np.float32)
        squares = (pixels - pixels.mean(axis=0)) ** 2
        distances.update(zip(ids[label], np.sqrt(squares.mean(axis=(1, 2, 3))).tolist(), strict=True))
    dataset.set_values("distance", distances, key_field="id")


def run() -> Iterator[str]:
    """Time both on CIFAR-10."""
    paths = images_in(pack("cifar10"))
    ours = dataset_of(paths)
    ours.set_values("ground_truth", [fo.Classification(label=path.parent.name) for path in paths])
    theirs = ours.clone()
    compute = el.compute_mean_images
    yield against(
        "50,000 images of 32 px in 10 classes",
        measure(lambda: compute(ours, "ground_truth")),
        "plain script",
        measure(lambda: plain_script(theirs)),
    )
