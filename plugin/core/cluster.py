"""Sending per-batch work to a Dask cluster, when the caller has named one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from .errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_A_THREAD = 2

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


def map_batches(function: Callable[[Task], Result], batches: Iterable[Task]) -> Iterator[Result]:
    """Yield `function(batch)` in order: from the cluster if there is one, and else from this thread."""
    if (client := _client.get()) is None:
        yield from map(function, batches)
        return
    ahead = TASKS_A_THREAD * sum(client.nthreads().values())
    if not ahead:
        raise InputError("The Dask cluster has no workers. Start some, or wait until they have joined.")
    # A task and not scattered data, so that the scheduler can make it again when a worker dies with it.
    shared = client.submit(_unwrap, _Opaque(function), pure=False)
    pending: deque[Any] = deque()
    for batch in batches:
        pending.append(client.submit(_call, shared, _Opaque(batch), pure=False))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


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
        raise InputError(
            'A cluster needs an extra: run `pip install ".[dask]"` in the Eigenlens checkout.'
        ) from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address. ({error})") from error
