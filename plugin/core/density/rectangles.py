"""Labels of every kind as rectangles.

Rectangles are float32 of shape (count, 4): left, top, right and bottom, as shares of the frame. Those of a
mask come row by row.
"""

import math
from typing import Any

import cv2
import numpy as np

from ..images.boxes import Box, clip_box
from ..images.files import UnreadableImage

LEAST_STRIPS = 1024
FARTHEST_CELL = 2**20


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
    edges /= np.array([[width], [height], [width], [height]], np.float32)
    return edges.T, mask.ravel()[starts]


def from_mask(mask: np.ndarray, box: Box) -> np.ndarray:
    """Stretch a boolean mask over its box, and clip it to the frame."""
    clip_box(box)
    x, y, width, height = map(float, box)
    runs, is_set = from_values(mask)
    return _within_frame(runs[is_set] * [width, height, width, height] + [x, y, x, y])


def from_polygons(polygons: Any, size: tuple[int, int]) -> np.ndarray:
    """Cut polygons into thin strips of the same area. As FiftyOne draws them, an overlap is a hole.

    Strips end at every corner and at every row of a map of `size`, so each is a trapezium within one row,
    and the rectangle through its middle has its area. Filling pixels would make small polygons too large.
    """
    rings = _paths(polygons)
    x0, y0 = np.concatenate(rings).T
    x1, y1 = np.concatenate([np.roll(ring, 1, axis=0) for ring in rings]).T
    strips = size[0] * math.ceil(LEAST_STRIPS / size[0])
    heights = y0.clip(0, 1)
    lines = np.arange(math.ceil(heights.min() * strips), heights.max() * strips) / strips
    levels = np.union1d(heights, lines)
    firsts, lasts = np.sort(levels.searchsorted([heights, y1.clip(0, 1)]), axis=0)
    counts = lasts - firsts
    edge = np.repeat(np.arange(len(counts)), counts)
    strip = np.arange(len(edge)) + (lasts - counts.cumsum())[edge]
    middles = (levels[strip] + levels[strip + 1]) / 2
    crossings = x0[edge] + (x1 - x0)[edge] * (middles - y0[edge]) / (y1 - y0)[edge]
    order = np.lexsort((crossings, strip))
    enter, leave = order[::2], order[1::2]
    sides = [crossings[enter], levels[strip[enter]], crossings[leave], levels[strip[enter] + 1]]
    return _within_frame(np.column_stack(sides))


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


def _within_frame(rectangles: np.ndarray) -> np.ndarray:
    clipped = rectangles.clip(0, 1).astype(np.float32)
    inside = clipped[(clipped[:, 2] > clipped[:, 0]) & (clipped[:, 3] > clipped[:, 1])]
    if not len(inside):
        raise MalformedLabel("The shape covers nothing within the image. Correct or delete the label.")
    return inside


def _coordinates(points: Any) -> np.ndarray:
    try:
        return np.array(points or [], float).reshape(len(points or []), 2)
    except TypeError, ValueError:
        raise MalformedLabel("The points are not pairs of numbers. Correct or delete the label.") from None


def _paths(paths: Any) -> list[np.ndarray]:
    arrays = [_coordinates(path) for path in paths or [] if path]
    if not arrays or not all(np.isfinite(array).all() for array in arrays):
        raise MalformedLabel("The points are missing or not finite. Correct or delete the label.")
    return arrays


def _cells(places: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # The right and bottom edges belong to the last cells.
    cells = np.floor(places * size[::-1]) - (places == 1)
    return cells.clip(-FARTHEST_CELL, FARTHEST_CELL).astype(np.int32)
