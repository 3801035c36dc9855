"""Object boxes as regions of an image."""

import math
from typing import NamedTuple

from .files import UnreadableImage

Box = tuple[float, float, float, float]
"""FiftyOne's x, y, width and height, as shares of the upright image."""


class Region(NamedTuple):
    """The edges of a box that lies within its image, as shares of the image."""

    left: float
    top: float
    right: float
    bottom: float

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        """Give its rows and columns in an image of this size, at least one of each."""
        return _span(self.top, self.bottom, height), _span(self.left, self.right, width)

    def size(self, height: int, width: int) -> tuple[int, int]:
        """Count its rows and columns in an image of this size."""
        rows, columns = self.slices(height, width)
        return rows.stop - rows.start, columns.stop - columns.start


def clip_box(box: Box) -> Region:
    """Clip a box to its image, or say why nothing is left of it."""
    try:
        x, y, width, height = map(float, box)
    except TypeError, ValueError, OverflowError:
        x = y = width = height = math.nan
    if not math.isfinite(x + y + width + height):
        raise UnreadableImage("The box is not four finite numbers. Correct or delete the label.")
    if width <= 0 or height <= 0:
        raise UnreadableImage("The box has no area. Correct or delete the label.")
    if x >= 1 or y >= 1 or x + width <= 0 or y + height <= 0:
        raise UnreadableImage(
            "The box lies outside the image. Give it in shares of the image, from 0 to 1, or delete it."
        )
    return Region(max(x, 0), max(y, 0), min(x + width, 1), min(y + height, 1))


def _span(start: float, stop: float, length: int) -> slice:
    first, last = round(start * length), round(stop * length)
    if first < last:
        return slice(first, last)
    middle = min(int((start + stop) / 2 * length), length - 1)
    return slice(middle, middle + 1)
