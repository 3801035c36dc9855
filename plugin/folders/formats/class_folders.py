"""Class folders, as torchvision's ImageFolder reads them. `layout` does the reading."""

import re

from ...core.errors import InputError
from ..conversion import Conversion
from ..layout import NO_CLASS
from ..names import join

NAME, TITLE = "class-folders", "folder names"
LONGEST_NAME = 255


def write(conversion: Conversion) -> None:
    """Write `SPLIT/CLASS/IMAGE`."""
    for item, name in conversion.named(
        lambda item: join(conversion.split_folder(item), folder_name(item.label))
    ):
        conversion.output.copy_image(item.path, name)


def folder_name(label: str | None) -> str:
    """Name the folder of a class, or refuse one that would be hidden or lead elsewhere."""
    if label is None:
        return NO_CLASS
    if not label or re.search(r"^\.|[/\\\0]", label) or len(label.encode()) > LONGEST_NAME:
        raise InputError(f"The class '{label}' cannot name a folder. Rename it, or choose another format.")
    return label
