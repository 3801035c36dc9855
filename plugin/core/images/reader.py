"""Streams a dataset's images through a function, on threads or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from ..runtime.cluster import has_cluster, map_batches
from ..runtime.progress import Report, silent
from ..runtime.threads import single_threaded_libraries
from .chunks import cut_into_spans, map_in_chunks
from .decoding import Chunk, Part, Picture, Size, Source, read_part
from .intensity_range import find_range
from .notes import Tally
from .scale import IntensityScale

Result = TypeVar("Result")

_STAGE = "Reading images"
_SOURCES_A_TASK = 128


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
        min_size: Size | None = None,
        only: np.ndarray | None = None,
        report: Report = silent,
    ) -> Iterator[Result]:
        """Yield `measure(picture)` for each readable source, in order.

        Args:
            measure: Runs on several threads, and must not write to the pixels. What it raises ends the work.
                On a cluster it runs in other processes, so only what it returns counts.
            min_size: A height and width. If given, a picture may be decoded smaller, but not below this by
                more than the pixel that a crop's edges round off.
            only: The positions of the sources to read. What is known of the others is kept.
            report: Hears the progress, on the calling thread.
        """
        if only is None:
            self.skipped, self._tally = {}, Tally()
        positions = range(len(self.sources)) if only is None else only.tolist()
        report(_STAGE, 0)
        with single_threaded_libraries():
            for chunk in self._chunks(partial(read_part, measure, min_size), positions):
                self.skipped.update(chunk.skipped)
                self._tally.add(chunk.tally)
                yield from chunk.results
                report(_STAGE, chunk.rest.start / len(positions))
                if chunk.needs_scale:
                    self._complete_scale(chunk.needs_scale, report)

    def adopt(self, other: "ImageReader") -> None:
        """Take over what another reader has learnt from a pass over the same sources."""
        self.scale, self.skipped, self._tally = other.scale, dict(other.skipped), other._tally

    def _chunks(
        self, read: Callable[..., Chunk[Result]], positions: Sequence[int]
    ) -> Iterator[Chunk[Result]]:
        sources = [self.sources[position] for position in positions]

        def part(span: range) -> Part:
            return Part(span, sources[span.start : span.stop], positions[span.start : span.stop], self.scale)

        def end_of_file(index: int) -> int:
            path = sources[index].path
            while index < len(sources) and sources[index].path == path:
                index += 1
            return index

        def on_cluster(whole: range) -> Iterator[Chunk[Result]]:
            spans = cut_into_spans(whole, lambda: _SOURCES_A_TASK, end_of_file)
            for chunk in map_batches(read, map(part, spans)):
                yield chunk
                if chunk.rest:  # It stopped for want of a scale, which has been found by now.
                    yield from on_cluster(chunk.rest)

        if has_cluster():
            return on_cluster(range(len(sources)))
        return map_in_chunks(
            lambda span, deadline: read(part(span), deadline), range(len(sources)), end_of_file
        )

    def _complete_scale(self, deep_type: str, report: Report) -> None:
        scale = self.scale or IntensityScale()
        if deep_type not in scale.ranges:
            paths = (source.path for source in self.sources)
            value_range = find_range(paths, deep_type, scale.version, report)
            self.scale = IntensityScale({**scale.ranges, deep_type: value_range}, scale.version)
