"""The account of an import: what was read, how, and what was not."""

from collections import Counter
from dataclasses import dataclass, field

from ..core.words import counted

NAMES_SHOWN = 10
CLASSES_SHOWN = 12


@dataclass
class Account:
    """What an import made of a folder. Printing it gives every name.

    Attributes:
        images: How many images each split has. Those in no split are under the empty text.
        classes: For each split, how many images or objects each class has.
        sources: How many images have labels from each kind of source, such as "YOLO".
        readings: Which reading was taken where the layout allows two, and how to choose the other.
        problems: The files or rows that have each problem, under a sentence on its cause.
    """

    images: dict[str, int] = field(default_factory=dict)
    classes: dict[str, dict[str, int]] = field(default_factory=dict)
    sources: dict[str, int] = field(default_factory=dict)
    readings: list[str] = field(default_factory=list)
    problems: dict[str, list[str]] = field(default_factory=dict)

    def add(self, problem: str, *names: str) -> None:
        """Record the files or rows that have a problem."""
        if names:
            self.problems.setdefault(problem, []).extend(names)

    def add_reading(self, sentence: str) -> None:
        if sentence not in self.readings:
            self.readings.append(sentence)

    def counts(self, most: int | None = CLASSES_SHOWN) -> list[str]:
        """Give a line for each split, with its largest classes, and one on where the labels came from."""
        lines = []
        for split, count in self.images.items():
            classes = [f"{name} {n:,}" for name, n in Counter(self.classes.get(split)).most_common()]
            where = split or ("In no split" if len(self.images) > 1 else "All")
            lines.append(f"{where}: {counted(count, 'image')}. {_listed(classes, most)}".rstrip())
        sources = [f"{source} for {counted(count, 'image')}" for source, count in self.sources.items()]
        return [*lines, f"Labels: {', '.join(sources) or 'none'}."]

    def notes(self, most: int | None = NAMES_SHOWN) -> list[str]:
        """Give a sentence for each reading and each problem."""
        problems = [
            f"{problem} ({len(names):,}): {_listed(names, most)}" for problem, names in self.problems.items()
        ]
        return [*self.readings, *problems]

    def __repr__(self) -> str:
        return "\n".join([*self.counts(most=None), *self.notes(most=None)])


def _listed(names: list[str], most: int | None) -> str:
    rest = len(names) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest else "")
