"""What is usual within each class."""

import numpy as np

from ..runtime.rows import Rows

FEWEST = 10  # The median of fewer images says more about them than about their class.
MOST = 500


def usual_values(rows: Rows, classes: np.ndarray, class_count: int, seed: int = 0) -> np.ndarray:
    """Give the median row of each class, and last that of all, so that class -1 stands for no class.

    Args:
        rows: Shape (n, width).
        classes: The class of each row, or -1.
        class_count: How many classes there are. One with too few rows gets the median of all.
        seed: Chooses the rows that stand for a large class.

    Returns:
        Shape (class_count + 1, width).
    """
    rng = np.random.default_rng(seed)

    def median(members: np.ndarray) -> np.ndarray:
        return np.median(rows[np.sort(rng.permutation(members)[:MOST])].astype(np.float32), axis=0)

    usual = np.tile(median(np.arange(len(rows))), (class_count + 1, 1))
    for label in np.flatnonzero(np.bincount(classes[classes >= 0]) >= FEWEST):
        usual[label] = median(np.flatnonzero(classes == label))
    return usual
