"""One thing that is wrong with a dataset, as an analysis reports it to `check`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import fiftyone as fo

from ..figures.pictures import thumbnails
from ..store.dismissals import Dismissals
from ..store.inventory import Inventory
from ..store.scores import examples_by_id
from ..store.targets import Target

Severity = Literal["error", "warning"]


@dataclass(frozen=True, eq=False)
class Finding:
    """Something that is wrong with some samples.

    Attributes:
        inventory: The images that it was found among.
        kind: Such as "leak" or "unlabelled". docs/check.md lists them.
        severity: An error makes training or evaluation wrong. The rest are warnings.
        summary: What is wrong, with its count.
        advice: Why that matters, and what to do.
        ids: Its samples or objects, the most telling first.
        subject: Tells it from other findings of its kind.
        target: Whether `ids` are of samples or of objects.
        names: What it is about, if that is no sample: a label file without an image, for example.
        reason: Offered as the reason for removing its samples. None if removing them all is no remedy.
        others: Samples to show beside its own, for contrast.
        tab: The tab of the panel that shows the evidence, if the samples do not speak for themselves.
        run: The key of the run that it comes from.
    """

    inventory: Inventory = field(repr=False)
    kind: str
    severity: Severity
    _: KW_ONLY
    summary: str
    advice: str
    ids: Sequence[str] = ()
    subject: str = ""
    target: Target = field(default_factory=Target)
    names: Sequence[str] = ()
    reason: str | None = None
    others: Sequence[str] = ()
    tab: str = ""
    run: str | None = None

    @property
    def text(self) -> str:
        """What is wrong, why that matters, and what to do."""
        return f"{self.summary} {self.advice}"

    @property
    def count(self) -> int:
        """How many samples, objects or other files it is about."""
        return len(self.ids or self.names)

    @property
    def view(self) -> fo.DatasetView:
        """Its samples, or the patches of its objects."""
        return self.inventory.view(self.ids, self.target)

    @property
    def files(self) -> list[str]:
        """The files of its samples, or else the other files that it is about."""
        return self.inventory.files(self.ids, self.target) if self.ids else list(self.names)

    @property
    def name(self) -> str:
        """Identifies it from one check to the next."""
        return f"{self.kind} {self.subject}".strip()

    @property
    def is_dismissed(self) -> bool:
        return Dismissals(self.inventory.dataset).covers(self.name, self.count, self.ids)

    def dismiss(self) -> None:
        """Take it off the list, until it comes to be about more samples."""
        Dismissals(self.inventory.dataset).add(self.name, self.count, self.ids)

    def restore(self) -> None:
        """Put it back on the list."""
        Dismissals(self.inventory.dataset).remove(self.name)

    def thumbnails(self, count: int) -> list[tuple[str, str | None]]:
        """Give the files and data URIs of its first samples, and then of as many `others` if it has any."""
        count //= 2 if self.others else 1
        examples = examples_by_id(
            self.inventory.dataset, self.target, [*self.ids[:count], *self.others[:count]]
        )
        sources = [example.source for example in examples]
        return [(source.path, uri) for source, uri in zip(sources, thumbnails(sources, None), strict=True)]

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kind", "severity", "text", "count", "files")}

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.text}"

    def __repr__(self) -> str:
        return f"<{self.severity.capitalize()}: {self.summary}>"
