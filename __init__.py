"""Eigenlens: see what an image dataset is made of, and get the wrong images out of it.

FiftyOne runs this file again on every request, so it imports nothing until a name is asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .plugin.api import *  # noqa: F403


def register(plugin: Any) -> None:
    """Register the operators and panels. FiftyOne calls this."""
    from .operators.listing import OPERATORS
    from .panels.listing import PANELS

    for operator in (*OPERATORS, *PANELS):
        plugin.register(operator)


def __getattr__(name: str) -> Any:
    # Python asks here before it imports a subpackage, and tools probe for names such as `__wrapped__`.
    if name in ("plugin", "operators", "panels") or (name.startswith("_") and name != "__all__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("InputError", "ResultWarning"):
        return getattr(import_module(".plugin.core.errors", __name__), name)
    return getattr(import_module(".plugin.api", __name__), name)


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
