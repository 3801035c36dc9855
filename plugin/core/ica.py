"""Independent component analysis of whitened data (Hyvärinen and Oja, 2000)."""

from typing import NamedTuple

import numpy as np

from .progress import Report, silent

GAUSSIAN_LOG_COSH = 0.374567  # The mean of log(cosh(x)) for a standard normal x.
TOLERANCE = 1e-4
MOST_STEPS = 1000
FULL_STEPS = 100  # Plain FastICA can circle for ever; after this many steps, shorter ones settle it.


class Rotation(NamedTuple):
    """The outcome of ICA."""

    matrix: np.ndarray
    """Orthogonal, shape (components, components). The sources are `white @ matrix.T`."""
    converged: bool


def fit_ica(white: np.ndarray, seed: int = 0, report: Report = silent) -> Rotation:
    """Rotate data so that its columns are as far from Gaussian as possible, by the log-cosh contrast.

    This is symmetric FastICA. Unlike scikit-learn's it reports progress, so it can be cancelled, and it
    damps its steps when they oscillate.

    Args:
        white: Shape (n, components), with uncorrelated columns of unit variance.
        seed: Chooses the starting rotation.
        report: Told of each step.
    """
    white = white.astype(np.float32)
    count, width = white.shape
    matrix = _nearest_orthogonal(np.random.default_rng(seed).standard_normal((width, width)))
    for step in range(MOST_STEPS):
        report("Separating components", step / MOST_STEPS)
        squashed = white @ matrix.T.astype(np.float32)
        np.tanh(squashed, out=squashed)
        slopes = 1 - np.einsum("ij,ij->j", squashed, squashed) / count
        proposal = _nearest_orthogonal(squashed.T @ white / count - slopes[:, None] * matrix)
        agreement = np.vecdot(proposal, matrix)
        if 1 - np.abs(agreement).min() < TOLERANCE:
            return Rotation(proposal, converged=True)
        if step >= FULL_STEPS:
            proposal = _nearest_orthogonal(
                matrix + np.sign(agreement)[:, None] * proposal * FULL_STEPS / step
            )
        matrix = proposal
    return Rotation(matrix, converged=False)


def non_gaussianity(sources: np.ndarray) -> float:
    """Measure the contrast that ICA maximises, for unit-variance columns. Gaussian ones give 0."""
    log_cosh = np.logaddexp(sources, -sources) - np.log(2)
    return float(((log_cosh.mean(axis=0) - GAUSSIAN_LOG_COSH) ** 2).sum())


def _nearest_orthogonal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
