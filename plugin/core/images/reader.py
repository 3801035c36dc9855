"""Streams a dataset's images through a function, on threads or on a cluster."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..cluster import has_cluster, map_batches
from ..progress import Report, silent
from .boxes import Box, Region, clip_box
from .chunks import map_in_chunks
from .files import FileFacts, UnreadableImage, read_head
from .formats import explain, open_image
from .notes import Tally
from .orientation import turn_upright
from .scale import IntensityScale, is_widened, to_levels
from .survey import survey_range

Result = TypeVar("Result")

_STAGE = "Reading images"
_SOURCES_A_TASK = 128


class Source(NamedTuple):
    """An image file, or a box in one."""

    path: str
    box: Box | None = None


class Picture(NamedTuple):
    """A decoded image or crop.

    Attributes:
        position: Its place among the sources.
        pixels: Upright, on black, uint8 of shape (height, width, 1 or 3). Crops of one file share memory.
        full_size: Its height and width in the file. `pixels` may be smaller, down to the `min_size` asked.
        file: What the file's header says.
    """

    position: int
    pixels: np.ndarray
    full_size: tuple[int, int]
    file: FileFacts


@dataclass
class _Chunk(Generic[Result]):
    """What one thread made of some consecutive sources, and those that it had no time for."""

    rest: range
    results: list[Result] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    needs_scale: str | None = None

    @property
    def nbytes(self) -> int:
        return len(self.results) * _array_bytes(self.results[-1]) if self.results else 0


class _Part(NamedTuple):
    """All that a worker needs to read some consecutive sources."""

    start: int
    sources: Sequence[Source]
    scale: IntensityScale | None


class _NeedsScale(Exception):
    """The scale does not cover a type of deep image yet. The argument names the type."""


class ImageReader:
    """Decodes sources in order. Consecutive ones with the same path decode their file once.

    Attributes:
        skipped: After `map`, the position of each unreadable source, and why.
        scale: The scale given, completed for any type of deep image that it lacked. None if none was needed.
    """

    def __init__(self, sources: Sequence[Source], scale: IntensityScale | None = None) -> None:
        self.sources = sources
        self.scale = scale
        self.skipped: dict[int, str] = {}
        self._tally = Tally()

    @property
    def kept(self) -> np.ndarray:
        """After `map`, the position of the source behind each result."""
        return np.delete(np.arange(len(self.sources)), list(self.skipped))

    @property
    def notes(self) -> list[str]:
        """After `map`, what a user should know about how the files were read."""
        return self._tally.notes()

    def map(
        self,
        measure: Callable[[Picture], Result],
        *,
        min_size: tuple[int, int] | None = None,
        report: Report = silent,
    ) -> Iterator[Result]:
        """Yield `measure(picture)` for each readable source, in order.

        Args:
            measure: Runs on several threads, and must not write to the pixels. What it raises ends the work.
                On a cluster it runs in other processes, so only what it returns counts.
            min_size: A height and width. If given, a picture may be decoded smaller, but not below this by
                more than the pixel that a crop's edges round off.
            report: Hears the progress, on the calling thread.
        """
        self.skipped, self._tally = {}, Tally()
        report(_STAGE, 0)
        positions = range(len(self.sources))
        if has_cluster():
            chunks = self._read_on_cluster(partial(_read_part, measure, min_size), positions)
        else:
            chunks = map_in_chunks(partial(self._read_chunk, measure, min_size), positions, self._end_of_file)
        for chunk in chunks:
            self.skipped.update(chunk.skipped)
            self._tally.add(chunk.tally)
            yield from chunk.results
            report(_STAGE, chunk.rest.start / len(self.sources))
            if chunk.needs_scale:
                self._complete_scale(chunk.needs_scale, report)

    def _read_on_cluster(
        self, read: Callable[[_Part], _Chunk[Result]], positions: range
    ) -> Iterator[_Chunk[Result]]:
        def cut() -> Iterator[_Part]:
            start = positions.start
            while start < positions.stop:
                stop = self._end_of_file(min(start + _SOURCES_A_TASK, positions.stop) - 1)
                yield _Part(start, self.sources[start:stop], self.scale)
                start = stop

        for chunk in map_batches(read, cut()):
            yield chunk
            if chunk.rest:  # It stopped for want of a scale, which has been found by now.
                yield from self._read_on_cluster(read, chunk.rest)

    def _end_of_file(self, position: int) -> int:
        """Find the next position that has another path."""
        sources, path = self.sources, self.sources[position].path
        while position < len(sources) and sources[position].path == path:
            position += 1
        return position

    def _complete_scale(self, deep_type: str, report: Report) -> None:
        ranges = self.scale.ranges if self.scale else {}
        if deep_type not in ranges:
            paths = (source.path for source in self.sources)
            found = survey_range(paths, deep_type, report)
            self.scale = IntensityScale({**ranges, deep_type: found})

    def _read_chunk(
        self,
        measure: Callable[[Picture], Result],
        min_size: tuple[int, int] | None,
        positions: range,
        deadline: float,
    ) -> _Chunk[Result]:
        chunk: _Chunk[Result] = _Chunk(positions)
        start = positions.start
        while start < positions.stop:
            stop = self._end_of_file(start)
            try:
                pictures = self._read_file(range(start, stop), min_size, chunk)
            except _NeedsScale as need:
                # The survey is left to the calling thread, where it can report and be cancelled.
                chunk.needs_scale = need.args[0]
                break
            chunk.results += map(measure, pictures)
            start = stop
            if time.perf_counter() > deadline:
                break
        chunk.rest = range(start, positions.stop)
        return chunk

    def _read_file(self, positions: range, min_size: tuple[int, int] | None, chunk: _Chunk) -> list[Picture]:
        """Cut the pictures of sources that share a file, and note in `chunk` those that fail."""
        regions: dict[int, Region | None] = {}
        for position in positions:
            box = self.sources[position].box
            try:
                regions[position] = None if box is None else clip_box(box)
            except UnreadableImage as error:
                chunk.skipped[position] = str(error)
        if not regions:
            return []
        try:
            path = self.sources[positions.start].path
            pixels, facts = self._decode(path, regions.values(), min_size, chunk.tally)
        except _NeedsScale:
            raise
        except Exception as error:  # On a damaged file, decoders raise all sorts.
            chunk.skipped.update(dict.fromkeys(regions, explain(error)))
            return []

        return [
            Picture(position, pixels, (facts.height, facts.width), facts)
            if region is None
            else Picture(
                position,
                pixels[region.slices(*pixels.shape[:2])],
                region.size(facts.height, facts.width),
                facts,
            )
            for position, region in regions.items()
        ]

    def _decode(
        self, path: str, regions: Iterable[Region | None], min_size: tuple[int, int] | None, tally: Tally
    ) -> tuple[np.ndarray, FileFacts]:
        image = open_image(read_head(path))
        raster = image.decode(_reduction(image.facts, regions, min_size) if min_size else 1)
        if image.deep_type is None:
            value_range = None
        elif is_widened(raster.values):
            value_range = (0.0, 65535.0)
        elif self.scale and image.deep_type in self.scale.ranges:
            value_range = self.scale.ranges[image.deep_type]
            tally.count_misfit(raster.values, value_range)
        else:
            raise _NeedsScale(image.deep_type)
        tally.count_file(image.facts)
        return turn_upright(to_levels(raster, value_range), image.orientation), image.facts


def _read_part(
    measure: Callable[[Picture], Result], min_size: tuple[int, int] | None, part: _Part
) -> _Chunk[Result]:
    def measure_in_place(picture: Picture) -> Result:
        return measure(picture._replace(position=part.start + picture.position))

    reader = ImageReader(part.sources, part.scale)
    chunk = reader._read_chunk(measure_in_place, min_size, range(len(part.sources)), math.inf)
    chunk.skipped = {part.start + position: reason for position, reason in chunk.skipped.items()}
    chunk.rest = range(part.start + chunk.rest.start, part.start + chunk.rest.stop)
    return chunk


def _array_bytes(result: object) -> int:
    return sum(map(_array_bytes, result)) if isinstance(result, tuple) else getattr(result, "nbytes", 0)


def _reduction(facts: FileFacts, regions: Iterable[Region | None], min_size: tuple[int, int]) -> int:
    """Choose the largest of 1, 2, 4 and 8 by which every region can shrink and keep `min_size`."""
    reduction = 8
    for region in regions:
        height, width = region.size(facts.height, facts.width) if region else (facts.height, facts.width)
        while reduction > 1 and (height < reduction * min_size[0] or width < reduction * min_size[1]):
            reduction //= 2
    return reduction
