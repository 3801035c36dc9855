"""Finds the plain bars that letterboxing, padding or a frame puts along the sides of a picture."""

import cv2
import numpy as np

_TOLERANCE = 0.06  # Of the image's range of levels. JPEG ripples a bar about this much beside its edge.
_EDGE_SHARE = 0.25  # Of a bar's length. An object on a plain ground meets that ground along less.
_EDGE_WIDTH = 2  # The lines over which resampling smears the edge.
_SMALLEST_SIDE = 8


def find_content(grey: np.ndarray) -> tuple[slice, slice] | None:
    """Give the rows and columns between the bars of a uint8 image of shape (height, width).

    A bar is of one level, any level, and ends in a straight edge. The answer is None if there is no bar, or
    nothing between the bars: then their edges are the picture.
    """
    darkest, brightest, _, _ = cv2.minMaxLoc(grey)
    tolerance = _TOLERANCE * (brightest - darkest)
    top, bottom, left, right = (
        _bar_width(lines, tolerance) for lines in (grey, grey[::-1], grey.T, grey.T[::-1])
    )
    if not (top or bottom or left or right):
        return None
    rows, columns = slice(top, grey.shape[0] - bottom), slice(left, grey.shape[1] - right)
    content = grey[rows, columns]
    if min(content.shape) < _SMALLEST_SIDE or np.ptp(content) <= tolerance:
        return None
    return rows, columns


def _bar_width(lines: np.ndarray, tolerance: float) -> int:
    """Count the first lines that belong to a bar or to its edge."""
    low, high, _, _ = cv2.minMaxLoc(lines[0])
    if high - low > tolerance:
        return 0
    level = (low + high) / 2
    is_plain = (lines.min(axis=1) >= level - tolerance) & (lines.max(axis=1) <= level + tolerance)
    end = int(is_plain.argmin())
    if not 0 < end < len(lines) - _EDGE_WIDTH:
        return 0
    step = cv2.absdiff(lines[end + _EDGE_WIDTH], lines[end - 1])
    return end + _EDGE_WIDTH if (step > tolerance).mean() >= _EDGE_SHARE else 0
