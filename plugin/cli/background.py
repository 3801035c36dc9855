"""Starting and stopping the process in which `open` and `demo` survey their dataset.

It is started first of all, so that it imports FiftyOne while this process does. It then gets the dataset's
name on its standard input, and stops when that closes, as it does however this process ends.
"""

import json
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from fiftyone import Dataset

COMMAND = "survey-in-background"
STOP_SECONDS = 5  # To save a checkpoint, or to finish saving a run. A kill after that loses no data.

# Ctrl+C reaches every process of the terminal. This one leaves it to its parent, also while it imports.
_PROGRAM = f"""
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from {__package__}.main import main
main()
"""


class SurveyProcess:
    """A process that lives no longer than its `with` block."""

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, COMMAND], stdin=subprocess.PIPE
        )
        self._is_at_work = False
        return self

    def survey(self, dataset: Dataset) -> None:
        """Set it to work, and return at once."""
        from ..store.surveys import SurveyStore

        SurveyStore(dataset).announce()
        assert self._process.stdin
        with suppress(BrokenPipeError):  # It has said why it ended, and the App is useful without it.
            self._process.stdin.write(f"{json.dumps(dataset.name)}\n".encode())
            self._process.stdin.flush()
        self._is_at_work = True

    def __exit__(self, *_: object) -> None:
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=STOP_SECONDS if self._is_at_work else 0)
        finally:
            self._process.kill()
            self._process.wait()
