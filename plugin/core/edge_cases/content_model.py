"""What a dataset's images usually show, and how each departs from that: subject, label, spot and stamp."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..runtime.progress import Report, silent
from ..runtime.rows import batch_slices
from .contents import Contents
from .labels import LabelModel
from .spots import SpotModel
from .stamps import StampModel
from .subjects import SubjectModel, subject_vectors

SUSPECT_SHARE = 0.08
SUBJECT_SIZE = 56
SPOT_SIZE = 24
UNIT = 127
"""What a vector of length 1 is scaled to in a descriptor."""
VARIED, UNIFORM = 0.3, 0.6
"""The median likeness of two images is below the first among photos, and above the second among scans."""
BATCH_VALUES = 1 << 22


class ContentScores(NamedTuple):
    """What a `ContentModel` makes of some images.

    Attributes:
        subjects: In standard deviations.
        spots: Likewise.
        label_odds: The log odds of another class against its own, or -inf.
        resembled: That class.
        stamps: The stamp that each bears, or -1.
        stamp_likeness: Up to 1.
        descriptors: Of the subject and then of the oddest spot, int8 of shape (n, SUBJECT_SIZE + SPOT_SIZE).
    """

    subjects: np.ndarray
    spots: np.ndarray
    label_odds: np.ndarray
    resembled: np.ndarray
    stamps: np.ndarray
    stamp_likeness: np.ndarray
    descriptors: np.ndarray

    def spread(self, positions: np.ndarray, count: int) -> ContentScores:
        """Put these at some positions among `count` images. Nothing is odd about the others."""
        if len(positions) == count:
            return self
        arrays = []
        for array, nothing in zip(self, (0, 0, -np.inf, -1, -1, 0, 0), strict=True):
            arrays.append(np.full((count, *array.shape[1:]), nothing, array.dtype))
            arrays[-1][positions] = array
        return ContentScores(*arrays)


@dataclass(frozen=True)
class Projections:
    """Shortens what is known of an image to a descriptor.

    Attributes:
        mean: Of the subject vectors.
        subjects: Shape (width, SUBJECT_SIZE).
        spots: From a whitened patch of length 1, shape (width, SPOT_SIZE).
    """

    mean: np.ndarray
    subjects: np.ndarray
    spots: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, spots: np.ndarray, seed: int) -> Projections:
        centred = vectors - vectors.mean(axis=0)
        axes = _axes(centred, SUBJECT_SIZE, seed)
        length = np.sqrt(np.square(centred @ axes).sum(axis=1).mean()) + 1e-3
        return cls(vectors.mean(axis=0), axes / length, _axes(spots, SPOT_SIZE, seed))

    def __call__(self, vectors: np.ndarray, spots: np.ndarray) -> np.ndarray:
        described = np.hstack([(vectors - self.mean) @ self.subjects, spots @ self.spots])
        return (UNIT * described).round().clip(-UNIT, UNIT).astype(np.int8)


@dataclass(frozen=True)
class SecondLook:
    """The images with the oddest subjects are judged again at a larger size.

    Attributes:
        cutoff: Above this score an image is a suspect.
        shift: What keeps the suspects' median as it was, as the ordinary images are known at one size only.
    """

    cutoff: np.ndarray
    shift: np.ndarray

    def revise(self, closer: np.ndarray) -> np.ndarray:
        """Give suspects their scores, from those at the larger size. None sinks among the other images."""
        excess = closer + self.shift - self.cutoff
        return self.cutoff + np.where(excess > 0.1, excess, 0.1 * np.exp(np.minimum(excess, 0.1) - 0.1))


@dataclass(frozen=True)
class ContentModel:
    """The models that stand on the embedder's features."""

    subjects: SubjectModel
    spots: SpotModel
    stamps: StampModel
    projections: Projections
    labels: LabelModel | None
    second_look: SecondLook

    @classmethod
    def fit(
        cls, contents: Contents, sample: np.ndarray, labels: np.ndarray, text: np.ndarray, seed: int
    ) -> ContentModel:
        """Fit to the rows in `sample`. `labels` gives each row's class or -1. `text` is a `text_patch`."""
        vectors, patches = subject_vectors(contents.embeddings[sample]), contents.patches[sample]
        subjects, spots = SubjectModel.fit(vectors, labels[sample], seed), SpotModel.fit(patches, seed)
        white = spots.whiten(patches)
        oddest = np.argsort(-np.vecdot(white, white).max(axis=1))[: len(white) // 4]
        return cls(
            subjects,
            spots,
            StampModel.fit(spots.whiten(text), white, vectors),
            Projections.fit(vectors, _oddest_spots(white[oddest]), seed),
            LabelModel.fit(contents.embeddings, labels, sample, seed),
            SecondLook(np.array(np.inf), np.array(0.0)),
        )

    @property
    def uniformity(self) -> float:
        """0 for images as varied as photos of many things, and 1 for those of one kind, such as scans."""
        ordinary = self.subjects.ordinary
        some = ordinary[:: len(ordinary) // 500 + 1].astype(np.float32)
        return float(np.interp(np.median(some @ some.T), [VARIED, UNIFORM], [0, 1]))

    def judge(self, contents: Contents, labels: np.ndarray, report: Report = silent) -> ContentScores:
        """Judge images, each by itself, at a first look."""
        batches = []
        for batch in batch_slices(contents.patches, BATCH_VALUES):
            report("Scoring subjects and spots", batch.start / len(labels))
            embeddings, patches = contents.embeddings[batch], contents.patches[batch]
            vectors, white = subject_vectors(embeddings), self.spots.whiten(patches)
            unjudged = np.full(len(vectors), -np.inf), np.full(len(vectors), -1)
            batches.append(
                (
                    self.subjects(vectors),
                    self.spots(patches),
                    *(self.labels(embeddings, labels[batch]) if self.labels else unjudged),
                    *self.stamps(white),
                    self.projections(vectors, _oddest_spots(white)),
                )
            )
        return ContentScores(*map(np.concatenate, zip(*batches, strict=True)))

    def judge_subjects(self, contents: Contents) -> np.ndarray:
        """Give the subject scores alone."""
        rows = contents.embeddings
        return np.concatenate(
            [[], *(self.subjects(subject_vectors(rows[each])) for each in batch_slices(rows))]
        )

    def with_second_look(self, cutoff: float, first: np.ndarray, closer: np.ndarray) -> ContentModel:
        """Learn from the scores of the suspects at both sizes."""
        shift = np.median(first) - np.median(closer) if len(first) else 0.0
        return replace(self, second_look=SecondLook(np.array(cutoff), np.array(shift)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = ((name, part) for name, part in vars(self).items() if part)
        return {f"{name}.{field}": array for name, part in parts for field, array in vars(part).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> ContentModel:
        def part(name: str, kind: Any) -> Any:
            keys = [f"{name}.{field.name}" for field in fields(kind)]
            return kind(*(arrays[key] for key in keys)) if keys[0] in arrays else None

        kinds = (SubjectModel, SpotModel, StampModel, Projections, LabelModel, SecondLook)
        return cls(*(part(field.name, kind) for field, kind in zip(fields(cls), kinds, strict=True)))


def _oddest_spots(white: np.ndarray) -> np.ndarray:
    """Give the direction of each image's three oddest patches."""
    oddest = np.argsort(np.vecdot(white, white), axis=1)[:, -3:, None]
    sums = np.take_along_axis(white, oddest, axis=1).sum(axis=1)
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-6)


def _axes(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Give the main axes as columns, and zeros for any that so few rows cannot have."""
    axes = randomized_svd(rows, count, n_iter=3, random_state=seed)[2]
    return np.pad(axes.T, ((0, 0), (0, count - len(axes))))
