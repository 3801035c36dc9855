"""Frames of one video that were dealt to different splits. They are too unlike to be copies, and still leak.

Such frames are numbered in a row and show nearly the same. Either alone is common: both together are not.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import PurePath

import numpy as np

from .index import unit_rows

NEARBY = 3
"""How many files before and after an image, by number, are compared with it."""
SAME_SCENE = 0.9
"""The cosine between the descriptors of two images that show one scene."""
FEWEST_FRAMES = 5
LEAST_LIFT = 3

_ROBOFLOW_SUFFIX = re.compile(r"_[a-z]+\.rf\.\w+$", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(.*?)(\d+)\D*")


def find_split_frames(
    files: Sequence[str], splits: np.ndarray, classes: Sequence[Hashable], descriptors: np.ndarray
) -> np.ndarray:
    """Find the held-out images whose neighbours by number lie in an earlier split and show the same scene.

    Args:
        files: The path of each image.
        splits: The rank of each one's split, from 0 for training.
        classes: What each is labelled as.
        descriptors: Of what each shows.

    Returns:
        Pairs of positions, the held-out image first, shape (n, 2). None unless they are well beyond chance.
    """
    pairs = _nearby(files)
    pairs = pairs[splits[pairs[:, 0]] > splits[pairs[:, 1]]]
    # Files are often numbered by class, and the images of one class may all be alike.
    shuffled = np.column_stack([pairs[:, 0], _random_classmates(classes)[pairs[:, 1]]])
    found, by_chance = (_same_scene(each, descriptors) for each in (pairs, shuffled))
    return found if len(found) >= max(FEWEST_FRAMES, LEAST_LIFT * len(by_chance)) else found[:0]


def _nearby(files: Sequence[str]) -> np.ndarray:
    """Pair, in both orders, the files whose names differ in their last number alone, and lie close by it."""
    rows = defaultdict(list)
    for position, file in enumerate(files):
        if name := _LAST_NUMBER.fullmatch(_ROBOFLOW_SUFFIX.sub("", PurePath(file).stem)):
            rows[name[1]].append((int(name[2]), position))
    pairs = []
    for row in rows.values():
        order = [position for _, position in sorted(row)]
        for step in range(1, NEARBY + 1):
            pairs += [*zip(order, order[step:], strict=False), *zip(order[step:], order, strict=False)]
    return np.array(pairs, int).reshape(-1, 2)


def _random_classmates(classes: Sequence[Hashable]) -> np.ndarray:
    members = defaultdict(list)
    for position, label in enumerate(classes):
        members[label].append(position)
    classmates, rng = np.arange(len(classes)), np.random.default_rng(0)
    for positions in members.values():
        classmates[positions] = rng.permutation(positions)
    return classmates


def _same_scene(pairs: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """Keep one pair that shows one scene for each image that comes first in any."""
    likeness = np.vecdot(unit_rows(descriptors[pairs[:, 0]]), unit_rows(descriptors[pairs[:, 1]]))
    alike = pairs[(likeness >= SAME_SCENE) & (pairs[:, 0] != pairs[:, 1])]
    return alike[np.unique(alike[:, 0], return_index=True)[1]]
