"""Painting rectangles onto maps, exactly by area, and keeping many maps in little room."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..runtime.threads import map_in_threads

RECTANGLES_A_STEP = 8192
NUMBERS_A_RECTANGLE = 4
MOST_WAITING = 2_000_000


def paint(rectangles: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Sum, for each cell of a map, the share of it that each rectangle covers.

    Only the corners are written, and two running sums fill in the rest, so a large rectangle costs no more
    than a small one.

    Args:
        rectangles: Left, top, right and bottom from 0 to 1, shape (count, 4).
        size: The map's height and width.
    """
    height, width = size
    steps = np.zeros((height + 2, width + 2))
    for start in range(0, len(rectangles), RECTANGLES_A_STEP):
        left, top, right, bottom = rectangles[start : start + RECTANGLES_A_STEP].T
        rows, row_weights = _steps(top, bottom, height)
        columns, column_weights = _steps(left, right, width)
        for row, weight in zip(rows * (width + 2), row_weights, strict=True):
            np.add.at(steps.ravel(), (row + columns).ravel(), (weight * column_weights).ravel())
    coverage = steps.cumsum(axis=0).cumsum(axis=1)[:height, :width]
    # Rounding leaves dust where the corners cancel, and an empty cell should be exactly zero.
    return np.where(coverage > 1e-9 * coverage.max(), coverage, 0).astype(np.float32)


def _steps(starts: np.ndarray, stops: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the four cells at which each span's coverage changes, and by how much, both (4, count)."""
    edges = np.array([starts, stops], float) * length
    cells = edges.astype(np.intp)
    first, last = edges - cells
    return np.concatenate([cells, cells + 1]), np.array([1 - first, last - 1, first, -last])


@dataclass(frozen=True)
class Layers:
    """Numbered maps, each kept as a picture or as its rectangles, whichever is smaller.

    A thousand rare classes at 640×640 would fill gigabytes as pictures, and take megabytes this way.

    Attributes:
        pictures: Shape (painted layers, height, width).
        picture_layers: The layer of each picture.
        rectangles: Those not painted yet, shape (count, 4), ordered by layer.
        rectangle_starts: Where each layer's rectangles start, and where the last one's end.
    """

    pictures: np.ndarray
    picture_layers: np.ndarray
    rectangles: np.ndarray
    rectangle_starts: np.ndarray

    def sum(self, layers: Iterable[int]) -> np.ndarray:
        """Add some layers into one map of shape (height, width)."""
        chosen, starts = list(layers), self.rectangle_starts
        parts = [self.rectangles[starts[layer] : starts[layer + 1]] for layer in chosen]
        painted = self.pictures[np.isin(self.picture_layers, chosen)].sum(axis=0)
        return painted + paint(np.concatenate([self.rectangles[:0], *parts]), painted.shape)


class LayerStack:
    """Gathers rectangles into `Layers`, painting as it goes so that memory stays bounded."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self._pictures: dict[int, np.ndarray] = {}
        self._waiting: dict[int, list[np.ndarray]] = defaultdict(list)
        self._added = 0

    def add(self, rectangles_by_layer: Mapping[int, np.ndarray]) -> None:
        for layer, rectangles in rectangles_by_layer.items():
            self._waiting[layer].append(rectangles)
            self._added += len(rectangles)
        if self._added > MOST_WAITING:
            self._paint_crowded_layers()

    def finish(self, count: int) -> Layers:
        """Give the layers from 0 to `count` - 1."""
        self._paint_crowded_layers()
        waiting = [self._waiting[layer] for layer in range(count)]
        return Layers(
            np.array(list(self._pictures.values()), np.float32).reshape(-1, *self.size),
            np.array(list(self._pictures), int),
            np.concatenate([np.empty((0, 4), np.float32), *(part for parts in waiting for part in parts)]),
            np.cumsum([0, *(sum(map(len, parts)) for parts in waiting)]),
        )

    def _paint_crowded_layers(self) -> None:
        room = self.size[0] * self.size[1] / NUMBERS_A_RECTANGLE
        crowded = [
            layer
            for layer, parts in self._waiting.items()
            if layer in self._pictures or sum(map(len, parts)) > room
        ]
        rectangles = (np.concatenate(self._waiting.pop(layer)) for layer in crowded)
        pictures = map_in_threads(lambda layer: paint(layer, self.size), rectangles)
        for layer, picture in zip(crowded, pictures, strict=True):
            self._pictures[layer] = self._pictures.get(layer, 0) + picture
        self._added = 0
