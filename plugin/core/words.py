"""Numbers and names within sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Give "1 file" or "2,500 files"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(names: Sequence[str], most: int) -> str:
    """List some names, with an ellipsis if there are more."""
    return ", ".join(names if len(names) <= most else [*names[:most], "…"])
