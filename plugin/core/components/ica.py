"""Independent component analysis of whitened data (Hyvärinen and Oja, 2000)."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from ..runtime.progress import Report, silent
from ..runtime.rows import batch_slices
from ..runtime.threads import map_in_threads, single_threaded_libraries

GAUSSIAN_LOG_COSH = 0.374567  # The mean of log(cosh(x)) for a standard normal x.
CACHED_VALUES = 1 << 18
TOLERANCE = 1e-4
MOST_STEPS = 200
STARTS = 5  # A start that has not settled by then seldom does, and tends towards a poorer optimum.
FULL_STEPS = 100  # Plain FastICA can circle for ever; after this many steps, shorter ones settle it.


class Rotation(NamedTuple):
    """The outcome of ICA."""

    matrix: np.ndarray
    """Orthogonal, shape (components, components). The sources are `white @ matrix.T`."""
    converged: bool


@single_threaded_libraries()
def fit_ica(white: np.ndarray, seed: int = 0, report: Report = silent) -> Rotation:
    """Rotate data so that its columns are as far from Gaussian as possible, by the log-cosh contrast.

    This is symmetric FastICA. Unlike scikit-learn's it reports progress, so it can be cancelled, and it
    starts afresh when it does not settle.

    Args:
        white: Shape (n, components), with uncorrelated columns of unit variance.
        seed: Chooses the starting rotations.
        report: Told of each step.
    """
    white, rng = white.astype(np.float32), np.random.default_rng(seed)
    unsettled = []
    for attempt in range(STARTS):
        start = _nearest_orthogonal(rng.standard_normal((white.shape[1],) * 2))
        for step, rotation in enumerate(islice(_steps(white, start), MOST_STEPS)):
            if rotation.converged:
                return rotation
            report("Separating components", (attempt + step / MOST_STEPS) / STARTS)
        unsettled.append(rotation)
    return max(unsettled, key=lambda rotation: non_gaussianity(white @ rotation.matrix.T))


def _steps(white: np.ndarray, matrix: np.ndarray) -> Iterator[Rotation]:
    shares = [white[batch] for batch in batch_slices(white, CACHED_VALUES)]
    for step in count():
        parts = list(map_in_threads(partial(_sums, matrix.T.astype(np.float32)), shares))
        products, squares = (np.sum(sums, axis=0) / len(white) for sums in zip(*parts, strict=True))
        proposal = _nearest_orthogonal(products - (1 - squares)[:, None] * matrix)
        agreement = np.vecdot(proposal, matrix)
        yield Rotation(proposal, converged=bool(1 - np.abs(agreement).min() < TOLERANCE))
        halfway = matrix + np.sign(agreement)[:, None] * proposal
        matrix = proposal if step < FULL_STEPS else _nearest_orthogonal(halfway)


def _sums(unmixing: np.ndarray, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squashed = white @ unmixing
    np.tanh(squashed, out=squashed)
    return squashed.T @ white, np.einsum("ij,ij->j", squashed, squashed)


def non_gaussianity(sources: np.ndarray) -> float:
    """Measure the contrast that ICA maximises, for unit-variance columns. Gaussian ones give 0."""
    log_cosh = np.logaddexp(sources, -sources) - np.log(2)
    return float(((log_cosh.mean(axis=0) - GAUSSIAN_LOG_COSH) ** 2).sum())


def _nearest_orthogonal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
