"""Functions and tasks as bytes for other processes, whatever this package is called in each.

The App loads it as `fiftyone.plugins.orgs.eigenlens.eigenlens`, and workers know it as `eigenlens`.
"""

import io
import pickle
import pkgutil
from collections.abc import Callable
from typing import Any

_PACKAGE, _, _MODULE = __name__.rpartition(".plugin.")


class Installed:
    """A function of this module, which is pickled under the name that it has in the installed package."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__name__ = function, function.__name__

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"eigenlens.plugin.{_MODULE}:{self.__name__}",)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        _, is_ours, within = module.rpartition("eigenlens.plugin.")
        return super().find_class(f"{_PACKAGE}.plugin.{within}" if is_ours else module, name)


def loads(pickled: bytes) -> Any:
    """Unpickle, finding our classes and functions under this process's name for the package."""
    return _Unpickler(io.BytesIO(pickled)).load()


def call(function: Callable[[Any], Any] | bytes, task: bytes) -> bytes:
    """Run a pickled task, and pickle its result."""
    loaded = loads(function) if isinstance(function, bytes) else function
    return pickle.dumps(loaded(loads(task)), pickle.HIGHEST_PROTOCOL)
