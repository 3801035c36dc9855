"""What the labels say: how often each class occurs, how large it is and where it lies."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..density import Atlas
from ..means.averages import positions_by_label
from .aspects import Aspect

WAVES = np.array([(across, down) for across in range(5) for down in range(5) if 2 <= across + down <= 4])
LEAST_AREA = 1e-8


def class_aspects(members: Mapping[str, np.ndarray]) -> Iterator[Aspect]:
    """Yield the share of the items that have each class, given those items."""
    for name, items in members.items():
        yield Aspect("share", "share", np.empty(0), items, name)


def shape_aspects(atlas: Atlas) -> Iterator[Aspect]:
    """Yield each class's share, size and place. The atlas's images are items, and its groups the sides."""
    for number, objects in enumerate(positions_by_label(atlas.classes, len(atlas.names))):
        name, items = atlas.names[number], atlas.images[objects]
        # Rounded, so that equal boxes at different places have equal sizes.
        sizes = np.log10(atlas.objects.areas[objects, None].clip(LEAST_AREA)).round(3)
        places = _describe_places(atlas.objects.centres[objects].round(4))
        yield from class_aspects({name: np.unique(items)})
        yield Aspect("size", "size", sizes, items, name)
        yield Aspect("place", "place", places, items, name, partial(_maps, atlas, number))


def without_defining_classes(aspects: Sequence[Aspect], in_b: np.ndarray) -> list[Aspect]:
    """Leave out the shares of the classes that the sides were chosen by, which differ by construction."""
    sizes = np.bincount(in_b)
    counts = {
        each.subject: np.bincount(in_b[each.items], minlength=2) for each in aspects if each.kind == "share"
    }
    one_sided = {name for name, count in counts.items() if count.min() == 0}
    defining = {name for name in one_sided if len(one_sided) == len(counts) or (counts[name] == sizes).any()}
    return [each for each in aspects if each.kind != "share" or each.subject not in defining]


def _describe_places(centres: np.ndarray) -> np.ndarray:
    """Give x and y, then slow cosine waves over the frame, scaled to be no steeper than x and y are.

    The mean of these is a smoothed density map, so two classes with the same centre can still differ.
    """
    waves = np.cos(np.pi * centres[:, None] * WAVES).prod(axis=2) / (np.pi * np.hypot(*WAVES.T))
    return np.hstack([centres, waves], dtype=np.float32)


def _maps(atlas: Atlas, class_: int, in_b: np.ndarray) -> np.ndarray:
    return np.array([atlas.coverage(class_, side) for side in (0, 1)])
