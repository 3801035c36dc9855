"""Long work on a thread of its own, which reports its progress and can be cancelled."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any
from uuid import uuid4

import fiftyone.operators as foo

from ..plugin.core.runtime.progress import Report

POLL_SECONDS = 0.3

_running: dict[str, Job] = {}


class Cancelled(Exception):
    """Raised inside the work, at its next report."""


class Job:
    """One call of a function that takes a report."""

    def __init__(self, work: Callable[[Report], Any]) -> None:
        self.id = uuid4().hex
        self.cancelled = threading.Event()
        self._progress = ("Starting", 0.0)
        pool = ThreadPoolExecutor(1)
        self._future = pool.submit(work, self._report)
        pool.shutdown(wait=False)

    def watch(self) -> Iterator[tuple[str, float]]:
        """Yield the stage and its share until the work ends. It is cancelled when nobody watches any more."""
        _running[self.id] = self
        try:
            while not wait([self._future], POLL_SECONDS).done:
                yield self._progress
        finally:
            self.cancelled.set()
            del _running[self.id]

    def result(self) -> Any:
        """Return what the work returned, or raise what it raised."""
        return self._future.result()

    def _report(self, stage: str, done: float) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self._progress = (stage, done)


class Cancel(foo.Operator):
    """What the Cancel button of the progress card runs."""

    @property
    def config(self) -> foo.OperatorConfig:
        return foo.OperatorConfig(name="cancel", label="Eigenlens: cancel", unlisted=True)

    def execute(self, ctx: foo.ExecutionContext) -> None:
        if job := _running.get(ctx.params["job"]):
            job.cancelled.set()
