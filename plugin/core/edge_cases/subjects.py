"""How far what an image shows is from what the ordinary images show."""

from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from .contents import WIDTH
from .distance import folds_of, robust_scale

PATCH_WEIGHT = 0.6  # Of the mean patch, beside the class token.
AXES = 96
SHRINKAGE = 5.0
NEIGHBOURS = 30
LEAST_SPREAD = 0.03
ROUNDS = 2
REMOTE_SHARE = 0.06
LONELY_SHARE = 0.04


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
        axes: Shape (fits, count, width). What lies along them is taken off each squared distance.
        scale: The median and the spread of the logarithm of the distance.
    """

    ordinary: np.ndarray
    axes: np.ndarray
    scale: np.ndarray = field(default_factory=lambda: np.array([0.0, 1.0]))

    @classmethod
    def fit(cls, vectors: np.ndarray, seed: int = 0) -> "SubjectModel":
        """Learn from a sample, less its oddest. Off-topic images of one kind would vouch for each other."""
        ordinary = vectors
        for _ in range(ROUNDS):
            lonely = cls(ordinary, _shrinking_axes(ordinary, seed)[None])(vectors)
            remote = _remoteness(vectors, ordinary)
            ordinary = vectors[
                (lonely <= np.quantile(lonely, 1 - LONELY_SHARE))
                & (remote <= np.quantile(remote, 1 - REMOTE_SHARE))
            ]
        axes = [
            _shrinking_axes(ordinary[fold], seed, len(ordinary)) for fold in folds_of(len(ordinary), seed)
        ]
        model = cls(ordinary.astype(np.float16), np.array(axes))
        return replace(model, scale=np.array(robust_scale(model(vectors), LEAST_SPREAD)))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Give each row's distance, in standard deviations above the median on a logarithmic scale."""
        ordinary = self.ordinary.astype(np.float32)
        count = int(np.clip(len(ordinary) // 10, 2, NEIGHBOURS))
        squares = (
            np.vecdot(ordinary, ordinary) - 2 * vectors @ ordinary.T + np.vecdot(vectors, vectors)[:, None]
        )
        distances = []
        for axes in self.axes:
            ours, theirs = ordinary @ axes.T, vectors @ axes.T
            along = np.vecdot(ours, ours) - 2 * theirs @ ours.T + np.vecdot(theirs, theirs)[:, None]
            nearest = np.partition(squares - along, count, axis=1)[:, : count + 1]
            # The very nearest is left out, as it may be the image itself.
            distances.append((nearest.sum(axis=1) - nearest.min(axis=1)) / count)
        return (np.log(np.max(distances, axis=0).clip(1e-3)) - self.scale[0]) / self.scale[1]


def _shrinking_axes(vectors: np.ndarray, seed: int, total: int | None = None) -> np.ndarray:
    """Give the principal axes, scaled so that a squared length is the share of it to be discounted."""
    centred = vectors - vectors.mean(axis=0)
    count, width = centred.shape
    _, singular, axes = randomized_svd(centred, min(AXES, (total or count) // 4), n_iter=3, random_state=seed)
    floor = SHRINKAGE * np.square(centred).sum() / min(width, 2 * count) + 1e-9
    return axes * (singular / np.sqrt(floor + singular**2))[:, None]


def _remoteness(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Tell how unlike each row is to the nearest quarter of `others`, passing over any close company."""
    return np.sort(-vectors @ others.T, axis=1)[:, len(others) // 20 : len(others) // 4].mean(axis=1)
