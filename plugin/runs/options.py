"""The options that several analyses share."""

import re
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ..core.components.basis import Method
from ..store.items import CROPPABLE, fields_of_type
from .declaration import Choices, Prominent, Unrecorded


def _parse_size(size: Any) -> Any:
    if isinstance(size, str):
        if not re.fullmatch(r"\s*\d+\s*([x×,]\s*\d+\s*)?", size):
            raise ValueError("Give one side, such as 64, or a height and a width, such as 64x128")
        sides = [int(side) for side in re.findall(r"\d+", size)]
        return sides[0] if len(sides) == 1 else tuple(sides)
    return size


def height_and_width(size: int | tuple[int, int] | str) -> tuple[int, int]:
    """Spell out a size option."""
    sides = _parse_size(size)
    return (sides, sides) if isinstance(sides, int) else sides


def sides_between(least: int, most: int) -> AfterValidator:
    """Limit both sides of a size option."""

    def check(size: Any) -> Any:
        if size is not None and not all(least <= side <= most for side in height_and_width(size)):
            raise ValueError(f"Each side must be from {least} to {most} pixels")
        return size

    return AfterValidator(check)


Size = Annotated[int | tuple[int, int] | str, BeforeValidator(_parse_size)]
"""One side of a square, a (height, width), or either as text: "64", "64x128"."""

ComponentMethod = Annotated[Method, Prominent()]
ComponentCount = Annotated[int | None, Field(ge=1, le=200), Prominent()]
PatchesField = Annotated[
    str | None, Choices(partial(fields_of_type, label_types=CROPPABLE)), Prominent(), Unrecorded()
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Key = Annotated[str | None, Unrecorded()]
Device = Annotated[str | None, Unrecorded()]
