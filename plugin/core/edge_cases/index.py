"""The 65 bytes that a run keeps of each image, to find its like without reading any again."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from ..runtime.rows import batch_slices
from .model import TYPICAL_MEMBER

ID = np.dtype("V12")
FEWEST_OUTSIDERS = 50


@dataclass(frozen=True)
class Index:
    """The verdict on every scored image.

    Attributes:
        ids: Of dtype ID, shape (n,).
        scores: Shape (n,).
        groups: Counted from 0, or -1.
        descriptors: int8, shape (n, width). Column g says how much an image is like group g.
    """

    ids: np.ndarray
    scores: np.ndarray
    groups: np.ndarray
    descriptors: np.ndarray

    def around(self, group: int) -> tuple[np.ndarray, np.ndarray]:
        """Rank a group's members, and after them the nearest others: three for each, and at least 50.

        Returns:
            Their positions, and their likeness to the group, which never rises along the list.
        """
        likeness = self.descriptors[:, group] / TYPICAL_MEMBER
        members, others = np.flatnonzero(self.groups == group), np.flatnonzero(self.groups != group)
        others = others[_highest(likeness[others], max(3 * len(members), FEWEST_OUTSIDERS))]
        positions = np.append(members[_highest(likeness[members], len(members))], others)
        return positions, np.minimum.accumulate(likeness[positions])

    def similar(self, positions: np.ndarray, count: int) -> np.ndarray:
        """Rank the `count` other images whose descriptors point most like those at `positions`."""
        query = _unit(self.descriptors[positions]).mean(axis=0)
        likeness = np.concatenate(
            [_unit(self.descriptors[batch]) @ query for batch in batch_slices(self.descriptors)]
        )
        likeness[positions] = -np.inf
        return _highest(likeness, min(count, len(likeness) - len(positions)))

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Give the positions of those of `ids` that are here."""
        # Sorting a million ids takes a second, so their last four bytes narrow the search first.
        ours, theirs = (np.ascontiguousarray(array).view(np.uint32)[2::3] for array in (self.ids, ids))
        likely = np.flatnonzero(np.isin(ours, theirs))
        return likely[np.isin(self.ids[likely].view("S12"), ids.view("S12"))]

    def updated(self, newer: "Index", dropped: np.ndarray) -> "Index":
        """Take in newer verdicts, and forget the images whose ids are in `dropped`."""
        stale = self.find(np.concatenate([newer.ids, dropped]))
        pairs = zip(vars(self).values(), vars(newer).values(), strict=True)
        return Index(*(np.concatenate([np.delete(old, stale, axis=0), new]) for old, new in pairs))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"index.{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Index":
        return cls(*(arrays[f"index.{field.name}"] for field in fields(cls)))


def _unit(descriptors: np.ndarray) -> np.ndarray:
    vectors = descriptors.astype(np.float32)
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-6)[:, None]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Give the positions of the `count` highest values, highest first."""
    top = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return top[np.lexsort((top, -values[top]))]
