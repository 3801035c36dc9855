"""Numbers and names within sentences."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """Give "1 file" or "2,500 files"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def verb(count: int, word: str) -> str:
    """Give a verb such as "are", "have" or "look" as it is after `counted`."""
    return {"are": "is", "have": "has", "do": "does"}.get(word, f"{word}s") if count == 1 else word


def quoted(names: Iterable[str]) -> list[str]:
    """Set names apart from the sentence around them."""
    return [f"'{name}'" for name in names]


def plural(noun: str) -> str:
    """Guess the plural of a word that the user chose, such as a field's name."""
    if noun.endswith(("ss", "ch", "sh", "x")):
        return f"{noun}es"
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy")):
        return f"{noun[:-1]}ies"
    return noun if noun.endswith("s") else f"{noun}s"


def first_few(names: Sequence[str], most: int) -> str:
    """List some names, with an ellipsis if there are more."""
    return ", ".join(names if len(names) <= most else [*names[:most], "…"])
