"""Eigen-images, from the call to indexed fields, beside the script that a FiftyOne user would write."""

from collections.abc import Iterator
from pathlib import Path

import fiftyone as fo
import numpy as np
from PIL import Image
from sklearn.decomposition import PCA

import eigenlens as el

from ._floors import bare_decoding, bare_writing
from ._harness import against, dataset_of, images_in, measure, pack, photos_of_size


def plain_script(dataset: fo.Dataset) -> None:
    """Score with a Pillow loop, scikit-learn and one `set_values` a field. It builds no index."""
    images = [
        np.asarray(Image.open(path).convert("RGB").resize((40, 40))) for path in dataset.values("filepath")
    ]
    scores = PCA(15).fit_transform(np.array(images, np.float32).reshape(len(images), -1) / 255)
    for number, column in enumerate(scores.T, start=1):
        dataset.set_values(f"pc_{number:02}", column.tolist())


def compare_on(work: str, paths: list[Path]) -> Iterator[str]:
    """Time ours, the script and the floor on some files."""
    ours = dataset_of(paths)
    theirs = ours.clone()
    compute = el.compute_eigenimages
    yield against(work, measure(lambda: compute(ours)), "plain script", measure(lambda: plain_script(theirs)))
    yield f"  floors: {bare_decoding(paths, 80):.2f} s to decode, {bare_writing(theirs, 15):.2f} s to write"


def run() -> Iterator[str]:
    """Time tiny files, ordinary photos and large ones."""
    for contender in (el.compute_eigenimages, plain_script):  # So that neither pays for its first call.
        contender(dataset_of(images_in(pack("cifar10"))[:100]))
    yield from compare_on("50,000 images of 32 px", images_in(pack("cifar10")))
    yield from compare_on("3,000 photos of 500 px", photos_of_size(500, 375, 1000) * 3)
    yield from compare_on("96 photos of 12 megapixels", photos_of_size(4000, 3000, 24) * 4)
