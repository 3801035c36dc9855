"""One decoding of the images for all the analyses that are waiting for them.

Work that needs pixels is a generator, a `Reads`. It yields a `Request`, and goes on once that has been
served. `read_alone` drives one of them, and `read_together` several, which then share their passes.
"""

import math
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..errors import InputError
from ..runtime.progress import Report, silent
from .decoding import Picture, Size
from .reader import ImageReader

Result = TypeVar("Result")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Request:
    """What to take from some images, and where to put it.

    Attributes:
        reader: Has the sources. Afterwards, it knows which of them it had to skip.
        measure: As for `ImageReader.map`. It never gives None.
        keep: Takes the results in order, a batch at a time, on the calling thread.
        batch_size: The length of every batch but the last.
        min_size: As for `ImageReader.map`.
        only: Likewise. A shared pass goes in the order of the sources, whatever the order here.
        exactly: Whether even the rounding of the pixels must be as in a pass of its own.
    """

    reader: ImageReader
    measure: Callable[[Picture], Any]
    keep: Callable[[list[Any]], None]
    batch_size: int
    min_size: Size | None = None
    only: np.ndarray | None = None
    exactly: bool = False

    def can_join(self, lead: "Request") -> bool:
        """Tell whether another request's pass shows this one all that it needs, as it needs it."""
        ours, theirs = self.reader, lead.reader
        return self is lead or (
            lead.only is None and (ours.scale, ours.sources) == (theirs.scale, theirs.sources)
        )


Reads = Generator[Request, None, Result]


def read_alone(work: Reads[Result], report: Report = silent) -> Result:
    """Serve each request of some work, and give what it returns."""
    with closing(work):
        try:
            while True:
                _serve([next(work)], report)
        except StopIteration as finished:
            return finished.value


def read_together(
    works: Mapping[Key, Reads[Result]], report: Report = silent
) -> Iterator[tuple[Key, Result | InputError]]:
    """Yield what each work returns as it ends. One that refuses gives its error, and stops no other."""
    with ExitStack() as stack:
        ready = [key for key, work in works.items() if stack.enter_context(closing(work))]
        waiting: dict[Key, Request] = {}
        while ready:
            for key in ready:
                try:
                    waiting[key] = next(works[key])
                except StopIteration as finished:
                    yield key, finished.value
                except InputError as refusal:
                    yield key, refusal
            lead = min(waiting.values(), key=lambda request: request.only is not None, default=None)
            ready = [key for key in works if lead and key in waiting and waiting[key].can_join(lead)]
            if ready:
                _serve([waiting.pop(key) for key in ready], report)


def _serve(requests: Sequence[Request], report: Report) -> None:
    """Make one pass for some requests, decoding as finely as the most demanding of them needs."""
    requests = sorted(requests, key=lambda request: -max(request.min_size or [math.inf]))
    first, *others = requests
    rows: Iterator[tuple[Any, ...]]
    if others:
        takers = [_Taker.of(request) for request in requests]
        rows = first.reader.map(partial(_measure_all, takers), min_size=takers[0].min_size, report=report)
    else:
        rows = zip(first.reader.map(first.measure, min_size=first.min_size, only=first.only, report=report))

    batches: list[list[Any]] = [[] for _ in requests]
    for row in rows:
        for index, result in enumerate(row):
            if result is not None:
                batches[index].append(result)
                if len(batches[index]) == requests[index].batch_size:
                    requests[index].keep(batches[index])
                    batches[index] = []
    for request, batch in zip(requests, batches, strict=True):
        request.reader.adopt(first.reader)
        if batch:
            request.keep(batch)


class _Taker(NamedTuple):
    """What a thread or a worker needs of a request. Sizes are square, so that each covers the next."""

    measure: Callable[[Picture], Any]
    min_size: Size | None
    exactly: bool
    wanted: np.ndarray | None

    @classmethod
    def of(cls, request: Request) -> "_Taker":
        size, only, count = request.min_size, request.only, len(request.reader.sources)
        wanted = None if only is None else np.isin(np.arange(count), only)
        return cls(request.measure, size and (max(size), max(size)), request.exactly, wanted)


def _measure_all(takers: Sequence[_Taker], decoded: Picture) -> tuple[Any, ...]:
    results, picture = [], decoded
    for measure, min_size, exactly, wanted in takers:
        picture = (decoded if exactly else picture).reduced(min_size, exactly)
        results.append(measure(picture) if wanted is None or wanted[picture.position] else None)
    return tuple(results)
