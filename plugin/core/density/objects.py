"""The few numbers that are kept of each object's shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Objects:
    """Measures of objects, as shares of the frame.

    Attributes:
        areas: Shape (objects,).
        bounds: Left, top, right and bottom, shape (objects, 4).
        centres: The x and y of the centre of mass, shape (objects, 2).
        variances: Of the x and y of its area, shape (objects, 2).
    """

    areas: np.ndarray
    bounds: np.ndarray
    centres: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, rectangles: np.ndarray, counts: np.ndarray) -> Objects:
        """Measure objects that each have `counts` of the rectangles, in order."""
        starts = np.cumsum(counts) - counts
        lows, highs = np.split(np.ascontiguousarray(rectangles.T), 2)
        sides, middles = highs - lows, (lows + highs) / 2
        weights = np.maximum(sides[0] * sides[1], 1e-20)  # A box may be too thin for float32.
        areas = np.add.reduceat(weights, starts)
        centres = np.add.reduceat(weights * middles, starts, axis=1) / areas
        squares = np.add.reduceat(weights * (middles**2 + sides**2 / 12), starts, axis=1) / areas
        bounds = [np.minimum.reduceat(lows, starts, axis=1), np.maximum.reduceat(highs, starts, axis=1)]
        return cls(areas, np.concatenate(bounds).T, centres.T, (squares - centres**2).clip(min=0).T)

    @classmethod
    def join(cls, parts: Sequence[Objects]) -> Objects:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
