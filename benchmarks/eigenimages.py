"""Eigen-images, from the call to indexed fields, beside the script that a FiftyOne user would write."""

from collections.abc import Iterator

import fiftyone as fo
import numpy as np
from PIL import Image
from sklearn.decomposition import PCA

import eigenlens as el

from ._harness import against, dataset_of, images_in, measure, pack


def plain_script(dataset: fo.Dataset) -> None:
    """Score with a Pillow loop, scikit-learn and one `set_values` a field. It builds no index."""
    images = [
        np.asarray(Image.open(path).convert("RGB").resize((40, 40))) for path in dataset.values("filepath")
    ]
    scores = PCA(15).fit_transform(np.array(images, np.float32).reshape(len(images), -1) / 255)
    for number, column in enumerate(scores.T, start=1):
        dataset.set_values(f"pc_{number:02}", column.tolist())


def run() -> Iterator[str]:
    """Time both on CIFAR-10."""
    ours = dataset_of(images_in(pack("cifar10")))
    theirs = ours.clone()
    compute = el.compute_eigenimages
    yield against(
        "50,000 images of 32 px",
        measure(lambda: compute(ours)),
        "plain script",
        measure(lambda: plain_script(theirs)),
    )
