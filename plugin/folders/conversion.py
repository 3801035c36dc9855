"""A dataset's images and labels as the writers of the formats take them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from ..core.errors import InputError
from ..core.images import read_frame
from ..core.runtime.progress import Report
from ..core.splits import is_split
from ..core.words import first_few
from ..store.documents import Document
from .annotations import Category, Shape, Size
from .layout import NO_SPLIT
from .names import join
from .output import Output, UniqueNames


@dataclass
class Item:
    """An image to write.

    Attributes:
        path: Its absolute path.
        split: Its split.
        label: Its class.
        shapes: Its objects. None if it has not been labelled.
    """

    path: str
    split: str | None
    label: str | None = None
    shapes: list[Shape] | None = None

    def size(self) -> Size:
        if (frame := read_frame(self.path)) is None:
            raise InputError(
                f"The size of {self.path} cannot be read, and this format needs it. Tag it 'remove'."
            )
        return frame[0]


class Conversion:
    """What to write in another format, and what that format turned out not to hold."""

    def __init__(
        self,
        items: list[Item],
        known: Sequence[Category],
        declared: Sequence[str],
        output: Output,
        report: Report,
    ) -> None:
        """`known` are the classes that have ids, and `declared` those that have only an order."""
        self.items, self.output, self._report = items, output, report
        self._known, self._declared = known, declared
        self.shapes = [shape for item in items for shape in item.shapes or []]
        self.notes: list[str] = []
        self._lost: Counter[str] = Counter()
        self._lost_attributes: set[str] = set()

    def categories(self, first_id: int) -> list[Category]:
        """List every class with an id: the one that it has, the number that it goes by, or else the next."""
        categories = list(self._known)
        used = sorted({shape.label for shape in self.shapes})
        for label in [] if self._declared else used:
            is_free = all(label not in (each.label, str(each.id)) for each in categories)
            if is_free and re.fullmatch("0|[1-9][0-9]*", label):
                categories.append(Category(int(label), label, label, {}))
        ids = count(max((each.id + 1 for each in categories), default=first_id))
        numbered = {each.label for each in categories}
        others = [label for label in dict.fromkeys([*self._declared, *used]) if label not in numbered]
        return categories + [Category(next(ids), label, label, {}) for label in others]

    def named(self, folder_of: Callable[[Item], str]) -> Iterator[tuple[Item, str]]:
        """Give each image a path of its own in the folder that a format chooses for it."""
        names = UniqueNames()
        for done, item in enumerate(self.items):
            self._report("Writing labels", done / len(self.items))
            yield item, names.claim(join(folder_of(item), os.path.basename(item.path)))  # noqa: PTH119 - faster

    def split_folder(self, item: Item) -> str:
        """Name the folder of an image's split. A dataset without splits has no such folders."""
        return item.split or NO_SPLIT if self._has_splits else ""

    def lose(self, what: str) -> None:
        """Record that an object has something that the format cannot hold."""
        self._lost[what] += 1

    def lose_attributes(self, shape: Shape, kept: Collection[str] = ()) -> None:
        self._lost_attributes.update(
            name for name, value in shape.attributes.items() if value and name not in kept
        )

    def losses(self, title: str) -> list[str]:
        """Say what the format could not hold."""
        lost = [f"{what} ({number:,})" for what, number in self._lost.items()]
        if self._lost_attributes:
            lost.append(f"the attributes {first_few(sorted(self._lost_attributes), 8)}")
        return [f"{title} cannot hold these, so they were left out: {'; '.join(lost)}."] if lost else []

    @cached_property
    def _has_splits(self) -> bool:
        return any(item.split for item in self.items)


def split_of(document: Document) -> str | None:
    """Give a sample's split. Of several, the latest tag is the user's own choice."""
    return next(filter(is_split, reversed(document.get("tags") or [])), None)
