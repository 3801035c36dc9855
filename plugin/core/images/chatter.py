"""Keeps the decoders' log messages off the terminal. A file that fails gets a reason instead."""

import logging
import threading


class _Quiet(threading.local):
    """A context, and a log filter that drops only what the same thread logs inside it."""

    active = False

    def __enter__(self) -> None:
        self.active = True

    def __exit__(self, *_: object) -> None:
        self.active = False

    def filter(self, record: logging.LogRecord) -> bool:
        return not self.active


quietly = _Quiet()
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addFilter(quietly)
