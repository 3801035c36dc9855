"""Setting the process up for long work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .threads import within_cpu_limit

_LARGEST_REUSED_BYTES = 31 << 20


@contextmanager
def working() -> Iterator[None]:
    """Keep to the CPU limit, and keep memory management from taking a good part of the time."""
    # glibc hands a freed block back to the system unless it has seen one as large go before. Having every
    # batch's memory mapped anew takes a third of the time of training.
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)
    gc.freeze()  # Each sweep through FiftyOne's objects takes 0.2 s.
    try:
        with within_cpu_limit():
            yield
    finally:
        gc.unfreeze()
