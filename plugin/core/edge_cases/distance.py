"""How far each image is from the ordinary ones, whatever company it has."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

FOLDS = 3
TRIMMED = 0.2
SHRINKAGE = 0.02
LEAST_SPREAD = 0.01


def robust_scale(values: np.ndarray, least: float) -> tuple[float, float]:
    """Give the median of `values`, and their standard deviation as the quartiles tell it, or `least`."""
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    return float(middle), max(float(high - low) / 1.349, least)


def spread_of(rows: np.ndarray) -> np.ndarray:
    """Give each column's standard deviation, with a floor that keeps rounding from looking like a change."""
    return rows.std(axis=0) + LEAST_SPREAD


def folds_of(count: int, seed: int) -> list[np.ndarray]:
    """Give the masks of FOLDS fits, each of which leaves out another part of `count` rows."""
    fold = np.random.default_rng(seed).permutation(count) % FOLDS
    return [fold != left_out for left_out in range(FOLDS)]


@dataclass(frozen=True)
class Distance:
    """A Mahalanobis distance that is as fair to new images as to those it was fitted on.

    A fit flatters its own images. So there are several, each without a part of the images, and the largest
    distance counts: that is nearly always one from a fit that never saw the image.

    Attributes:
        columns: The first column and the end of the features that it looks at.
        means: Shape (FOLDS, width).
        whitenings: Shape (FOLDS, width, width).
        scale: The median and the spread of the logarithm of the squared distance.
    """

    columns: np.ndarray
    means: np.ndarray
    whitenings: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, columns: tuple[int, int], seed: int = 0) -> Distance:
        """Fit to some columns of `rows`, then again without the oddest, so that a group cannot hide."""
        folds, ordinary = folds_of(len(rows), seed), np.ones(len(rows), bool)
        for _ in range(2):
            fits = [_whitening(rows[ordinary & fold, slice(*columns)]) for fold in folds]
            means, whitenings = map(np.array, zip(*fits, strict=True))
            logs = cls(np.array(columns), means, whitenings, np.array([0.0, 1.0]))(rows)
            ordinary = logs <= np.quantile(logs, 1 - TRIMMED)
        return cls(np.array(columns), means, whitenings, np.array(robust_scale(logs, least=0.2)))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Give each row's distance, in standard deviations above the median on a logarithmic scale."""
        white = (rows[:, slice(*self.columns)] - self.means[:, None]) @ self.whitenings
        logs = np.log1p(np.vecdot(white, white).max(axis=0))
        return (logs - self.scale[0]) / self.scale[1]


def _whitening(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, width = rows.shape
    mean, spread = rows.mean(axis=0), spread_of(rows)
    standard = ((rows - mean) / spread).astype(float)
    # The fewer images there are to a feature, the less their correlations are trusted.
    covariance = standard.T @ standard / count + (SHRINKAGE + 0.1 * width / count) * np.eye(width)
    whitening = solve_triangular(cholesky(covariance), np.eye(width)) / spread[:, None]
    return mean, whitening.astype(np.float32)
