"""Patch PCA, from the call to indexed fields, beside scikit-learn's. That needs about 7 GB of memory."""

from collections.abc import Iterator

import fiftyone as fo
import numpy as np
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import extract_patches_2d

import eigenlens as el

from ._harness import against, dataset_of, images_in, measure, pack

PER_IMAGE = 3100


def plain_script(dataset: fo.Dataset, per_image: int = PER_IMAGE) -> None:
    """Score with Pillow, scikit-learn in float32, and one `set_values` a field. It builds no index."""
    images = (np.asarray(Image.open(path).convert("RGB")) for path in dataset.values("filepath"))
    patches = np.concatenate(
        [extract_patches_2d(image, (11, 11), max_patches=per_image, random_state=0) for image in images],
        dtype=np.float32,
    )
    scores = PCA(15, whiten=True).fit_transform(patches.reshape(len(patches), -1))
    energies = (scores.reshape(len(dataset), -1, 15) ** 2).mean(axis=1)
    for number, column in enumerate(energies.T, start=1):
        dataset.set_values(f"pc_{number:02}", column.tolist())


def run() -> Iterator[str]:
    """Time both on as many patches as the paper's Figure 2."""
    ours = dataset_of(images_in(pack("imagenet")))
    theirs = ours.clone()
    compute = el.compute_patch_components
    yield against(
        "3.1 million patches of 1,000 photos",
        measure(lambda: compute(ours, patches_per_image=PER_IMAGE)),
        "scikit-learn",
        measure(lambda: plain_script(theirs)),
    )
    yield f"The same photos with the defaults: {measure(lambda: compute(ours, key='defaults'))}"
