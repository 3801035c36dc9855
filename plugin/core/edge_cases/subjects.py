"""How far what an image shows is from what the ordinary images show."""

from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from .classes import usual_values
from .contents import WIDTH
from .distance import folds_of, robust_scale

PATCH_WEIGHT = 0.6  # Of the mean patch, beside the class token.
AXES = 96
SHRINKAGE = 3.0
NEIGHBOURS = 30
LEAST_SPREAD = 0.03
ROUNDS = 2
REMOTE_SHARE = 0.06
LONELY_SHARE = 0.04
COMPANY = 3
USUAL_ISOLATION = 0.25  # Rare but ordinary subjects reach this.
ISOLATION_WEIGHT = 5.0


def subject_vectors(embeddings: np.ndarray) -> np.ndarray:
    """Weigh the two halves of each embedding, and give it the length 1."""
    weights = np.repeat([1, PATCH_WEIGHT], WIDTH) / np.hypot(1, PATCH_WEIGHT)
    return embeddings * weights.astype(np.float32)


@dataclass(frozen=True)
class SubjectModel:
    """An image's mean distance to its nearest ordinary ones, with the main axes of their variety shrunk.

    As in `Distance`, there are several fits, and the largest distance counts.

    Attributes:
        ordinary: The vectors of the ordinary images, float16 of shape (n, width).
        outsiders: Those of the others. Company among them, and none among the ordinary, adds to a score.
        axes: Shape (fits, count, width). What lies along them is taken off each squared distance.
        scale: The median and the spread of the logarithm of the distance.
    """

    ordinary: np.ndarray
    outsiders: np.ndarray
    axes: np.ndarray
    scale: np.ndarray = field(default_factory=lambda: np.array([0.0, 1.0]))

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray, seed: int = 0) -> SubjectModel:
        """Learn from a sample, less its oddest. Off-topic images of one kind would vouch for each other."""
        is_ordinary = _are_ordinary(vectors, labels, seed)
        ordinary = vectors[is_ordinary]
        axes = [
            _shrinking_axes(ordinary[fold], len(ordinary), seed) for fold in folds_of(len(ordinary), seed)
        ]
        model = cls(ordinary.astype(np.float16), vectors[~is_ordinary].astype(np.float16), np.array(axes))
        return replace(model, scale=np.array(robust_scale(model(vectors), LEAST_SPREAD)))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Give each row's distance, in standard deviations above the median on a logarithmic scale."""
        ordinary = self.ordinary.astype(np.float32)
        count = int(np.clip(len(ordinary) // 10, 2, NEIGHBOURS))
        likeness = vectors @ ordinary.T
        distances = []
        for axes in self.axes:
            ours, theirs = ordinary @ axes.T, vectors @ axes.T
            along = np.vecdot(ours, ours) - 2 * theirs @ ours.T + np.vecdot(theirs, theirs)[:, None]
            nearest = np.partition(2 - 2 * likeness - along, count, axis=1)[:, : count + 1]
            # The very nearest is left out, as it may be the image itself.
            distances.append((nearest.sum(axis=1) - nearest.min(axis=1)) / count)
        deviations = (np.log(np.max(distances, axis=0).clip(1e-3)) - self.scale[0]) / self.scale[1]
        if len(self.outsiders) <= COMPANY:
            return deviations
        isolation = _company(vectors @ self.outsiders.T.astype(np.float32)) - _company(likeness)
        return deviations + ISOLATION_WEIGHT * (isolation - USUAL_ISOLATION).clip(0)


def _shrinking_axes(vectors: np.ndarray, sample_size: int, seed: int) -> np.ndarray:
    """Give the principal axes, scaled so that a squared length is the share of it to be discounted."""
    centred = vectors - vectors.mean(axis=0)
    count, width = centred.shape
    _, singular, axes = randomized_svd(centred, min(AXES, sample_size // 4), n_iter=3, random_state=seed)
    floor = SHRINKAGE * np.square(centred).sum() / min(width, 2 * count) + 1e-9
    return axes * (singular / np.sqrt(floor + singular**2))[:, None]


def _company(likeness: np.ndarray) -> np.ndarray:
    """Give each row's likeness to its third nearest column, beside itself."""
    return np.partition(likeness, -COMPANY - 1, axis=1)[:, -COMPANY - 1]


def _are_ordinary(vectors: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Leave out the rows that have no near neighbours, and those that are remote but for close company."""

    def beyond(values: np.ndarray, share: float) -> np.ndarray:
        # What is usual for a class is not off topic, however rare the class is.
        usual = usual_values(values[:, None], labels, labels.max() + 1)[labels, 0]
        return values > np.maximum(np.quantile(values, 1 - share), usual)

    is_ordinary = np.ones(len(vectors), bool)
    for _ in range(ROUNDS):
        ordinary = vectors[is_ordinary]
        unlike, passed = np.sort(-vectors @ ordinary.T, axis=1), len(ordinary) // 20
        # In a dataset of many small classes or clips, each is remote from all the others.
        if np.median(unlike[:, passed] - unlike[:, COMPANY]) > USUAL_ISOLATION:
            break
        remoteness = unlike[:, passed : len(ordinary) // 4].mean(axis=1)
        model = SubjectModel(ordinary, vectors[:0], _shrinking_axes(ordinary, len(ordinary), seed)[None])
        is_ordinary = ~beyond(model(vectors), LONELY_SHARE) & ~beyond(remoteness, REMOTE_SHARE)
    return is_ordinary
