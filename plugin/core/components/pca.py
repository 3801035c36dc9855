"""The leading principal components of data that is read in batches.

Scikit-learn's solvers want the whole table in memory as floats. A block Krylov method (Musco and Musco,
2015) needs only products with the covariance, which a few passes over the raw rows provide.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..runtime.progress import Report, silent
from ..runtime.rows import Rows, batch_slices
from ..runtime.threads import map_in_threads, single_threaded_libraries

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


def map_centred[Result](
    function: Callable[[np.ndarray], Result], rows: Rows, mean: np.ndarray
) -> Iterator[Result]:
    """Apply `function` to each batch of `rows`, centred, as float32 of shape (n, dimensions)."""
    centre = mean.astype(np.float32)

    def on_batch(batch: slice) -> Result:
        centred = rows[batch].reshape(-1, len(centre)).astype(np.float32)
        centred -= centre
        return function(centred)

    # One batch a core keeps all cores busy while reading and converting too, which BLAS's own threads do not.
    with single_threaded_libraries():
        yield from map_in_threads(on_batch, batch_slices(rows))


@single_threaded_libraries()
def fit_pca(rows: Rows, n_components: int, report: Report = silent) -> Spectrum:
    """Find the directions of greatest variance.

    Args:
        rows: Shape (n, ...), of any numeric type; each row is flattened.
        n_components: How many to find. Fewer come back when the rows vary in fewer directions.
        report: Told of each pass over the rows.
    """
    if math.prod(rows.shape[1:]) <= max(DIRECT_DIMENSIONS, 4 * n_components):
        mean, covariance = _moments(rows, np.matmul)
        total_variance = np.trace(covariance)
        variances, axes = _leading_eigenpairs(covariance, n_components)
    else:
        mean, total_variance = _moments(rows, lambda left, right: np.vecdot(left.T, right).sum(dtype=float))
        start = np.random.default_rng(0).standard_normal((len(mean), n_components + SPARE_DIRECTIONS))
        if len(rows) > 3 * WARM_UP_ROWS:
            few = _spread(rows, WARM_UP_ROWS)
            _, start = _krylov_eigenpairs(few, mean, start, n_components, 10 * TOLERANCE, silent)
        variances, axes = _krylov_eigenpairs(rows, mean, start, n_components, TOLERANCE, report)
    real = np.flatnonzero(variances[:n_components] > NEGLIGIBLE * variances[0])
    return Spectrum(mean, axes.T[real], variances[real], float(total_variance))


def _moments(rows: Rows, product: Callable[[np.ndarray, np.ndarray], Any]) -> tuple[np.ndarray, Any]:
    """Give the mean, and the covariance or a part of it, in one pass.

    `product` takes a batch's transpose and the batch, and gives that part of their matrix product.
    """
    # Sums are taken around a rough mean: they stay small, and identical rows give exactly zero.
    count = len(rows)
    origin = _spread(rows, 64).reshape(min(count, 64), -1).mean(axis=0, dtype=float).astype(np.float32)
    sums, squares = np.zeros(len(origin)), np.float64(0)
    for batch_sums, batch_squares in map_centred(
        lambda b: (np.ones(len(b), b.dtype) @ b, product(b.T, b)), rows, origin
    ):
        sums += batch_sums
        squares = squares + batch_squares
    shift = sums[None] / count
    return origin + shift[0], (squares - count * product(shift.T, shift)) / (count - 1)


def _spread(rows: Rows, count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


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
