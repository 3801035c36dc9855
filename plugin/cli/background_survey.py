"""What the process of `background.py` does: the survey, with its progress in the database for the panel."""

import io
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import fiftyone as fo
from pymongo.errors import ConnectionFailure

from ..core.errors import InputError
from ..core.runtime.cluster import configured_scheduler, on_cluster
from ..core.runtime.progress import Report
from ..runs.catalog import ANALYSES
from ..runs.declaration import reporting
from ..runs.saved import list_runs
from ..setup.mongod import ensure_mongod
from ..store.locking import lease
from ..store.origins import dataset_id
from ..store.surveys import STARTING, Status, SurveyStore
from ..workflows.check import current_findings
from ..workflows.survey import plan_survey, take_step
from .background import STOP_SECONDS

STATUS_SECONDS = 0.5
NICENESS = 5  # So that the App answers first, while a busy machine still leaves time to train.


class _Stopped(Exception):
    """Raised inside the work, at its next report."""


def survey_until_stopped(say: Callable[[str], None]) -> None:
    """Wait for a dataset's name, and survey it. A second process for the same dataset waits for the first."""
    ANALYSES["compute_eigenimages"].load()  # While there is nothing else to do.
    # Unbuffered, as Python cannot shut down while a thread waits on a buffered stream.
    parent = io.FileIO(sys.stdin.fileno(), closefd=False)
    if not (line := parent.readline()):
        return
    ensure_mongod()
    dataset = fo.load_dataset(json.loads(line))
    stopped = threading.Event()

    def stop_with_parent() -> None:
        parent.read()
        stopped.set()
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with (
        suppress(_Stopped),
        lease(f"survey of {dataset_id(dataset)}"),
        _Publisher(dataset, stopped) as publisher,
    ):
        with on_cluster(configured_scheduler()), reporting(None) as bar:
            _survey(dataset, publisher, bar, say)
        say(f"The analyses are done. {current_findings(dataset)}")


def _survey(dataset: fo.Dataset, publisher: _Publisher, bar: Report, say: Callable[[str], None]) -> None:
    title = STARTING

    def report(stage: str, done: float) -> None:
        bar(stage, done)
        publisher.report(f"{title}: {stage[0].lower()}{stage[1:]}", done)

    steps, said = plan_survey(dataset, report), set[str]()
    for index, step in enumerate(steps):
        dataset.reload()  # The user may have computed or deleted runs meanwhile.
        stored, store = list_runs(dataset), SurveyStore(dataset)
        publisher.expect(
            [each.analysis for each in steps[index:] if not (each.key in stored or store.knows_run(each.key))]
        )
        title = f"Analysis {index + 1} of {len(steps)}, {ANALYSES[step.analysis].result or step.key}"
        report("Starting", 0.0)
        for message in take_step(dataset, step, report):
            if message not in said:  # Such as the name of a file that no analysis can read.
                said.add(message)
                say(message)


class _Publisher:
    """Keeps the stored status fresh from a thread of its own, and holds the work up while it is paused."""

    def __init__(self, dataset: fo.Dataset, stopped: threading.Event) -> None:
        self._store, self._stopped = SurveyStore(dataset), stopped
        self._status, self._is_paused = Status(STARTING), False
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._publish, daemon=True)

    def __enter__(self) -> _Publisher:
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._ended.set()
        self._thread.join()
        self._store.set_status(Status(str(error) if isinstance(error, InputError) else "", is_running=False))

    def expect(self, analyses: list[str]) -> None:
        self._status = replace(self._status, pending=analyses)

    def report(self, text: str, done: float) -> None:
        self._status = replace(self._status, text=text, done=float(done))
        while self._is_paused and not self._stopped.is_set():
            self._stopped.wait(STATUS_SECONDS)
        if self._stopped.is_set():
            raise _Stopped

    def _publish(self) -> None:
        while not self._ended.wait(STATUS_SECONDS):
            with suppress(ConnectionFailure):  # The work meets that too, and reports it.
                self._store.set_status(self._status)
                self._is_paused = self._store.is_paused()
