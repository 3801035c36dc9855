"""The operators that the plugin registers. `fiftyone.yml` must name each of them too."""

from ..plugin.runs.catalog import ANALYSES, TOOLS
from .declared import DeclaredOperator
from .jobs import Cancel

OPERATORS = [
    *(type(entry.name, (DeclaredOperator,), {"entry": entry}) for entry in (ANALYSES | TOOLS).values()),
    Cancel,
]
