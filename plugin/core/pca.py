"""The leading principal components of data that is read in batches.

Scikit-learn's solvers want the whole table in memory as floats. A block Krylov method (Musco and Musco,
2015) needs only products with the covariance, which a few passes over the raw rows provide.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from .progress import Report, silent
from .rows import Rows, batch_slices
from .threads import map_in_threads, single_threaded_blas

Result = TypeVar("Result")

STAGE = "Finding components"
DIRECT_DIMENSIONS = 512  # Up to here, one pass for the whole covariance beats several for a part of it.
SPARE_DIRECTIONS = 9  # Directions tracked beyond those asked for, so that the last ones converge quickly too.
WARM_UP_ROWS = 4000
TOLERANCE = 2e-3  # Of an eigenvector's residual, relative to its eigenvalue.
NEGLIGIBLE = 1e-6  # Of the largest eigenvalue: float32 products cannot tell anything smaller from zero.
MOST_PASSES = 40


class Spectrum(NamedTuple):
    """Principal components, by falling variance."""

    mean: np.ndarray
    """Shape (dimensions,)."""
    axes: np.ndarray
    """Orthonormal, shape (components, dimensions)."""
    variances: np.ndarray
    """Along each axis, shape (components,)."""
    total_variance: float


def map_centred(function: Callable[[np.ndarray], Result], rows: Rows, mean: np.ndarray) -> Iterator[Result]:
    """Apply `function` to each batch of `rows`, centred, as float32 of shape (n, dimensions)."""
    centre = mean.astype(np.float32)

    def on_batch(batch: slice) -> Result:
        centred = rows[batch].reshape(-1, len(centre)).astype(np.float32)
        centred -= centre
        return function(centred)

    # One batch a core keeps all cores busy while reading and converting too, which BLAS's own threads do not.
    with single_threaded_blas():
        yield from map_in_threads(on_batch, batch_slices(rows))


@single_threaded_blas()
def fit_pca(rows: Rows, n_components: int, report: Report = silent) -> Spectrum:
    """Find the directions of greatest variance.

    Args:
        rows: Shape (n, ...), of any numeric type; each row is flattened.
        n_components: How many to find. Fewer come back when the rows vary in fewer directions.
        report: Told of each pass over the rows.
    """
    mean, total_variance = _mean_and_total_variance(rows)
    if len(mean) <= max(DIRECT_DIMENSIONS, 4 * n_components):
        scatter = sum(map_centred(lambda batch: (batch.T @ batch).astype(float), rows, mean))
        variances, axes = _leading_eigenpairs(np.asarray(scatter) / (len(rows) - 1), n_components)
    else:
        start = np.random.default_rng(0).standard_normal((len(mean), n_components + SPARE_DIRECTIONS))
        if len(rows) > 3 * WARM_UP_ROWS:
            few = rows[np.linspace(0, len(rows) - 1, WARM_UP_ROWS).astype(int)]
            _, start = _krylov_eigenpairs(few, mean, start, n_components, 10 * TOLERANCE, silent)
        variances, axes = _krylov_eigenpairs(rows, mean, start, n_components, TOLERANCE, report)
    real = np.flatnonzero(variances[:n_components] > NEGLIGIBLE * variances[0])
    return Spectrum(mean, axes.T[real], variances[real], total_variance)


def _mean_and_total_variance(rows: Rows) -> tuple[np.ndarray, float]:
    # Sums are taken around the first row: they stay small, and identical rows give exactly zero.
    origin = rows[:1].ravel().astype(float)
    sums, squares = np.zeros_like(origin), 0.0
    for batch_sums, batch_squares in map_centred(lambda b: (b.sum(0), np.vecdot(b, b)), rows, origin):
        sums += batch_sums
        squares += batch_squares.sum(dtype=float)
    shift = sums / len(rows)
    return origin + shift, float(squares - len(rows) * shift @ shift) / (len(rows) - 1)


def _leading_eigenpairs(symmetric: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _krylov_eigenpairs(
    rows: Rows, mean: np.ndarray, start: np.ndarray, n_wanted: int, tolerance: float, report: Report
) -> tuple[np.ndarray, np.ndarray]:
    """Grow a subspace from `start`, a block a pass, until its `n_wanted` best eigenvectors have settled."""
    dimensions, block_size = start.shape
    subspace = products = np.empty((dimensions, 0))
    block = start
    for _ in range(MOST_PASSES):
        # Twice, because one round leaves a block that nearly lies in the subspace far from orthogonal.
        for _ in range(2):
            block = np.linalg.qr(block - subspace @ (subspace.T @ block)).Q
        block = block[:, : dimensions - subspace.shape[1]]
        subspace = np.hstack([subspace, block])
        products = np.hstack([products, _times_covariance(rows, mean, block)])

        values, mixes = _leading_eigenpairs(subspace.T @ products, block_size)
        vectors = subspace @ mixes
        block = products @ mixes - vectors * values
        allowed = np.maximum(tolerance * values, NEGLIGIBLE * values[0] + np.finfo(float).tiny)
        excess = (np.linalg.norm(block, axis=0) / allowed)[:n_wanted].max()
        if excess <= 1 or subspace.shape[1] == dimensions:
            break
        report(STAGE, max(0.0, 1 + math.log(excess) / math.log(tolerance)))
    return values, vectors


def _times_covariance(rows: Rows, mean: np.ndarray, block: np.ndarray) -> np.ndarray:
    narrow = block.astype(np.float32)
    product = np.zeros(block.T.shape)
    for part in map_centred(lambda batch: (batch @ narrow).T @ batch, rows, mean):
        product += part
    return product.T / (len(rows) - 1)
