"""From some consecutive sources to what is measured of them. It runs on any thread, or on a worker."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ..runtime.cache import Cache, Kind, cache_key
from .boxes import Region, clip_box
from .decoding import Decoding, NeedsScale, Picture, Size, Source
from .files import UnreadableImage
from .formats import explain
from .notes import Remark, Tally
from .scale import IntensityScale

# Where large files follow tiny ones, these keep reports frequent and memory small.
MOST_SECONDS = 0.5
MOST_BYTES = 16 << 20


class Encoder(NamedTuple):
    """A costly step after `measure`, such as a network. What it gives is cached.

    Attributes:
        name: Changes whenever the same pixels come to give other bytes, through `measure` or through this.
        encode: Takes the results of `measure` for some pictures, and gives bytes for each. Those must not
            depend on the other pictures.
        kind: The part of the cache that keeps them.
    """

    name: str
    encode: Callable[[list[Any]], list[bytes]]
    kind: Kind = "features"


class Task(NamedTuple):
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
class Chunk:
    """What came of a task, and the `rest` of its span, for which time, memory or a scale was lacking."""

    rest: range
    results: list[Any] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    needs_scale: str | None = None


def read_chunk(
    measure: Callable[[Picture], Any], encoder: Encoder | None, min_size: Size | None, task: Task
) -> Chunk:
    """Measure a task's sources, file by file."""
    chunk, deadline = Chunk(task.span), time.perf_counter() + MOST_SECONDS
    done = held_bytes = 0
    with Cache("pixels") as pixel_cache, Cache("features") as feature_cache:
        caches = {"pixels": pixel_cache, "features": feature_cache}
        encodings = _Encodings(encoder, caches[encoder.kind]) if encoder else None
        for _, members in groupby(zip(task.positions, task.sources, strict=True), lambda pair: pair[1].path):
            sources = dict(members)
            try:
                pictures = _read_file(sources, min_size, task.scale, chunk, pixel_cache, encodings)
            except NeedsScale as need:
                # Finding the range is left to the calling thread, where it can report and be cancelled.
                chunk.needs_scale = need.args[0]
                break
            chunk.results += map(measure, pictures)
            done += len(sources)
            if pictures:
                held_bytes += len(pictures) * _array_bytes(chunk.results[-1])
            if held_bytes > MOST_BYTES or time.perf_counter() > deadline:
                break
        if encodings:
            chunk.results = encodings.complete(chunk.results)
    chunk.rest = task.span[done:]
    return chunk


class _Encodings:
    """An encoder's results for one chunk, in order: those that were cached, and gaps for the others.

    A cached value starts with a byte for the remarks on its file, so that a run's notes are the same too.
    """

    def __init__(self, encoder: Encoder, cache: Cache) -> None:
        self._encoder, self._cache = encoder, cache
        self._results: list[bytes] = []
        self._gaps: list[tuple[int, bytes, Remark]] = []

    def keys(self, decoding: Decoding, regions: Sequence[Region | None]) -> list[bytes]:
        file_key = decoding.key()
        return [cache_key(self._encoder.name, file_key, region) for region in regions]

    def recall(self, keys: list[bytes]) -> Remark | None:
        """Take all of a file's results from the cache and give its remarks, or else take none."""
        values = [value for key in keys if (value := self._cache.get(key))]
        if len(values) < len(keys):
            return None
        self._results += [value[1:] for value in values]
        return Remark(values[0][0])

    def leave_gaps(self, keys: list[bytes], remarks: Remark) -> None:
        for key in keys:
            self._gaps.append((len(self._results), key, remarks))
            self._results.append(b"")

    def complete(self, measured: list[Any]) -> list[bytes]:
        """Fill the gaps from what was measured for them."""
        encoded = self._encoder.encode(measured) if measured else []
        for (index, key, remarks), result in zip(self._gaps, encoded, strict=True):
            self._results[index] = result
            self._cache.put(key, bytes([remarks.value]) + result)
        return self._results


def _read_file(
    sources: dict[int, Source],
    min_size: Size | None,
    scale: IntensityScale | None,
    chunk: Chunk,
    pixel_cache: Cache,
    encodings: _Encodings | None,
) -> list[Picture]:
    """Cut the pictures that are to be measured from one file, and note in `chunk` those that fail."""
    regions: dict[int, Region | None] = {}
    for position, (_, box) in sources.items():
        try:
            regions[position] = None if box is None else clip_box(box)
        except UnreadableImage as error:
            chunk.skipped[position] = str(error)
    if not regions:
        return []
    try:
        decoding = Decoding(sources, regions, min_size, scale)
        if encodings:
            keys = encodings.keys(decoding, list(regions.values()))
            if (recalled := encodings.recall(keys)) is not None:
                chunk.tally.count(decoding.facts, recalled)
                return []
        pictures, remarks = decoding.pictures(pixel_cache)
    except NeedsScale:
        raise
    except Exception as error:  # On a damaged file, decoders raise all sorts.
        chunk.skipped.update(dict.fromkeys(regions, explain(error)))
        return []
    chunk.tally.count(decoding.facts, remarks)
    if encodings:
        encodings.leave_gaps(keys, remarks)
    return pictures


def _array_bytes(result: object) -> int:
    return sum(map(_array_bytes, result)) if isinstance(result, tuple) else getattr(result, "nbytes", 0)
