"""Work spread over the cores that this process may use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import joblib
import numpy  # noqa: F401 - loads the BLAS that is to be limited
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def core_count() -> int:
    """Count the usable cores, within a container's CPU limit."""
    return joblib.cpu_count()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # Finding the libraries takes 20 ms each time.


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS from starting threads of its own, which would compete with ours and spin while they wait."""
    with _blas().limit(limits=1):
        yield


def map_in_threads(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Yield `function(task)` in order, working only a little ahead so that memory stays bounded."""
    pool = ThreadPoolExecutor(core_count(), thread_name_prefix="eigenlens")
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) > 2 * core_count():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
