"""Spreads work over threads in chunks, paced by how long it turns out to take."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Protocol, TypeVar

from ..runtime.threads import map_in_threads

_CHUNK_SECONDS = 0.05  # Long enough to hide the cost of handing it to a thread.
_TIMEOUT_SECONDS = 0.5  # Keeps reports frequent and memory small when large files follow tiny ones.
_MAX_LENGTH = 1024
_MAX_BYTES = 8 << 20
_QUICK_SECONDS = 40e-6  # Items quicker than this never gain from threads,
_SLOW_SECONDS = 2e-3  # and those slower than this always do.
_CONTENTION = 3  # How much slower quick items seem while they are not taking turns.
_TRIAL_SECONDS = 0.15
_STEADY_SECONDS = 5.0


class Chunk(Protocol):
    """The outcome of working on some consecutive items."""

    rest: range
    """The items at the end that are still to do."""

    @property
    def nbytes(self) -> int:
        """About how much memory it holds."""


Outcome = TypeVar("Outcome", bound=Chunk)


class _Turns:
    """Finds out whether chunks should take turns: passing the GIL around can cost more than threads gain."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._begin(taken=False, seconds=_TRIAL_SECONDS)

    def learn(self, done: int, seconds_each: float, alone: bool) -> None:
        """Hear of a finished chunk. Where the answer is not plain, the other way is tried now and then."""
        self._done += done
        is_quick = seconds_each < _QUICK_SECONDS * (1 if alone else _CONTENTION)
        if is_quick or seconds_each > _SLOW_SECONDS:
            self._begin(is_quick, _TRIAL_SECONDS)
        elif (elapsed := time.perf_counter() - self._since) > self._seconds:
            rate, rival = self._done / elapsed, self._rival
            if rival is None:
                self._begin(not self.taken, _TRIAL_SECONDS, rival=rate)
            else:
                self._begin(self.taken if rate > rival else not self.taken, _STEADY_SECONDS)

    def _begin(self, taken: bool, seconds: float, rival: float | None = None) -> None:
        self.taken, self._seconds, self._rival = taken, seconds, rival
        self._since, self._done = time.perf_counter(), 0


def cut_into_spans(
    items: range, length: Callable[[], int], end_of_group: Callable[[int], int]
) -> Iterator[range]:
    """Cut items into spans of `length()`, or longer where that would split a group."""
    start = items.start
    while start < items.stop:
        stop = end_of_group(min(start + length(), items.stop) - 1)
        yield range(start, stop)
        start = stop


def map_in_chunks(
    work: Callable[[range, float], Outcome], items: range, end_of_group: Callable[[int], int]
) -> Iterator[Outcome]:
    """Yield the outcomes of `work` in order, until it has covered all the items.

    Args:
        work: Takes items and a deadline by `time.perf_counter`. What it leaves undone, it is given again
            once its outcome has been yielded.
        items: Their positions.
        end_of_group: Gives the position after the group that an item is in. No chunk splits a group.
    """
    length, turns = 1, _Turns()

    def paced(part: range) -> Outcome:
        nonlocal length
        alone = turns.taken
        with turns.lock if alone else nullcontext():
            started = time.perf_counter()
            outcome = work(part, started + _TIMEOUT_SECONDS)
            seconds = time.perf_counter() - started
        if done := outcome.rest.start - part.start:
            seconds_each = max(seconds / done, _CHUNK_SECONDS / _MAX_LENGTH)
            length = max(
                1, min(int(_CHUNK_SECONDS / seconds_each), done * _MAX_BYTES // (outcome.nbytes + 1))
            )
            turns.learn(done, seconds / done, alone)
        return outcome

    for outcome in map_in_threads(paced, cut_into_spans(items, lambda: length, end_of_group)):
        yield outcome
        if outcome.rest:
            yield from map_in_chunks(work, outcome.rest, end_of_group)
