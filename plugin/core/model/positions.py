"""How well a detector does at each place in the frame (Figure 7)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from ..images import resize, with_channels
from ..runtime.progress import Report, silent

BLANK = 128
LEAST_OVERLAP = 0.3  # Lenient, as the question is whether the object is seen, and not how tight its box is.

Detect = Callable[[np.ndarray], np.ndarray]
"""Finds one class in uint8 RGB pixels. Each row is left, top, right and bottom from 0 to 1, and a score."""


def score_map(
    detect: Detect, crops: Sequence[np.ndarray], grid: int, side: int, report: Report = silent
) -> np.ndarray:
    """Put each crop in each cell of a blank square image, and average its scores. Shape (grid, grid)."""
    scores = np.zeros((len(crops), grid, grid))
    fitted = [_fit(crop, side // grid) for crop in crops]
    for done, (number, row, column) in enumerate(np.ndindex(scores.shape)):
        report("Moving the object", done / scores.size)
        height, width, _ = fitted[number].shape
        top, left = (
            int((cell + 0.5) * side / grid - span / 2) for cell, span in [(row, height), (column, width)]
        )
        image = np.full((side, side, 3), BLANK, np.uint8)
        image[top : top + height, left : left + width] = fitted[number]
        found = detect(image)
        overlaps = _overlaps(found[:, :4], np.array([left, top, left + width, top + height]) / side)
        scores[number, row, column] = found[overlaps >= LEAST_OVERLAP, 4].max(initial=0)
    return scores.mean(axis=0)


def cells_of(centres: np.ndarray, grid: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the row and the column of each x and y, shape (n, 2)."""
    columns, rows = (centres.T * grid).astype(int).clip(0, grid - 1)
    return rows, columns


def recall_map(centres: np.ndarray, found: np.ndarray, grid: int) -> np.ndarray:
    """Give the share found of the objects centred in each cell, or NaN where there are none."""
    counts, hits = np.zeros((2, grid, grid))
    np.add.at(counts, cells_of(centres, grid), 1)
    np.add.at(hits, cells_of(centres, grid), found)
    return np.divide(hits, counts, out=np.full_like(hits, np.nan), where=counts > 0)


def rank_correlation(values: np.ndarray, density: np.ndarray) -> float | None:
    """Give Spearman's correlation of two maps over the cells that have a value, or None if one is flat."""
    known = np.isfinite(values)
    # Rounded, so that the dust of float32 sums is not ranked.
    pair = [
        np.round(cells[known].astype(float) / (np.nanmax(cells, initial=0) or 1), 5)
        for cells in (values, density)
    ]
    if known.sum() < 3 or not all(map(np.ptp, pair)):
        return None
    return float(stats.spearmanr(*pair).statistic)


def _fit(crop: np.ndarray, longest_side: int) -> np.ndarray:
    height, width = (max(1, length * longest_side // max(crop.shape[:2])) for length in crop.shape[:2])
    return with_channels(resize(crop, (height, width)), 3)


def _overlaps(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(min=0).prod(axis=1)
    return shared / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod() - shared)
