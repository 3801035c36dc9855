"""What the readers of all formats take: a file that may hold labels, and the folder around it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from ..account import Account
from ..finder import ImageFinder
from ..names import split_in, stem_of, suffix_of
from ..scan import Listing
from .text import decode

if TYPE_CHECKING:
    from .class_lists import ClassLists

MAX_BYTES = 2 << 30

BAD_ROWS = "Rows that cannot be read, so their objects are left out"
ORPHAN_FILES = "Label files without an image"
ORPHAN_ROWS = "Names in label files that match no one image here"


class Unused(Exception):
    """A file that looks like labels gives none. The argument is a heading for the account, with the cause."""


@dataclass
class Context:
    """The folder that is being read.

    Attributes:
        listing: Its files.
        finder: Finds its images and videos.
        account: Takes whatever a user should know.
        class_lists: Its lists of classes.
        choice: The `labels` option, which may name a table's column.
        columns: Takes the names of the tables' columns.
        unknown_ids: Takes the file of each object whose class id is in no list of classes.
    """

    listing: Listing
    finder: ImageFinder
    account: Account
    class_lists: ClassLists
    choice: str = "auto"
    columns: set[str] = field(default_factory=set)
    unknown_ids: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))


class LabelFile:
    """A file that is read, and parsed, at most once."""

    def __init__(self, path: str, context: Context) -> None:
        self.path, self.context = path, context
        self.suffix = suffix_of(path)
        self.bad_rows: list[str] = []

    @cached_property
    def text(self) -> str:
        listing = self.context.listing
        if listing.files[self.path].size > MAX_BYTES:
            raise Unused("Label files that are not read, as they are larger than 2 GiB. Divide them")
        try:
            return decode(Path(listing.full_path(self.path)).read_bytes())[0]
        except OSError as error:
            raise Unused(f"Label files that cannot be opened ({error.strerror})") from None

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text, strict=False)
        except (ValueError, RecursionError) as error:
            raise Unused("Label files that are not valid JSON", str(error)) from None

    @cached_property
    def xml(self) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.text.lstrip())
        except ElementTree.ParseError as error:
            raise Unused("Label files that are not valid XML", str(error)) from None

    @property
    def split(self) -> str | None:
        """The split that the file is named after, as "instances_val2017.json" is."""
        return split_in(stem_of(self.path))

    def own_images(self, stated_name: Any = None) -> list[str]:
        """Find the images of a file that labels one. The name that it states is often out of date."""
        finder = self.context.finder
        images = finder.partners(self.path)
        if not images and isinstance(stated_name, str):
            images = list(finder.named([stated_name], self.path).values())
            # Where that image has a file of its own, this is a copy that was never edited.
            images = [image for image in images if not self._has_file_for(image)]
        if not images:
            raise Unused(ORPHAN_FILES)
        return images

    def listed_images(self, names: list[str]) -> dict[str, str]:
        """Find the images of a file that labels many, by the names that it gives them."""
        found = self.context.finder.named(names, self.path)
        if names and not found:
            raise Unused("Label files that name no image that is here", f"such as {names[0]}")
        missing = [name for name in dict.fromkeys(names) if name not in found]
        self.context.account.add(ORPHAN_ROWS, *(f"{name} in {self.path}" for name in missing))
        return found

    @contextmanager
    def row(self, where: str) -> Iterator[None]:
        """Let a malformed row cost that row alone."""
        try:
            yield
        except ArithmeticError, AttributeError, LookupError, TypeError, ValueError:
            self.bad_rows.append(f"{self.path} {where}")

    def _has_file_for(self, image: str) -> bool:
        start = self.path[: len(self.path) - len(stem_of(self.path)) - len(self.suffix)]
        return f"{start}{stem_of(image)}{self.suffix}" in self.context.listing.files
