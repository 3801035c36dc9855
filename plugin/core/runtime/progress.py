"""How long work reports where it is."""

from collections.abc import Callable

Report = Callable[[str, float], None]
"""Takes the stage, such as "Reading images", and the share of it that is done.

A report that raises cancels the work, so long work reports at least once a second.
"""


def silent(stage: str, done: float) -> None:
    """Report to nobody."""
