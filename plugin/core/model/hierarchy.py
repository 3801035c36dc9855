"""Trees of classes, given or found from a model's confusions (Figure 12)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ..errors import InputError

BRANCHING = 6
UNLISTED = "(not in the hierarchy)"
LEAST_CONFUSION = 1e-6


class Branch(NamedTuple):
    """A class or a group of them: those from `start` up to `stop` in the tree's order."""

    name: str
    depth: int
    start: int
    stop: int


class Tree(NamedTuple):
    """Classes in an order that keeps each group together, and the branches, each before those below it."""

    order: list[int]
    branches: list[Branch]


def given_tree(nested: Any, labels: Sequence[str]) -> Tree:
    """Arrange labels by nested groups, such as `{"animal": {"dog": ["pug", "collie"]}, "tool": ["saw"]}`."""
    positions = {label: position for position, label in enumerate(labels)}
    paths: dict[int, tuple[str, ...]] = {}
    for *groups, label in _paths(nested):
        if label in positions:
            paths.setdefault(positions[label], tuple(groups))
    if not paths:
        raise InputError(
            f"The hierarchy holds none of the labels, such as '{labels[0]}'. "
            'List them under their groups, as in {"animal": ["cat", "dog"]}.'
        )
    paths |= {position: (UNLISTED,) for position in range(len(labels)) if position not in paths}
    return _tree(paths, labels)


def found_tree(confusion: np.ndarray, labels: Sequence[str]) -> Tree:
    """Group the classes that a model takes for one another.

    Args:
        confusion: The mean probability that the images of each row's class give to each column's. Unlike
            counts of mistakes, this tells neighbours apart with one image a class.
        labels: The classes.
    """
    count = len(labels)
    if count < 4:
        return _tree(dict.fromkeys(range(count), ()), labels)
    distances = -np.log(((confusion + confusion.T) / 2).clip(LEAST_CONFUSION, 1))
    links = hierarchy.linkage(squareform(distances, checks=False), "ward")
    depth = max(2, round(math.log(count, BRANCHING)))
    cuts = [
        hierarchy.fcluster(links, round(count ** (level / depth)), "maxclust") for level in range(1, depth)
    ]
    paths = {int(leaf): tuple(int(cut[leaf]) for cut in cuts) for leaf in hierarchy.leaves_list(links)}
    return _tree(paths, labels)


def _paths(nested: Any) -> Iterator[tuple[str, ...]]:
    if isinstance(nested, Mapping):
        for name, below in nested.items():
            yield from ((str(name), *path) for path in _paths(below or []))
            yield (str(name),) * (2 if below else 1)  # A group may itself be a label.
    elif isinstance(nested, list | tuple | set):
        for below in nested:
            yield from _paths(below)
    else:
        yield (str(nested),)


def _tree(paths: Mapping[int, tuple[str | int, ...]], labels: Sequence[str]) -> Tree:
    """Build a tree from each class's groups, in order. A numbered group is named after its members."""
    order = list(paths)

    def branches(name: str, depth: int, start: int, stop: int) -> Iterator[Branch]:
        yield Branch(name, depth, start, stop)
        for group, run in groupby(
            range(start, stop), key=lambda index: paths[order[index]][depth : depth + 1]
        ):
            members = list(run)
            names = [labels[order[index]] for index in members]
            if group:
                title = group[0] if isinstance(group[0], str) else _summary(names)
                yield from branches(title, depth + 1, members[0], members[-1] + 1)
            else:
                yield from (
                    Branch(leaf, depth + 1, index, index + 1)
                    for leaf, index in zip(names, members, strict=True)
                )

    return Tree(order, list(branches("All classes", 0, 0, len(order))))


def _summary(names: Sequence[str]) -> str:
    if len(names) <= 2:
        return ", ".join(names)
    return f"{names[len(names) // 4]}, {names[3 * len(names) // 4]} +{len(names) - 2}"
