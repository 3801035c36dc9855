"""The model of how images look: features in; a score, a group and a short descriptor out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..errors import TooFewError
from ..runtime.progress import Report, silent
from ..runtime.rows import Rows, batch_slices
from .classes import usual_values
from .distance import Distance, spread_of
from .search import SMALLEST, Search
from .selection import select_sets

THRESHOLD = 4.0
FEWEST_IMAGES = 12
MOST_GROUPS = 30
RANDOM_SAMPLE = 3500
ODDEST_SAMPLE = 500
FULL_MEMBER = 2 / 3  # Half of the members of a set fall short of 1.
ODD_SHARE = 0.15
DESCRIPTOR_SIZE = 48
TYPICAL_MEMBER = 80  # A descriptor's value for a group's own members.
COMPONENT_SPREAD = 10
STAGE = "Learning what is ordinary"

Pictures = Callable[[np.ndarray], np.ndarray]
"""Gives a number to each of the images at some positions: the same one to copies."""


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


class Sets(NamedTuple):
    """The sets of images that stand apart, each as a direction among the centred features.

    Attributes:
        directions: Shape (width, sets).
        offsets: With these added, a set's rivals project to 0 and a typical new member to 1.
        bonuses: What each set adds to the scores of its members.
        distances: The median distance of each set's members.
    """

    directions: np.ndarray
    offsets: np.ndarray
    bonuses: np.ndarray
    distances: np.ndarray

    def score(self, centred: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's score and, if it is flagged, the set that it is in, or else -1."""
        belonging = centred @ self.directions + self.offsets
        # A member is as odd as its set, even if it would pass alone.
        lifts = self.bonuses + (self.distances - distances[:, None]).clip(0)
        gains = (belonging / FULL_MEMBER).clip(0, 1) * lifts
        scores = (distances + gains.max(axis=1, initial=0)).astype(np.float32)
        claims = np.where(belonging > FULL_MEMBER / 2, belonging * (1 + self.bonuses), 0)
        strongest = np.pad(claims, ((0, 0), (1, 0))).argmax(axis=1) - 1
        return scores, np.where(scores > THRESHOLD, strongest, -1)

    def take(self, positions: np.ndarray) -> Sets:
        return Sets(*(array[..., positions] for array in self))


@dataclass(frozen=True)
class EdgeModel:
    """An image's score is its distance from the ordinary, plus a bonus if it is in a set that stands apart.

    Attributes:
        usual: What is subtracted from the features of each class, and last from those of no class.
        distances: One for each aspect of an image. Their mean counts.
        sets: The first `group_count` may be shown as groups. The others only raise scores.
        group_count: At most MOST_GROUPS.
        projection: From centred features to a descriptor, shape (width, DESCRIPTOR_SIZE).
    """

    usual: np.ndarray
    distances: Sequence[Distance]
    sets: Sets
    group_count: int
    projection: np.ndarray

    def judge(self, rows: Rows, classes: np.ndarray, report: Report = silent) -> Verdicts:
        """Judge rows of features, each by itself. `classes` gives the class of each, or -1."""
        batches = []
        for batch in batch_slices(rows):
            report("Scoring", batch.start / len(rows))
            centred = rows[batch] - self.usual[classes[batch]]
            scores, sets = self.sets.score(centred, _mean_distance(self.distances, centred))
            groups = np.where(sets < self.group_count, sets, -1).astype(np.int8)
            descriptors = (centred @ self.projection).round().clip(-127, 127).astype(np.int8)
            batches.append((scores, groups, descriptors))
        return Verdicts(*map(np.concatenate, zip(*batches, strict=True)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "usual": self.usual,
            "counts": np.array([len(self.distances), self.group_count]),
            "projection": self.projection,
            **self.sets._asdict(),
            **{
                f"distance{number}.{name}": array
                for number, distance in enumerate(self.distances)
                for name, array in vars(distance).items()
            },
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> EdgeModel:
        distance_count, group_count = arrays["counts"].tolist()
        distances = [
            Distance(*(arrays[f"distance{number}.{field.name}"] for field in fields(Distance)))
            for number in range(distance_count)
        ]
        sets = Sets(*(arrays[name] for name in Sets._fields))
        return cls(arrays["usual"], distances, sets, group_count, arrays["projection"])


def check_enough_images(count: int) -> None:
    """Refuse a collection that is too small to have an ordinary image."""
    if count < FEWEST_IMAGES:
        raise TooFewError(
            f"{count} images are too few to tell what is ordinary: it takes {FEWEST_IMAGES}. Give it more."
        )


def fit_model(
    rows: Rows,
    aspects: Sequence[tuple[int, int]],
    classes: np.ndarray,
    class_count: int = 0,
    units: np.ndarray | None = None,
    seed: int = 0,
    report: Report = silent,
    pictures: Pictures = lambda positions: positions,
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
        pictures: Tells copies apart from other images, so that each picture counts once.
    """
    check_enough_images(len(rows))
    report(STAGE, 0.0)
    usual = usual_values(rows, classes, class_count, seed)
    drawn = draw_sample(len(rows), seed)
    chosen = without_copies(drawn, pictures, seed)
    sample = rows[chosen] - usual[classes[chosen]]
    usual += sample.mean(axis=0)
    sample -= sample.mean(axis=0)
    distances = [Distance.fit(sample, aspect, seed) for aspect in aspects]
    oddness = np.empty(len(rows))
    for batch in batch_slices(rows):
        report(STAGE, batch.start / len(rows))
        oddness[batch] = _mean_distance(distances, rows[batch] - usual[classes[batch]])

    # A kind of image that is too rare for the random sample may still be among the oddest.
    others = np.setdiff1d(np.arange(len(rows)), drawn)
    if len(others):
        oddest = others[np.argsort(-oddness[others])[:ODDEST_SAMPLE]]
        chosen = without_copies(np.union1d(chosen, oddest), pictures, seed)
    sample, oddness = rows[chosen] - usual[classes[chosen]], oddness[chosen]
    sets = _find_sets(sample, oddness, np.full(len(chosen), -1) if units is None else units[chosen], report)

    _, set_of = sets.score(sample, oddness)
    is_group = np.bincount(set_of[set_of >= 0], minlength=len(sets.bonuses)) >= SMALLEST
    groups = np.flatnonzero(is_group)[:MOST_GROUPS]
    likenesses = [
        sets.directions[:, index]
        * TYPICAL_MEMBER
        / np.median(sample[set_of == index] @ sets.directions[:, index])
        for index in groups
    ]
    projection = np.column_stack([*likenesses, _components(sample, DESCRIPTOR_SIZE - len(groups), seed)])
    return EdgeModel(usual, distances, sets.take(np.argsort(~is_group, stable=True)), len(groups), projection)


def draw_sample(count: int, seed: int, size: int = RANDOM_SAMPLE) -> np.ndarray:
    """Choose the positions that a model is fitted on, in rising order."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:size])


def without_copies(positions: np.ndarray, pictures: Pictures, seed: int) -> np.ndarray:
    """Keep one image of each picture, unless too few would be left to fit anything.

    It is a random one: the first by name may always be the darkest exposure, or the unedited original.
    """
    order = np.random.default_rng(seed).permutation(len(positions))
    kept = np.sort(order[np.unique(pictures(positions)[order], return_index=True)[1]])
    return positions[kept] if len(kept) >= FEWEST_IMAGES else positions


def _mean_distance(distances: Sequence[Distance], rows: np.ndarray) -> np.ndarray:
    return np.mean([distance(rows) for distance in distances], axis=0)


def _find_sets(sample: np.ndarray, oddness: np.ndarray, units: np.ndarray, report: Report) -> Sets:
    mean, spread = sample.mean(axis=0), spread_of(sample)
    search = Search((sample - mean) / spread)
    seeds = [
        *search.pairs(np.arange(len(sample))),
        # In video, a spoiled frame is nearest to the next frame, and not to another that is spoiled alike.
        *search.pairs(np.argsort(-oddness)[: max(2, int(ODD_SHARE * len(sample)))]),
        *(np.flatnonzero(units == unit) for unit in np.unique(units[units >= 0])),
    ]
    found, bonuses = select_sets(search.run(seeds, report), oddness, search.is_one_kind)
    levels, rivals = np.array([(each.level, each.rivals) for each in found], np.float32).reshape(-1, 2).T
    directions = np.array([search.direction(each.members) for each in found], np.float32)
    directions = (directions.reshape(len(found), len(mean)) / spread).T / (levels - rivals)
    distances = np.array([np.median(oddness[each.members]) for each in found], np.float32)
    return Sets(directions, -mean @ directions - rivals / (levels - rivals), bonuses, distances)


def _components(sample: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Give the principal components as columns, scaled for a descriptor."""
    spread = spread_of(sample)
    _, singular, axes = randomized_svd((sample - sample.mean(axis=0)) / spread, count, random_state=seed)
    deviations = singular / np.sqrt(len(sample), dtype=np.float32) + 0.1
    return COMPONENT_SPREAD * axes.T / spread[:, None] / deviations
