"""The 154 bytes that a run keeps of each image, to find its like without reading any again."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..runtime.rows import batch_slices
from .content_model import SUBJECT_SIZE
from .kinds import LABEL, LOOK, SPOT, STAMP, SUBJECT
from .model import MOST_GROUPS, THRESHOLD, TYPICAL_MEMBER
from .ranking import Ranking

ID = np.dtype("V12")
FEWEST_OUTSIDERS = 50
MOST_ORDINARY = 20_000


@dataclass(frozen=True)
class Index:
    """The verdict on every scored image.

    Attributes:
        ids: Of dtype ID, shape (n,).
        scores: Shape (n,).
        groups: Counted from 0, or -1.
        descriptors: Of the look, int8 of shape (n, width). Column g says how much an image is like set g.
        parts: The scores of the look, the subject and the spot, shape (n, 3).
        kinds: The position in KINDS of what is oddest about each.
        degrees: How far each is of its kind.
        contents: The descriptors of a `ContentModel`, or of width 0 without one.
    """

    ids: np.ndarray
    scores: np.ndarray
    groups: np.ndarray
    descriptors: np.ndarray
    parts: np.ndarray
    kinds: np.ndarray
    degrees: np.ndarray
    contents: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray, ranking: Ranking, looks: np.ndarray, contents: np.ndarray | None) -> Index:
        """Keep what is needed of a ranking, with the images' descriptors."""
        degrees = ranking.degrees[np.arange(len(ids)), ranking.kinds]
        parts, degrees = (each.clip(-60_000, 60_000).astype(np.float16) for each in (ranking.parts, degrees))
        contents = looks[:, :0] if contents is None else contents
        return cls(ids, ranking.scores, ranking.groups, looks, parts, ranking.kinds, degrees, contents)

    @property
    def subjects(self) -> np.ndarray:
        """The descriptors that tell best which images show the same."""
        return self.contents[:, :SUBJECT_SIZE] if self.contents.shape[1] else self.descriptors

    def around(self, group: int, source: int, kind: int) -> tuple[np.ndarray, np.ndarray]:
        """Rank a group's members, and after them the nearest others: three for each, and at least 50.

        Returns:
            Their positions, and their likeness to the group, which never rises along the list.
        """
        if source < MOST_GROUPS:
            likeness = self.descriptors[:, source] / TYPICAL_MEMBER
        else:
            likeness = np.where(self.kinds == kind, np.tanh(self.degrees.astype(float)), 0)
        positions = _members_first(likeness, self.groups == group, self.groups != group)
        return positions, np.minimum.accumulate(likeness[positions])

    def of_kind(self, kind: int) -> tuple[np.ndarray, int]:
        """Rank the flagged images of a kind by degree, then milder or similar ones. Count the flagged."""
        is_flagged, is_of_kind = self.scores > THRESHOLD, self.kinds == kind
        if kind == LOOK:
            is_of_kind &= self.groups < 0
        members = is_of_kind & is_flagged
        ranked, count = _members_first(self.degrees, members, is_of_kind & ~is_flagged), int(members.sum())
        if count and len(ranked) < count + FEWEST_OUTSIDERS:
            alike = self.similar(ranked[:count], 4 * FEWEST_OUTSIDERS)
            alike = alike[~is_flagged[alike] & ~np.isin(alike, ranked)]
            ranked = np.append(ranked, alike)[: count + FEWEST_OUTSIDERS]
        return ranked, count

    def causes(self, positions: np.ndarray) -> np.ndarray:
        """Give the kind that some images owe their scores to. `kinds` prefers even a faint fault."""
        _, subject, spot = np.isclose(self.parts[positions], self.scores[positions, None], rtol=0.01).T
        kinds = self.kinds[positions]
        return np.select([subject & (kinds != LABEL), spot], [SUBJECT, SPOT], kinds)

    def nearest_ordinary(self, positions: np.ndarray, count: int) -> list[np.ndarray]:
        """Rank, for each of some images, the `count` most like it among those that are far from flagged."""
        ordinary = np.flatnonzero(self.scores <= max(THRESHOLD / 2, np.median(self.scores)))
        ordinary = np.setdiff1d(ordinary[:: len(ordinary) // MOST_ORDINARY + 1], positions)
        likeness = unit_rows(self.subjects[positions]) @ unit_rows(self.subjects[ordinary]).T
        return [ordinary[highest(row, count)] for row in likeness]

    def similar(self, positions: np.ndarray, count: int) -> np.ndarray:
        """Rank the `count` other images most like those at `positions`, in what is odd about those."""
        likeness = np.zeros(len(self.ids), np.float32)
        kinds = np.where(self.scores[positions] > THRESHOLD, self.kinds[positions], LOOK)
        shown = self.subjects if np.isin(kinds, [LABEL, SUBJECT]).mean() > 0.5 else self.descriptors
        if self.contents.shape[1] and np.isin(kinds, [STAMP, SPOT]).mean() > 0.5:
            shown = self.contents[:, SUBJECT_SIZE:]
        query = unit_rows(shown[positions]).mean(axis=0)
        for batch in batch_slices(shown):
            likeness[batch] = unit_rows(shown[batch]) @ query
        likeness[positions] = -np.inf
        return highest(likeness, min(count, len(likeness) - len(positions)))

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Give the positions of those of `ids` that are here."""
        # Sorting a million ids takes a second, so their last four bytes narrow the search first.
        ours, theirs = (np.ascontiguousarray(array).view(np.uint32)[2::3] for array in (self.ids, ids))
        likely = np.flatnonzero(np.isin(ours, theirs))
        return likely[np.isin(self.ids[likely].view("S12"), ids.view("S12"))]

    def updated(self, newer: Index, dropped: np.ndarray) -> Index:
        """Take in newer verdicts, and forget the images whose ids are in `dropped`."""
        stale = self.find(np.concatenate([newer.ids, dropped]))
        pairs = zip(vars(self).values(), vars(newer).values(), strict=True)
        return Index(*(np.concatenate([np.delete(old, stale, axis=0), new]) for old, new in pairs))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"index.{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Index:
        scores = arrays["index.scores"]
        # Version 0.1.0 knew the look alone.
        defaults: dict[str, np.ndarray] = {
            "parts": np.broadcast_to(np.float16(np.nan), (len(scores), 3)),
            "kinds": np.broadcast_to(np.int8(LOOK), len(scores)),
            "degrees": scores,
            "contents": np.empty((len(scores), 0), np.int8),
        }
        stored = {name.removeprefix("index."): arrays[name] for name in arrays if name.startswith("index.")}
        return cls(**defaults | stored)


def _members_first(values: np.ndarray, is_member: np.ndarray, is_other: np.ndarray) -> np.ndarray:
    members, others = np.flatnonzero(is_member), np.flatnonzero(is_other)
    others = others[highest(values[others], max(3 * len(members), FEWEST_OUTSIDERS))]
    return np.append(members[highest(values[members], len(members))], others)


def unit_rows(descriptors: np.ndarray) -> np.ndarray:
    """Give each row the length 1."""
    vectors = descriptors.astype(np.float32)
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-6)[:, None]


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """Give the positions of the `count` highest values, highest first."""
    top = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return top[np.lexsort((top, -values[top]))]
