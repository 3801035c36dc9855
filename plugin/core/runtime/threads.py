"""Work spread over the cores that this process may use."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import cv2
import joblib
from threadpoolctl import ThreadpoolController

type Mapper[Task, Result] = Callable[[Iterable[Task]], Iterator[Result]]

TASKS_A_THREAD = 2


@cache
def core_count() -> int:
    """Count the usable cores, within a container's CPU limit."""
    return joblib.cpu_count()


def map_ahead[Task, Result](
    submit: Callable[[Task], Callable[[], Result]], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Yield the results of tasks in order. Work runs only a little ahead, to bound memory.

    `submit` starts a task, and gives a function that waits for its result.
    """
    pending: deque[Callable[[], Result]] = deque()
    for task in tasks:
        pending.append(submit(task))
        if len(pending) > TASKS_A_THREAD * threads:
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()


@contextmanager
def on_threads[Task, Result](
    function: Callable[[Task], Result], threads: int
) -> Iterator[Mapper[Task, Result]]:
    """Lend a function that maps `function` over tasks, on threads of its own."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="eigenlens")
    try:
        yield lambda tasks: map_ahead(lambda task: pool.submit(function, task).result, tasks, threads)
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_threads[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None = None
) -> Iterator[Result]:
    """Yield `function(task)` in order, by default from a thread for each core."""
    with on_threads(function, threads or core_count()) as run:
        yield from run(tasks)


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
