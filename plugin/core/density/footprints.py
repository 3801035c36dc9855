"""Which cells of a 64×64 grid each object touches, so that regions are searched without reading a mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..images.boxes import Region

GRID = 64
"""One row of the grid is the bits of one uint64."""

SLACK = 1e-4
"""In cells: an edge that lies on a line of the grid may miss it by a rounding error."""

_BITS_BELOW = np.array([2**column - 1 for column in range(GRID + 1)], np.uint64)


def _cells(rectangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the first row, the row after the last, and the columns as bits, of each rectangle."""
    edges = rectangles.T * GRID
    starts = np.minimum(edges[:2] + SLACK, GRID - 1).astype(np.uint8)
    stops = np.maximum(np.ceil(edges[2:] - SLACK).astype(np.uint8), starts + 1)
    return starts[1], stops[1], _BITS_BELOW.take(stops[0]) ^ _BITS_BELOW.take(starts[0])


def snap(region: Region) -> Region:
    """Widen a region to whole cells of the grid."""
    starts, stops = np.floor(np.multiply(region[:2], GRID)), np.ceil(np.multiply(region[2:], GRID))
    return Region(*(np.concatenate([starts, stops]) / GRID).tolist())


@dataclass(frozen=True)
class Footprints:
    """Bands of cells, ordered by object. A box is one band, and a mask about two for each row that it spans.

    Attributes:
        objects: The object of each band.
        tops: Its first row.
        bottoms: The row after its last.
        columns: The columns that it covers, as bits.
    """

    objects: np.ndarray
    tops: np.ndarray
    bottoms: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, rectangles: np.ndarray, counts: np.ndarray) -> Footprints:
        """Index objects that each have `counts` of the rectangles, in order."""
        objects = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        tops, bottoms, columns = _cells(rectangles)
        differs = (objects[1:] != objects[:-1]) | (tops[1:] != tops[:-1]) | (bottoms[1:] != bottoms[:-1])
        starts = np.flatnonzero(np.append(True, differs))
        return cls(objects[starts], tops[starts], bottoms[starts], np.bitwise_or.reduceat(columns, starts))

    @classmethod
    def join(cls, parts: Sequence[Footprints]) -> Footprints:
        """Put batches together, numbering their objects on from one to the next."""
        firsts = np.cumsum([0, *(part.objects[-1] + 1 for part in parts[:-1])], dtype=np.int32)
        renumbered = [
            (part.objects + first, part.tops, part.bottoms, part.columns)
            for part, first in zip(parts, firsts, strict=True)
        ]
        return cls(*map(np.concatenate, zip(*renumbered, strict=True)))

    def touching(self, region: Region) -> np.ndarray:
        """Tell for each object whether it covers part of a region. This is exact for one from `snap`."""
        top, bottom, columns = _cells(np.array([region]))
        hits = (self.tops < bottom) & (self.bottoms > top) & (self.columns & columns != 0)
        return np.bincount(self.objects, hits) > 0

    def beside(self, chosen: np.ndarray, images: np.ndarray) -> np.ndarray:
        """Tell for each object that is not chosen whether it shares or borders a cell with one that is.

        Args:
            chosen: A boolean for each object.
            images: The number of each object's image. Only objects of one image can be neighbours.
        """
        is_chosen, image = chosen[self.objects], images[self.objects]
        ours = np.flatnonzero(is_chosen)
        theirs = np.flatnonzero(~is_chosen & np.isin(image, image[ours]))
        our_tops, our_bottoms, columns = self.tops[ours], self.bottoms[ours], self.columns[ours]
        their_tops, their_bottoms = self.tops[theirs], self.bottoms[theirs]
        widened = columns | columns << 1 | columns >> 1
        found = np.zeros(len(images), bool)
        for row in range(GRID):
            near = (our_tops <= row + 1) & (our_bottoms >= row)
            reach = np.zeros(images.max() + 1, np.uint64)
            np.bitwise_or.at(reach, image[ours[near]], widened[near])
            here = theirs[(their_tops <= row) & (their_bottoms > row)]
            found[self.objects[here[self.columns[here] & reach[image[here]] != 0]]] = True
        return found
