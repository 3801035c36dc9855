"""Measuring whether two aligned thumbnails have the same fine detail."""

import math

import cv2
import numpy as np

from .alignment import LEAST_OVERLAP, ROUGH_SIDE
from .overlay import Overlay, lay_over, moved
from .spots import has_other_object

THRESHOLD = 0.84
"""The likeness from which two images are one picture."""
LENIENT = 0.65
"""The same, where a wrong match does no harm. It takes in strong edits, and some neighbouring frames too."""

DETAIL = (1.0, 2.0)  # Blurs, in pixels. What lies between survives resampling, but not a step through a scan.
LEAST_SIDE = 20  # In pixels. Anything smaller can be bent to fit too many others.
WINDOW = 12  # In pixels. Each has its own correlation, so that a change of tone does not count.
FAINT = 1.0  # The energy of detail, in squared levels, that compression alone can make.
WORST_SHARE = 0.2  # So many windows may fall short, such as where compression flattened one side.
SMOOTH = 5  # The energy an octave below, as a multiple: 1 to 3 in photos and scans, and 8 in a soft spot.
SMOOTH_IF_TINY = 3  # There, the frame cuts a spot's coarse detail off.
UNRELATED = 0.6  # A window that correlates less shows two different things,
CLEAR = 4.0  # if either has detail of this energy.
MOST_DISAGREEING = 0.05  # Room for a logo.
STRAY_WINDOWS = 2  # So many may disagree in any case, as a tiny image has few.
CAPTION_WINDOWS = 3  # A caption is at least so wide,
CAPTION_ENERGY = 2  # has so many times the detail of what it covers,
MOST_CAPTIONED = 0.75  # and touches at most this share of the detail.


def are_alike(
    first: np.ndarray, second: np.ndarray, matrix: np.ndarray, least_windows: int, threshold: float
) -> bool:
    """Tell whether the detail of two aligned thumbnails correlates by `threshold` nearly everywhere.

    They must also overlap enough, plainly disagree nowhere, and have `least_windows` of detail.
    """
    area = abs(np.linalg.det(matrix))
    overlap = moved(np.ones((ROUGH_SIDE, ROUGH_SIDE), np.float32), matrix, (ROUGH_SIDE, ROUGH_SIDE)).mean()
    if overlap * min(area, 1) < LEAST_OVERLAP:
        return False
    side = round(min(len(first), len(second) * math.sqrt(area)))
    if side < LEAST_SIDE:
        return False
    overlay = lay_over(first, second, matrix, side)
    one, other = overlay.details(DETAIL)
    grid = (max(round(side / WINDOW), 4),) * 2
    own, others, shared, covered = (
        cv2.resize(product, grid, interpolation=cv2.INTER_AREA) + 1e-9
        for product in (one * one, other * other, one * other, overlay.mask)
    )
    correlations, energies = shared / np.sqrt(own * others), np.maximum(own, others)
    weights = covered * energies / (energies + FAINT)
    disagrees = (correlations < UNRELATED) & (energies > CLEAR)
    ratios = np.log(own / others)
    in_caption = _caption_rows(disagrees, ratios - _quantile(ratios, weights, 0.5))
    if weights[in_caption].sum() < MOST_CAPTIONED * weights.sum():
        weights[in_caption] = 0
    allowance = max(MOST_DISAGREEING * weights.sum(), STRAY_WINDOWS)
    if weights.sum() < least_windows or weights[disagrees].sum() > allowance:
        return False
    if _quantile(correlations, weights, WORST_SHARE) < threshold:
        return False
    return not (_is_smooth(overlay, one) or has_other_object(overlay, DETAIL))


def _is_smooth(overlay: Overlay, detail: np.ndarray) -> bool:
    """Tell whether the detail is only the curve of a soft shape, which any other such shape has too."""
    coarse = overlay.details((DETAIL[1], 2 * DETAIL[1]))[0]
    limit = SMOOTH if len(detail) > ROUGH_SIDE else SMOOTH_IF_TINY
    return np.sum(coarse**2) > limit * np.sum(detail**2)


def _caption_rows(disagrees: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Find the rows along which one image has far more detail than the other, and the rows beside them."""
    counts = [np.sum(disagrees & (sign * excess > math.log(CAPTION_ENERGY)), axis=1) for sign in (1, -1)]
    return np.convolve(np.maximum(*counts) >= CAPTION_WINDOWS, [1, 1, 1], "same") > 0


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    order = np.argsort(values, axis=None)
    totals = np.cumsum(weights.flat[order])
    return float(values.flat[order[np.searchsorted(totals, share * totals[-1])]])
