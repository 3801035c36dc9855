"""How unlike all other patches an image's oddest patches are."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from .distance import folds_of, robust_scale

SHRINKAGE = 0.1
TRIMMED = 0.1
WORST = 2
LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class SpotModel:
    """A Mahalanobis distance among patches. As in `Distance`, there are several fits, and the largest counts.

    Attributes:
        mean: Shape (width,).
        whitenings: Shape (fits, width, width).
        scale: The median and the spread of the logarithm of the squared distance of an image's worst patches.
    """

    mean: np.ndarray
    whitenings: np.ndarray
    scale: np.ndarray = field(default_factory=lambda: np.array([0.0, 1.0]))

    @classmethod
    def fit(cls, patches: np.ndarray, seed: int = 0) -> SpotModel:
        """Fit to patches of shape (n, count, width), and then again without the oddest images."""
        mean = patches.mean(axis=(0, 1), dtype=np.float32)
        first = cls(mean, _whitening(patches, mean)[None])(patches)
        ordinary = patches[first <= np.quantile(first, 1 - TRIMMED)]
        model = cls(
            mean, np.array([_whitening(ordinary[fold], mean) for fold in folds_of(len(ordinary), seed)])
        )
        return replace(model, scale=np.array(robust_scale(model(patches), LEAST_SPREAD)))

    def whiten(self, patches: np.ndarray, fit: int = 0) -> np.ndarray:
        """Move patches, in any shape, to where length is distance from the ordinary."""
        return ((patches - self.mean).reshape(-1, len(self.mean)) @ self.whitenings[fit]).reshape(
            patches.shape
        )

    def distances(self, patches: np.ndarray) -> np.ndarray:
        """Give the squared distance of each patch."""
        whitened = (self.whiten(patches, fit) for fit in range(len(self.whitenings)))
        return np.max([np.vecdot(white, white) for white in whitened], axis=0)

    def score(self, distances: np.ndarray) -> np.ndarray:
        """Score images by their patches' distances, in standard deviations on a logarithmic scale."""
        logs = np.log1p(np.sort(distances, axis=1)[:, -WORST:].mean(axis=1))
        return (logs - self.scale[0]) / self.scale[1]

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        return self.score(self.distances(patches))


def _whitening(patches: np.ndarray, mean: np.ndarray) -> np.ndarray:
    width = len(mean)
    rows = (patches - mean).reshape(-1, width)
    covariance = (rows.T @ rows).astype(float) / len(rows)
    # The fewer images there are, the less the directions in which they happen not to vary are trusted.
    floor = (SHRINKAGE + 0.05 * width / len(patches)) * covariance.trace() / width + 1
    return solve_triangular(cholesky(covariance + floor * np.eye(width)), np.eye(width)).astype(np.float32)
