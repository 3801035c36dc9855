"""Work on processes of this machine, for what Python's lock keeps threads from sharing."""

import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from joblib.externals.loky import ProcessPoolExecutor

from .portable import Installed, call, loads
from .threads import Mapper, core_count, map_ahead

MOST_PROCESSES = 8  # Each takes 80 MB, and more would wait for the one that takes their results.
IDLE_SECONDS = 30  # After this a worker ends, also if its parent was killed.


def can_use_processes() -> bool:
    """Tell whether there are cores for them, and a package for them to import. A bare plugin has none."""
    return core_count() > 1 and find_spec("eigenlens") is not None


@contextmanager
def on_processes[Task, Result](function: Callable[[Task], Result]) -> Iterator[Mapper[Task, Result]]:
    """Lend a function that maps `function`, which must be picklable, over tasks on new processes."""
    count, pickled = min(core_count(), MOST_PROCESSES), pickle.dumps(function)
    # Unlike the standard library's, these workers do not run the user's script again.
    pool = ProcessPoolExecutor(
        count,
        timeout=IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )

    def submit(task: Task) -> Callable[[], Result]:
        future = pool.submit(Installed(call), pickled, pickle.dumps(task))
        return lambda: loads(future.result())

    try:
        yield partial(map_ahead, submit, threads=count)
    finally:
        pool.shutdown(kill_workers=True)
