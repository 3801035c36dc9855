"""Work spread over the cores that this process may use."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Generic, TypeVar

import cv2
import joblib
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_A_THREAD = 2


@cache
def core_count() -> int:
    """Count the usable cores, within a container's CPU limit."""
    return joblib.cpu_count()


class Pipeline(Generic[Task, Result]):
    """Tasks under way. Results come back in order, and work runs only a little ahead, to bound memory."""

    def __init__(self, submit: Callable[[Task], Future[Result]], threads: int) -> None:
        self._submit, self._ahead = submit, TASKS_A_THREAD * threads
        self._pending: deque[Future[Result]] = deque()

    def push(self, task: Task) -> list[Result]:
        """Start a task. If that makes too many, wait for the oldest and give its result."""
        self._pending.append(self._submit(task))
        return [self._pending.popleft().result()] if len(self._pending) > self._ahead else []

    def drain(self) -> Iterator[Result]:
        """Yield the results that are still to come."""
        while self._pending:
            yield self._pending.popleft().result()

    def map(self, tasks: Iterable[Task]) -> Iterator[Result]:
        for task in tasks:
            yield from self.push(task)
        yield from self.drain()


@contextmanager
def on_threads(function: Callable[[Task], Result], threads: int) -> Iterator[Pipeline[Task, Result]]:
    """Lend a pipeline that calls `function` on threads of its own."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="eigenlens")
    try:
        yield Pipeline(lambda task: pool.submit(function, task), threads)
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_threads(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Yield `function(task)` in order, from a thread for each core."""
    with on_threads(function, core_count()) as pipeline:
        yield from pipeline.map(tasks)


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Keep BLAS and OpenCV from starting threads, which would compete with ours and spin while they wait."""
    with _library_threads().at_most(1):
        yield


def within_cpu_limit() -> AbstractContextManager[None]:
    """Keep BLAS and OpenCV to `core_count`. On its own, BLAS counts the host's cores."""
    return _library_threads().at_most(core_count())


class _LibraryThreads:
    """Settings of the whole process, which analyses that overlap in the App limit in any order."""

    def __init__(self) -> None:
        blas = ThreadpoolController().select(user_api="blas").lib_controllers
        self._getters = [cv2.getNumThreads, *(library.get_num_threads for library in blas)]
        self._setters = [cv2.setNumThreads, *(library.set_num_threads for library in blas)]
        self._usual: list[int] = []
        self._limits: list[int] = []
        self._lock = threading.RLock()

    @contextmanager
    def at_most(self, count: int) -> Iterator[None]:
        with self._lock:
            if not self._limits:
                self._usual = [get() for get in self._getters]
            self._limits.append(count)
            self._apply()
        try:
            yield
        finally:
            with self._lock:
                self._limits.remove(count)
                self._apply()

    def _apply(self) -> None:
        for set_threads, usual in zip(self._setters, self._usual, strict=True):
            set_threads(min([usual, *self._limits]))


@cache
def _library_threads() -> _LibraryThreads:
    import scipy.linalg  # noqa: F401 - loads SciPy's own BLAS, so that it is found too

    return _LibraryThreads()
