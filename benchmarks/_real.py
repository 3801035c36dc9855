"""Sets whose odd images are real, as the authors of the data packs labelled them. No pixel is changed."""

import csv
from itertools import pairwise
from pathlib import Path

import numpy as np

from ._harness import images_in, pack

ANIMAL_CLASSES = 398  # ImageNet's first.

Truth = dict[Path, bool]
"""Whether each image is odd, in a random order."""


def tiles(rng: np.random.Generator) -> Truth:
    """Mix 16 defective tiles, each at all its exposures, among the sound ones."""
    folder, defective = pack("tiles") / "images", []
    for defect in sorted(set(folder.iterdir()) - {folder / "free"}):
        shots = sorted(images_in(defect), key=lambda path: int(path.stem.rpartition("_")[2]))
        # Names start with "exp1" to "exp6", so a tile ends where that stops rising.
        ends = [at for at, (one, other) in enumerate(pairwise(shots), 1) if other.name[3] <= one.name[3]]
        defective += np.split(np.array(shots), ends)
    return _mixed(images_in(folder / "free"), np.concatenate(_drawn(defective, 16, rng)), rng)


def animals(rng: np.random.Generator) -> Truth:
    """Mix 16 photos of things among those of animals."""
    photos = images_in(pack("imagenet"))
    return _mixed(photos[:ANIMAL_CLASSES], _drawn(photos[ANIMAL_CLASSES:], 16, rng), rng)


def birds(rng: np.random.Generator) -> Truth:
    """Mix 30 images of other CIFAR-10 classes among 1,000 birds."""
    paths = sorted(pack("cifar10").glob("*/*.jpg"))
    own, others = ([path for path in paths if (path.parent.name == "bird") == want] for want in (True, False))
    return _mixed(_drawn(own, 1000, rng), _drawn(others, 30, rng), rng)


def crowd_labels(rng: np.random.Generator) -> dict[Path, str]:
    """Give 5,000 CIFAR-10 images with the vote of CIFAR-10N's crowd. The true class names their folder."""
    with (pack("cifar10-truth") / "crowd_labels.csv").open(newline="") as file:
        rows = _drawn(list(csv.DictReader(file)), 5000, rng)
    folder = pack("cifar10")
    return {folder / row["train"]: row["crowd_label"] for row in rows}


def _drawn(things: list, count: int, rng: np.random.Generator) -> list:
    return [things[at] for at in rng.permutation(len(things))[:count]]


def _mixed(ordinary: list[Path], odd: list[Path], rng: np.random.Generator) -> Truth:
    pairs = [(path, False) for path in ordinary] + [(path, True) for path in odd]
    return dict(_drawn(pairs, len(pairs), rng))
