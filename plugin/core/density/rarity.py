"""How unusual an object's place is for its class."""

import numpy as np

CELLS = 32
OBJECTS_A_BATCH = 2048
BLUR = 0.1
"""Of a lone object, as a share of the frame. It narrows with the class's size, as in Scott's rule."""


def rarity(centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Score each object of one class by how seldom the others lie where it does.

    Each object is a blob of its own extent, a little blurred. The blur depends on the count alone, and an
    object's own blob is taken out before it is judged, so it cannot vouch for itself. One imagined object
    that is spread evenly takes its place, which keeps a class of few objects from being sure of anything.

    Args:
        centres: x and y as shares of the frame, shape (objects, 2).
        variances: Of the x and y of each object's area, in the same shape.

    Returns:
        Bits, shape (objects,). At 0 the class is as dense there as if it were spread evenly; at 3 it is
        eight times sparser, and at -3 eight times denser. A class's only object gets 0.
    """
    count = len(centres)
    spreads = variances.astype(float) + max(BLUR * count ** (-1 / 6), 0.5 / CELLS) ** 2
    # A batch's blobs are made twice, to add them up and to judge them, so that memory stays bounded.
    batches = [slice(start, start + OBJECTS_A_BATCH) for start in range(0, count, OBJECTS_A_BATCH)]
    total = np.zeros((CELLS, CELLS))
    for batch in batches:
        across, down = _blobs(centres[batch], spreads[batch])
        total += down.T @ across
    overlaps = np.empty(count)
    for batch in batches:
        across, down = _blobs(centres[batch], spreads[batch])
        with_itself = (down**2).sum(axis=1) * (across**2).sum(axis=1)
        overlaps[batch] = (down @ total * across).sum(axis=1) - with_itself
    return np.log2(count / (CELLS**2 * overlaps.clip(min=0) + 1))


def _blobs(centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Give each object's Gaussian along x and along y, summing to 1. Shape (2, objects, CELLS)."""
    grid = (np.arange(CELLS) + 0.5) / CELLS
    blobs = np.exp((grid - centres.T[..., None]) ** 2 / (-2 * variances.T[..., None]))
    return blobs / blobs.sum(axis=2, keepdims=True)
