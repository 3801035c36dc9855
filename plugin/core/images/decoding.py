"""From some consecutive sources to what is measured of them. It runs on any thread, or on a worker."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from .boxes import Box, Region, clip_box
from .files import FileFacts, UnreadableImage, read_head
from .formats import explain, open_image
from .notes import Tally
from .orientation import turn_upright
from .scale import VERSION, IntensityScale, is_widened, to_levels

Result = TypeVar("Result")
Size = tuple[int, int]


class Source(NamedTuple):
    """An image file, or a box in one."""

    path: str
    box: Box | None = None


class Picture(NamedTuple):
    """A decoded image or crop.

    Attributes:
        position: Its place among the sources.
        pixels: Upright, opaque, uint8 of shape (height, width, 1 or 3). Crops of one file share memory.
        full_size: Its height and width in the file. `pixels` may be smaller, down to the `min_size` asked.
        file: What the file's header says.
        source: Where it is from.
    """

    position: int
    pixels: np.ndarray
    full_size: Size
    file: FileFacts
    source: Source

    def reduced(self, min_size: Size | None, exactly: bool = False) -> "Picture":
        """Give it as small as decoding it for `min_size` would have.

        JPEG's reduction averages areas too, so only the rounding differs. `exactly` decodes it again instead.
        """
        if min_size is None or self.file.format != "JPEG":
            return self
        pixels, wanted = self.pixels, self.full_size[0] / _reduction([self.full_size], min_size)
        while len(pixels) > 1.5 * wanted:
            if exactly:
                again = _read_file({self.position: self.source}, min_size, None, Chunk(range(0)))
                return next(iter(again), self)
            pixels = np.atleast_3d(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return self._replace(pixels=pixels)


class Part(NamedTuple):
    """Some consecutive sources of a pass.

    Attributes:
        span: Which of the pass's sources they are.
        sources: What to read.
        positions: The place of each among all the reader's sources.
        scale: As far as it is known.
    """

    span: range
    sources: Sequence[Source]
    positions: Sequence[int]
    scale: IntensityScale | None


@dataclass
class Chunk(Generic[Result]):
    """What came of a part, and the `rest` of its span, for which the time or a scale was lacking."""

    rest: range
    results: list[Result] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    needs_scale: str | None = None

    @property
    def nbytes(self) -> int:
        return len(self.results) * _array_bytes(self.results[-1]) if self.results else 0


class _NeedsScale(Exception):
    """The scale does not cover a type of deep image yet. The argument names the type."""


def read_part(
    measure: Callable[[Picture], Result], min_size: Size | None, part: Part, deadline: float = math.inf
) -> Chunk[Result]:
    """Measure a part's sources, file by file, until a deadline by `time.perf_counter`."""
    chunk: Chunk[Result] = Chunk(part.span)
    done = 0
    for _, members in groupby(zip(part.positions, part.sources, strict=True), lambda pair: pair[1].path):
        sources = dict(members)
        try:
            pictures = _read_file(sources, min_size, part.scale, chunk)
        except _NeedsScale as need:
            # Finding the range is left to the calling thread, where it can report and be cancelled.
            chunk.needs_scale = need.args[0]
            break
        chunk.results += map(measure, pictures)
        done += len(sources)
        if time.perf_counter() > deadline:
            break
    chunk.rest = part.span[done:]
    return chunk


def _read_file(
    sources: dict[int, Source], min_size: Size | None, scale: IntensityScale | None, chunk: Chunk
) -> list[Picture]:
    """Cut the pictures of sources that share a file, and note in `chunk` those that fail."""
    regions: dict[int, Region | None] = {}
    for position, (_, box) in sources.items():
        try:
            regions[position] = None if box is None else clip_box(box)
        except UnreadableImage as error:
            chunk.skipped[position] = str(error)
    if not regions:
        return []
    try:
        return _decode(sources, regions, min_size, scale, chunk.tally)
    except _NeedsScale:
        raise
    except Exception as error:  # On a damaged file, decoders raise all sorts.
        chunk.skipped.update(dict.fromkeys(regions, explain(error)))
        return []


def _decode(
    sources: dict[int, Source],
    regions: dict[int, Region | None],
    min_size: Size | None,
    scale: IntensityScale | None,
    tally: Tally,
) -> list[Picture]:
    version = scale.version if scale else VERSION
    image = open_image(read_head(next(iter(sources.values())).path), version)
    whole = (image.facts.height, image.facts.width)
    sizes = {position: region.size(*whole) if region else whole for position, region in regions.items()}
    raster = image.decode(_reduction(sizes.values(), min_size) if min_size else 1)
    if image.deep_type is None:
        value_range = None
    elif is_widened(raster.values):
        value_range = (0.0, 65535.0)
    elif scale and image.deep_type in scale.ranges:
        value_range = scale.ranges[image.deep_type]
        tally.count_misfit(raster.values, value_range)
    else:
        raise _NeedsScale(image.deep_type)
    tally.count_file(image.facts, raster)
    pixels = turn_upright(to_levels(raster, value_range, version), image.orientation)
    return [
        Picture(
            index,
            pixels[region.slices(*pixels.shape[:2])] if region else pixels,
            sizes[index],
            image.facts,
            sources[index],
        )
        for index, region in regions.items()
    ]


def _reduction(sizes: Iterable[Size], min_size: Size) -> int:
    """Choose the largest of 1, 2, 4 and 8 by which every size can shrink and keep `min_size`."""
    reduction = 8
    for height, width in sizes:
        while reduction > 1 and (height < reduction * min_size[0] or width < reduction * min_size[1]):
            reduction //= 2
    return reduction


def _array_bytes(result: object) -> int:
    return sum(map(_array_bytes, result)) if isinstance(result, tuple) else getattr(result, "nbytes", 0)
