"""Sending per-batch work to a Dask cluster, when the caller has named one."""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from typing import Any

from ..errors import InputError, missing_extra
from .portable import Installed, call, loads
from .threads import Mapper, map_ahead, on_threads

WORKER_GRACE_SECONDS = 15  # Dask restarts a worker that was killed within a few seconds.

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(cluster: Any) -> Iterator[None]:
    """Have the analyses that are called within this block read and encode images on Dask workers.

    The workers need Eigenlens, and the media at the same paths. They need no database.

    Args:
        cluster: A `distributed.Client`, or the address of a scheduler. None keeps the work here.
    """
    with ExitStack() as stack:
        token = _client.set(stack.enter_context(_connect(cluster)) if isinstance(cluster, str) else cluster)
        stack.callback(_client.reset, token)
        yield


def has_cluster() -> bool:
    """Tell whether work goes to a cluster."""
    return _client.get() is not None


def configured_scheduler() -> str | None:
    """Give the address in DASK_SCHEDULER_ADDRESS or in Dask's configuration files."""
    if not find_spec("distributed"):
        return os.environ.get("DASK_SCHEDULER_ADDRESS") or None
    import dask.config

    return dask.config.get("scheduler-address", None) or None


def on_workers[Task, Result](
    function: Callable[[Task], Result], threads: int
) -> AbstractContextManager[Mapper[Task, Result]]:
    """Lend a function that maps `function` over tasks: on the cluster if there is one, and else here."""
    if (client := _client.get()) is not None:
        return nullcontext(_on_client(client, function))
    return on_threads(function, threads) if threads > 1 else nullcontext(partial(map, function))


def _on_client[Task, Result](client: Any, function: Callable[[Task], Result]) -> Mapper[Task, Result]:
    import cloudpickle

    if not (threads := sum(client.nthreads().values())):
        raise InputError("The Dask cluster has no workers. Start some, or wait until they have joined.")
    # A task and not scattered data, so that the scheduler can make it again when a worker dies with it.
    shared = client.submit(Installed(loads), cloudpickle.dumps(function), pure=False)

    def submit(task: Task) -> Callable[[], Result]:
        # As bytes, Dask does not search a task for others, which is slow and would mistake paths for keys.
        return partial(
            _result, client, client.submit(Installed(call), shared, pickle.dumps(task), pure=False)
        )

    return partial(map_ahead, submit, threads=threads)


def _result(client: Any, future: Any) -> Any:
    """Wait for a task. Dask itself would wait for ever for a worker to join."""
    from distributed import KilledWorker

    last_seen = time.monotonic()
    while True:
        try:
            return loads(future.result(timeout=1))
        except TimeoutError:
            if client.status == "running" and client.nthreads():
                last_seen = time.monotonic()
            if time.monotonic() - last_seen < WORKER_GRACE_SECONDS:
                continue
            cause = "has lost its last worker" if client.status == "running" else "has stopped answering"
        except KilledWorker:
            cause = "lost several workers on the same images, perhaps for want of memory"
        except CancelledError:
            cause = "has stopped answering"
        raise InputError(f"The Dask cluster {cause}, so nothing was saved. Restart it, and try again.")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(missing_extra("A cluster", "dask")) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address. ({error})") from error
