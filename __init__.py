"""Eigenlens: see what an image dataset is made of, and get the wrong images out of it.

FiftyOne runs this file again on every request, so it imports nothing until a name is asked for.
The public names are listed in `__init__.pyi`.
"""

from typing import Any

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def register(plugin: Any) -> None:
    """Register the operators and the panel. FiftyOne calls this."""
    from .operators.registry import OPERATORS
    from .panels.panel import EigenlensPanel

    for operator in (*OPERATORS, EigenlensPanel):
        plugin.register(operator)
