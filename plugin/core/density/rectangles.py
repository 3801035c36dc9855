"""Labels of every kind as rectangles.

Rectangles are float32 of shape (count, 4): left, top, right and bottom, as shares of the frame. Those of a
mask come row by row.
"""

from typing import Any

import cv2
import numpy as np

from ..images.boxes import Box, clip_box
from ..images.files import UnreadableImage

SAMPLES_A_CELL = 4
POLYGON_SIDES = (128, 1024)
SUBPIXEL_BITS = 4
FARTHEST_PIXEL = 2**20


class MalformedLabel(UnreadableImage):
    """A label has no place in the frame. The message says why, and what to do."""


def from_box(box: Box) -> np.ndarray:
    """Clip a box to the frame."""
    return np.array([clip_box(box)], np.float32)


def from_values(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut a mask of shape (height, width) that fills the frame into runs. Return them and their values."""
    height, width = mask.shape
    begins = np.ones(mask.shape, bool)
    np.not_equal(mask[:, 1:], mask[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)
    rows = starts // width
    edges = np.empty((4, len(starts)), np.float32)
    edges[0] = starts - rows * width
    edges[1] = rows
    edges[2] = np.append(starts[1:], mask.size) - rows * width
    edges[3] = rows + 1
    edges /= np.float32([[width], [height], [width], [height]])
    return edges.T, mask.ravel()[starts]


def from_mask(mask: np.ndarray, box: Box) -> np.ndarray:
    """Stretch a boolean mask over its box, and clip it to the frame."""
    clip_box(box)
    x, y, width, height = map(float, box)
    runs, is_set = from_values(mask)
    placed = (runs[is_set] * [width, height, width, height] + [x, y, x, y]).clip(0, 1).astype(np.float32)
    inside = placed[(placed[:, 2] > placed[:, 0]) & (placed[:, 3] > placed[:, 1])]
    if not len(inside):
        raise MalformedLabel("The shape covers nothing within the image. Correct or delete the label.")
    return inside


def from_polygons(polygons: Any, size: tuple[int, int]) -> np.ndarray:
    """Fill polygons, several times finer than a map of `size`. One that lies inside another is a hole."""
    rings = [ring for ring in _paths(polygons) if len(ring) >= 3]
    corners = np.concatenate([np.empty((0, 2)), *rings]).clip(0, 1)
    if not rings or not np.ptp(corners, axis=0).all():
        raise MalformedLabel("The polygon has no area within the image. Correct or delete the label.")
    origin, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    sides = (SAMPLES_A_CELL * extent * size[::-1]).clip(*POLYGON_SIDES).astype(int)
    mask = np.zeros(sides[::-1], np.uint8)
    # OpenCV fills the outline's own pixels too, so the extreme corners go on the outermost pixels' centres.
    pixels = [_integers((ring - origin) / extent * (sides - 1) * 2**SUBPIXEL_BITS + 0.5) for ring in rings]
    cv2.fillPoly(mask, pixels, (1,), shift=SUBPIXEL_BITS)
    return from_mask(mask.view(bool), (*origin, *extent))


def from_lines(lines: Any, closed: bool, size: tuple[int, int]) -> np.ndarray:
    """Draw lines, which have no area of their own, one cell wide on a map of `size`."""
    mask = np.zeros(size, np.uint8)
    cv2.polylines(mask, [_cells(line, size) for line in _paths(lines)], closed, (1,))
    return from_mask(mask.view(bool), (0, 0, 1, 1))


def from_points(points: Any, size: tuple[int, int]) -> np.ndarray:
    """Give each point its cell on a map of `size`. Hidden points, which are NaN or None, are left out."""
    places = _coordinates(points)
    cells = _cells(places[((places >= 0) & (places <= 1)).all(axis=1)], size)
    if not len(cells):
        raise MalformedLabel("No point is visible within the image. Correct or delete the label.")
    return (np.hstack([cells, cells + 1]) / np.tile(size[::-1], 2)).astype(np.float32)


def _coordinates(points: Any) -> np.ndarray:
    try:
        return np.array(points or [], float).reshape(len(points or []), 2)
    except (TypeError, ValueError):
        raise MalformedLabel("The points are not pairs of numbers. Correct or delete the label.") from None


def _paths(paths: Any) -> list[np.ndarray]:
    arrays = [_coordinates(path) for path in paths or [] if path]
    if not arrays or not all(np.isfinite(array).all() for array in arrays):
        raise MalformedLabel("The points are missing or not finite. Correct or delete the label.")
    return arrays


def _cells(places: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # The right and bottom edges belong to the last cells.
    return _integers(places * size[::-1] - (places == 1))


def _integers(values: np.ndarray) -> np.ndarray:
    return np.floor(values).clip(-FARTHEST_PIXEL, FARTHEST_PIXEL).astype(np.int32)
