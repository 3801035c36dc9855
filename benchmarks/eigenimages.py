"""Eigen-images, from the call to indexed fields, beside the script that an expert would write."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fiftyone as fo
import numpy as np
from PIL import Image
from pymongo import UpdateOne
from sklearn.decomposition import PCA

import eigenlens as el
from eigenlens.plugin.core.runtime.threads import core_count

from ._floors import bare_decoding, bare_writing
from ._harness import against, dataset_of, images_in, median_of_turns, pack, photos_of_size

NAMES = [f"pc_{number:02}" for number in range(1, 16)]


def expert_script(dataset: fo.Dataset) -> None:
    """Decode reduced JPEGs on threads, fit with scikit-learn, write in one bulk, and index the fields."""

    def thumbnail(path: str) -> np.ndarray:
        with Image.open(path) as image:
            image.draft("RGB", (80, 80))
            return np.asarray(image.convert("RGB").resize((40, 40), Image.Resampling.BOX))

    ids, paths = dataset.values(["_id", "filepath"])
    with ThreadPoolExecutor(core_count()) as pool:
        images = np.array(list(pool.map(thumbnail, paths)), np.float32).reshape(len(paths), -1)
    scores = PCA(len(NAMES), svd_solver="randomized", copy=False).fit_transform(images)
    for name in NAMES:
        dataset.add_sample_field(name, fo.FloatField)
    rows = (dict(zip(NAMES, row, strict=True)) for row in scores.tolist())
    updates = [UpdateOne({"_id": id_}, {"$set": row}) for id_, row in zip(ids, rows, strict=True)]
    dataset._sample_collection.bulk_write(updates, ordered=False)
    for name in NAMES:
        dataset.create_index(name)


def compare_on(work: str, paths: list[Path]) -> Iterator[str]:
    """Time ours, the script and the floor on some files."""
    dataset = dataset_of(paths)
    ours, theirs = median_of_turns(dataset, el.compute_eigenimages, expert_script)
    yield against(work, ours, "expert's script", theirs)
    yield f"  floors: {bare_decoding(paths, 80):.2f} s to decode, {bare_writing(dataset, 15):.2f} s to write"


def run() -> Iterator[str]:
    """Time tiny files, ordinary photos and large ones."""
    for contender in (el.compute_eigenimages, expert_script):  # So that neither pays for its first call.
        contender(dataset_of(images_in(pack("cifar10"))[:100]))
    yield from compare_on("50,000 images of 32 px", images_in(pack("cifar10")))
    yield from compare_on("1,000 ImageNet photos", images_in(pack("imagenet")))
    yield from compare_on("1,000 photos of 500 px", photos_of_size(500, 375, 1000))
    yield from compare_on("96 photos of 12 megapixels", photos_of_size(4000, 3000, 96))
