"""Maps of where something is in an image."""

import numpy as np

from .resizing import resize


def to_heatmap(values: np.ndarray, side: int) -> np.ndarray:
    """Bring a map to uint8 of shape (side, side), from zero to its own peak."""
    small = resize(np.nan_to_num(values)[..., None], (side, side))[..., 0]
    return np.rint(255 * small / (small.max() or 1)).astype(np.uint8)
