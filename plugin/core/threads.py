"""Work spread over the cores that this process may use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def core_count() -> int:
    """Count the usable cores, within a container's CPU limit."""
    return joblib.cpu_count()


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
