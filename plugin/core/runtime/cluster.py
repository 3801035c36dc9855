"""Sending per-batch work to a Dask cluster, when the caller has named one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from ..errors import InputError, missing_extra
from .threads import Pipeline, on_threads

Task = TypeVar("Task")
Result = TypeVar("Result")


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


def on_workers(
    function: Callable[[Task], Result], threads: int
) -> AbstractContextManager[Pipeline[Task, Result]]:
    """Lend a pipeline that calls `function` on the cluster if there is one, and else on so many threads."""
    return nullcontext(_on_client(function)) if has_cluster() else on_threads(function, threads)


def map_batches(function: Callable[[Task], Result], batches: Iterable[Task]) -> Iterator[Result]:
    """Yield `function(batch)` in order: from the cluster if there is one, and else from this thread."""
    return _on_client(function).map(batches) if has_cluster() else map(function, batches)


def _on_client(function: Callable[[Task], Result]) -> Pipeline[Task, Result]:
    client = _client.get()
    if not (threads := sum(client.nthreads().values())):
        raise InputError("The Dask cluster has no workers. Start some, or wait until they have joined.")
    # A task and not scattered data, so that the scheduler can make it again when a worker dies with it.
    shared = client.submit(_unwrap, _Opaque(function), pure=False)
    return Pipeline(lambda batch: client.submit(_call, shared, _Opaque(batch), pure=False), threads)


class _Opaque:
    """Keeps Dask from searching a batch for tasks, which is slow and would mistake paths for their keys."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unwrap(wrapped: _Opaque) -> Any:
    return wrapped.content


def _call(function: Callable[[Any], Result], batch: _Opaque) -> Result:
    return function(batch.content)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(missing_extra("A cluster", "dask")) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address. ({error})") from error
