"""Streams a dataset's images through a function, on threads or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import islice
from typing import Any, Literal

import numpy as np

from ..runtime.cluster import has_cluster, on_workers
from ..runtime.processes import can_use_processes, on_processes
from ..runtime.progress import Report, silent
from ..runtime.threads import Mapper, core_count, single_threaded_libraries
from .chunks import Chunk, Encoder, Task, read_chunk
from .decoding import Picture, Size, Source
from .files import read_head
from .formats import open_image
from .intensity_range import find_range
from .notes import Tally
from .scale import IntensityScale

Work = Literal["light", "portable", "heavy"]
"""Portable work is light, and can be pickled. Heavy work takes long even on a tiny image, outside Python."""

TINY_PIXELS = 64 * 64
"""Up to here, passing Python's lock between threads costs more than decoding on a second core gains."""

WORTH_PROCESSES = 20_000
"""So many tiny images repay the third of a second that processes take to start."""

_STAGE = "Reading images"
_PROBED_FILES = 5
_PIXELS_A_TASK = 1 << 23  # Enough work to hide the cost of handing it to a thread.
_MOST_SOURCES_A_TASK = 512
_HEAVY_SOURCES_A_TASK = 64  # A few passes of a network.


def in_batches[Result](results: Iterable[Result], size: int) -> Iterator[list[Result]]:
    """Gather results into lists of `size`. The last may be shorter."""
    remaining = iter(results)
    while batch := list(islice(remaining, size)):
        yield batch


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

    def map[Result](
        self,
        measure: Callable[[Picture], Result],
        *,
        min_size: Size | None = None,
        only: np.ndarray | None = None,
        work: Work = "light",
        report: Report = silent,
    ) -> Iterator[Result]:
        """Yield `measure(picture)` for each readable source, in order.

        Args:
            measure: Runs on several threads, and must not write to the pixels. What it raises ends the work.
                On a cluster it runs in other processes, so only what it returns counts.
            min_size: A height and width. If given, a picture may be decoded smaller, but not below this by
                more than the pixel that a crop's edges round off.
            only: The positions of the sources to read. What is known of the others is kept.
            work: What kind `measure` does, which decides where it runs.
            report: Hears the progress, on the calling thread.
        """
        return self._read(partial(read_chunk, measure, None, min_size), only, work, report)

    def encode(
        self, measure: Callable[[Picture], Any], encoder: Encoder, min_size: Size, report: Report = silent
    ) -> Iterator[bytes]:
        """Like `map`, but yield what an encoder makes of each result. Cached files are not decoded."""
        return self._read(partial(read_chunk, measure, encoder, min_size), None, "heavy", report)

    def _read(
        self, read: Callable[[Task], Chunk], only: np.ndarray | None, work: Work, report: Report
    ) -> Iterator[Any]:
        if only is None:
            self.skipped, self._tally = {}, Tally()
        positions = range(len(self.sources)) if only is None else only.tolist()
        sources = self.sources if only is None else [self.sources[position] for position in positions]
        report(_STAGE, 0)
        workers, length = _plan(read, sources, work)

        def tasks(whole: range, length: int) -> Iterator[Task]:
            start = whole.start
            while start < whole.stop:
                stop = min(start + length, whole.stop)
                while stop < whole.stop and sources[stop].path == sources[stop - 1].path:
                    stop += 1
                yield Task(range(start, stop), sources[start:stop], positions[start:stop], self.scale)
                start = stop

        with single_threaded_libraries(), workers as run:

            def results(whole: range, length: int) -> Iterator[Any]:
                for chunk in run(tasks(whole, length)):
                    self.skipped.update(chunk.skipped)
                    self._tally.add(chunk.tally)
                    yield from chunk.results
                    report(_STAGE, chunk.rest.start / len(sources))
                    if chunk.needs_scale:
                        self._complete_scale(chunk.needs_scale, report)
                    if chunk.rest:  # In tasks as long as this one turned out, so that all threads share it.
                        yield from results(chunk.rest, max(len(chunk.results), 1))

            yield from results(range(len(sources)), length)

    def _complete_scale(self, deep_type: str, report: Report) -> None:
        scale = self.scale or IntensityScale()
        if deep_type not in scale.ranges:
            paths = (source.path for source in self.sources)
            value_range = find_range(paths, deep_type, scale.version, report)
            self.scale = IntensityScale({**scale.ranges, deep_type: value_range}, scale.version)


def _plan(
    read: Callable[[Task], Chunk], sources: Sequence[Source], work: Work
) -> tuple[AbstractContextManager[Mapper[Task, Chunk]], int]:
    """Choose where tasks run and how many sources each has, from the size of a few images."""
    pixels = _usual_pixels(sources) if len(sources) > 2 * _PROBED_FILES else _PIXELS_A_TASK
    if work == "heavy":
        fitting = min(8 * _PIXELS_A_TASK // pixels, _HEAVY_SOURCES_A_TASK, len(sources) // (2 * core_count()))
        return on_workers(read, core_count()), max(fitting // 8, 1) * 8  # A network takes 8 at a time.
    if pixels > TINY_PIXELS:
        fitting = min(_PIXELS_A_TASK // pixels, _MOST_SOURCES_A_TASK)
        return on_workers(read, core_count()), max(min(fitting, len(sources) // (8 * core_count())), 1)
    if work == "portable" and len(sources) >= WORTH_PROCESSES and can_use_processes() and not has_cluster():
        return on_processes(read), _MOST_SOURCES_A_TASK
    return on_workers(read, threads=1), _MOST_SOURCES_A_TASK


def _usual_pixels(sources: Sequence[Source]) -> int:
    counts = []
    for position in np.linspace(0, len(sources) - 1, _PROBED_FILES).astype(int):
        with suppress(Exception):  # The file gets its reason when its turn comes to be read.
            facts = open_image(read_head(sources[position].path)).facts
            counts.append(facts.height * facts.width)
    return int(np.median(counts or [1]))
