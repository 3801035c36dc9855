"""What processes share about a dataset's survey: its progress, whether it is paused, and what it has made.

This is kept in FiftyOne's execution store, which goes when the dataset does, and stays out of its exports.
"""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

import fiftyone as fo
from fiftyone.operators.store import ExecutionStore

SILENCE_SECONDS = 30
"""A survey that has not been heard from for so long has died. Starting up takes a few of them."""

STARTING = "Starting the analyses"

_KNOWN = "known run "


@dataclass(frozen=True)
class Status:
    """Where a background survey is.

    Attributes:
        text: What it is doing, or why it has stopped.
        done: The share of the present stage that is done.
        pending: The analyses whose runs are still to come.
        is_running: False once it has ended.
        heard_at: When it said so, by `time.time`.
    """

    text: str
    done: float = 0.0
    pending: list[str] = field(default_factory=list)
    is_running: bool = True
    heard_at: float = field(default_factory=time.time)


class SurveyStore:
    """The record of one dataset."""

    def __init__(self, dataset: fo.Dataset) -> None:
        self._store = ExecutionStore.create("eigenlens_survey", dataset._doc.id)

    def status(self) -> Status | None:
        """Give the status of the latest survey, unless that is long over."""
        stored = self._store.get("status")
        if stored is None or (silence := time.time() - stored["heard_at"]) > 2 * SILENCE_SECONDS:
            return None
        if stored["is_running"] and silence > SILENCE_SECONDS:
            return Status(
                "The analyses have stopped unexpectedly. Open the dataset again to go on.", is_running=False
            )
        return Status(**stored)

    def announce(self) -> None:
        """Say that a survey is about to start, unless one is at work. Either way, it is not paused."""
        if not ((status := self.status()) and status.is_running):
            self.set_status(Status(STARTING))
        self.set_paused(False)

    def set_status(self, status: Status) -> None:
        self._store.set("status", asdict(status) | {"heard_at": time.time()})

    def is_paused(self) -> bool:
        return bool(self._store.get("paused"))

    def set_paused(self, is_paused: bool) -> None:
        self._store.set("paused", is_paused)

    def remember_runs(self, keys: Iterable[str]) -> None:
        """Note that some runs exist or have existed. One that is then missing was deleted."""
        for key in keys:
            self._store.set(_KNOWN + key, True)

    def knows_run(self, key: str) -> bool:
        return self._store.has(_KNOWN + key)
