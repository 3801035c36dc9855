"""The fitted model: features in; a score, a group and a short descriptor out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..errors import TooFewError
from ..progress import Report, silent
from ..rows import Rows, batch_slices
from .classes import usual_values
from .distance import Distance, robust_scale, spread_of
from .search import SMALLEST, Candidate, Search

THRESHOLD = 4.0
FEWEST_IMAGES = 12
MOST_GROUPS = 30
MOST_DIRECTIONS = 60
RANDOM_SAMPLE = 3500
ODDEST_SAMPLE = 500
DESCRIPTOR_SIZE = 48
TYPICAL_MEMBER = 80  # A descriptor's value for a group, where a principal component's spread is 10.
GAP_WEIGHT = 1.5
LEAST_GAP_SPREAD = 0.12


class Verdicts(NamedTuple):
    """What the model makes of some images.

    Attributes:
        scores: Above THRESHOLD, an image is flagged. Shape (n,).
        groups: The group of each, counted from 0, or -1. Only flagged images have one.
        descriptors: int8, shape (n, DESCRIPTOR_SIZE). Column g says how much an image is like group g.
    """

    scores: np.ndarray
    groups: np.ndarray
    descriptors: np.ndarray


def check_enough_images(count: int) -> None:
    """Refuse a collection that is too small to have an ordinary image."""
    if count < FEWEST_IMAGES:
        raise TooFewError(
            f"{count} images are too few to tell what is ordinary: it takes {FEWEST_IMAGES}. Select more samples."
        )


@dataclass(frozen=True)
class EdgeModel:
    """An image's score is its distance from the ordinary, plus a bonus if it is in a set that stands apart.

    Attributes:
        usual: What is subtracted from the features of each class, and last from those of no class.
        aspects: The first column and the end of each block of features that has a distance.
        distances: One for each aspect.
        mean: The mean of the features, after `usual` is subtracted.
        directions: Shape (width, sets). Along each, its set's rivals lie at 0 and a typical member at 1.
        offsets: What is added after projecting on them.
        bonuses: What the members of each set gain.
        group_count: The first so many sets are shown as groups.
        projection: From centred features to a descriptor, shape (width, DESCRIPTOR_SIZE).
    """

    usual: np.ndarray
    aspects: np.ndarray
    distances: Sequence[Distance]
    mean: np.ndarray
    directions: np.ndarray
    offsets: np.ndarray
    bonuses: np.ndarray
    group_count: int
    projection: np.ndarray

    def judge(self, rows: Rows, classes: np.ndarray, report: Report = silent) -> Verdicts:
        """Judge rows of features, each by itself. `classes` gives the class of each, or -1."""
        batches = []
        for batch in batch_slices(rows):
            report("Scoring", batch.start / len(rows))
            batches.append(self._judge(rows[batch] - self.usual[classes[batch]]))
        return Verdicts(*map(np.concatenate, zip(*batches, strict=True)))

    def _judge(self, rows: np.ndarray) -> Verdicts:
        centred = rows - self.mean
        scores, sets = self._score(rows, _distance(rows, self.aspects, self.distances))
        groups = np.where(sets < self.group_count, sets, -1).astype(np.int8)
        return Verdicts(scores, groups, (centred @ self.projection).round().clip(-127, 127).astype(np.int8))

    def _score(self, rows: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's score and, if it is flagged, the set that it is in, or -1."""
        belonging = (rows - self.mean) @ self.directions + self.offsets
        gains = (1.5 * belonging).clip(0, 1) * self.bonuses
        scores = (distances + gains.max(axis=1, initial=0)).astype(np.float32)
        claims = np.column_stack([np.full(len(rows), 0.5), belonging])
        return scores, np.where(scores > THRESHOLD, claims.argmax(axis=1) - 1, -1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        for number, distance in enumerate(arrays.pop("distances")):
            arrays |= {f"distance{number}.{name}": array for name, array in vars(distance).items()}
        return {name: np.asarray(value) for name, value in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "EdgeModel":
        distances = [
            Distance(*(arrays[f"distance{number}.{field.name}"] for field in fields(Distance)))
            for number in range(len(arrays["aspects"]))
        ]
        others = {"distances": distances, "group_count": int(arrays["group_count"])}
        return cls(**{field.name: (dict(arrays) | others)[field.name] for field in fields(cls)})  # type: ignore[arg-type]


def fit_model(
    rows: Rows,
    aspects: Sequence[tuple[int, int]],
    classes: np.ndarray,
    class_count: int = 0,
    units: np.ndarray | None = None,
    seed: int = 0,
    report: Report = silent,
) -> EdgeModel:
    """Learn what is ordinary from a bounded sample, and find the groups that stand apart from it.

    Args:
        rows: Features, shape (n, width).
        aspects: The first column and the end of each block of features in which distance tells of oddness.
        classes: The class within which each row is judged, or -1.
        class_count: How many classes there are.
        units: The patient, drive or the like of each row, or -1. Each unit is tried as a group.
        seed: Chooses the sample and the folds.
        report: Hears the progress.
    """
    check_enough_images(len(rows))
    report("Learning what is ordinary", 0.0)
    usual = usual_values(rows, classes, class_count, seed)

    def read(index: slice | np.ndarray) -> np.ndarray:
        return rows[index] - usual[classes[index]]

    chosen = np.sort(np.random.default_rng(seed).permutation(len(rows))[:RANDOM_SAMPLE])
    sample = read(chosen)
    distances = [Distance.fit(sample[:, start:end], seed) for start, end in aspects]
    oddness = np.empty(len(rows))
    for batch in batch_slices(rows):
        report("Learning what is ordinary", batch.start / len(rows))
        oddness[batch] = _distance(read(batch), aspects, distances)
    # A kind of image that is too rare for the random sample may still be among the oddest.
    others = np.setdiff1d(np.arange(len(rows)), chosen)
    chosen = np.union1d(chosen, others[np.argsort(-oddness[others])[:ODDEST_SAMPLE]])
    sample, oddness = read(chosen), oddness[chosen]

    mean, spread = sample.mean(axis=0), spread_of(sample)
    standard = (sample - mean) / spread
    search = Search(standard)
    of_unit = np.full(len(chosen), -1) if units is None else units[chosen]
    seeds = [np.flatnonzero(of_unit == unit) for unit in np.unique(of_unit[of_unit >= 0])]
    sets, bonuses = _select(search.run(seeds, report), oddness)
    ranges = np.array([max(found.level - found.rivals, 1e-3) for found in sets], np.float32)
    directions = np.array([search.direction(found.members) for found in sets], np.float32)
    directions = directions.reshape(len(sets), len(mean)).T / spread[:, None] / ranges
    offsets = -np.array([found.rivals for found in sets], np.float32) / ranges
    model = EdgeModel(usual, np.array(aspects), distances, mean, directions, offsets, bonuses, 0, np.empty(0))
    model = _with_groups_first(model, sample, oddness)
    return replace(model, projection=_projection(model, standard, spread, seed))


def _distance(rows: np.ndarray, aspects: Sequence | np.ndarray, distances: Sequence[Distance]) -> np.ndarray:
    each = [distance(rows[:, start:end]) for (start, end), distance in zip(aspects, distances, strict=True)]
    return np.mean(each, axis=0)


def _select(candidates: list[Candidate], oddness: np.ndarray) -> tuple[list[Candidate], np.ndarray]:
    """Keep the best sets that hardly overlap, and give each a bonus for its gap."""
    best_gap = np.zeros(len(oddness))
    for candidate in candidates:
        best_gap[candidate.members] = np.maximum(best_gap[candidate.members], candidate.gap)
    # In video, or in slices of scans, every image has close company. Only a gap beyond the usual counts.
    usual_gap, gap_spread = robust_scale(best_gap, LEAST_GAP_SPREAD)
    taken = np.zeros(len(oddness), bool)
    distinct = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.gap):
        if candidate.gap > usual_gap and taken[candidate.members].mean() <= 0.3:
            taken[candidate.members] = True
            distinct.append(candidate)
    bonuses = np.array([GAP_WEIGHT * (found.gap - usual_gap) / gap_spread for found in distinct], np.float32)
    typical_scores = bonuses + [np.median(oddness[found.members]) for found in distinct]
    order = np.argsort(-typical_scores)[:MOST_DIRECTIONS]
    return [distinct[at] for at in order], bonuses[order]


def _with_groups_first(model: EdgeModel, sample: np.ndarray, oddness: np.ndarray) -> EdgeModel:
    """Choose as groups the sets that have enough flagged members."""
    _, sets = model._score(sample, oddness)
    is_group = np.bincount(sets[sets >= 0], minlength=len(model.bonuses)) >= SMALLEST
    order = np.argsort(~is_group, kind="stable")
    return replace(
        model,
        directions=model.directions[:, order],
        offsets=model.offsets[order],
        bonuses=model.bonuses[order],
        group_count=min(int(is_group.sum()), MOST_GROUPS),
    )


def _projection(model: EdgeModel, standard: np.ndarray, spread: np.ndarray, seed: int) -> np.ndarray:
    """Describe an image by its likeness to each group, and then by the principal components."""
    groups = model.directions[:, : model.group_count]
    typical = np.quantile((standard * spread) @ groups, 1 - SMALLEST / len(standard), axis=0)
    _, singular, axes = randomized_svd(standard, DESCRIPTOR_SIZE - model.group_count, random_state=seed)
    components = axes.T / spread[:, None] / (singular / np.sqrt(len(standard)) + 0.1)
    return np.hstack([groups * TYPICAL_MEMBER / typical, 10 * components]).astype(np.float32)
