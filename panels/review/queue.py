"""A queue of groups of odd images, each to be removed or kept."""

from collections import Counter
from functools import cached_property, lru_cache
from itertools import chain

from fiftyone.core.collections import SampleCollection

from ...plugin.analyses.copies import CopiesRun
from ...plugin.analyses.edge_cases.run import EdgeCaseRun, Entry
from ...plugin.core.edge_cases.model import FEWEST_IMAGES, check_enough_images
from ...plugin.runs.catalog import PANEL
from ...plugin.store import decisions, scores
from ...plugin.store.internals import base_view
from ...plugin.store.scores import Example
from ...plugin.store.tags import KEEP, TAG
from ...plugin.store.targets import Target
from ..kit import widgets as ui
from ..kit.focus import Focus
from ..kit.page import action, noun
from ..kit.widgets import Child, Event, Widget, on
from .batch import BatchPage

ROWS_A_PAGE = 8
THUMBNAILS = 10
MORE_ALIKE = 20
FILTERS = {"all": "All", "undecided": "Undecided", "new": "New since last visit"}


@lru_cache(maxsize=4)
def _queue(run: EdgeCaseRun, copies: CopiesRun | None) -> list[Entry]:
    return [_each_picture_once(entry, copies.group_of) for entry in run.entries] if copies else run.entries


def _each_picture_once(entry: Entry, group_of: dict[str, int]) -> Entry:
    firsts: dict[int | str, int] = {}
    for position, id_ in enumerate(entry.ranked):
        firsts.setdefault(group_of.get(id_, id_), position)
    size = sum(position < entry.size for position in firsts.values())
    return entry._replace(size=size, ranked=[entry.ranked[position] for position in firsts.values()])


class QueuePage(BatchPage):
    """State: the `run`, the `sheet`, the entries' `sizes`, `only` which to list, and `is_visiting`."""

    @cached_property
    def copies(self) -> CopiesRun | None:
        """The latest run of copies."""
        headers = [header for header in self.all_headers if header.analysis == "find_copies"]
        return self.load(headers[-1]) if headers else None

    @property
    def queue(self) -> list[Entry]:
        return _queue(self.run, self.copies)

    @property
    def opened(self) -> int | None:
        """The entry that the grid shows."""
        return self.marks.get("entry")

    @cached_property
    def decided(self) -> dict[str, str | None]:
        """The decision on each member that is still there."""
        ids = [id_ for position in range(len(self.queue)) for id_ in self._taken(position)]
        return decisions.read_decisions(self.dataset, self.run.header.target, ids)

    @cached_property
    def new(self) -> set[str]:
        """The members that the queue did not have on the user's last visit."""
        store, name = self.ctx.store(PANEL), f"review_{self.run.key}"
        now = sorted({id_ for entry in self.queue for id_ in entry.ranked[: entry.size]})
        stored = store.get(name)
        before = now if stored is None else stored["before" if "is_visiting" in self.state else "latest"]
        if stored != (updated := {"before": before, "latest": now}):
            store.set(name, updated)
        self.state["is_visiting"] = True
        return set(now).difference(before)

    def members(self, position: int, only: str | None = None) -> list[str]:
        """List the members of an entry: all, the undecided, or those among them that are new."""
        only = only or self.state.get("only", "all")
        members = [id_ for id_ in self._taken(position) if id_ in self.decided]
        if only != "all":
            members = [id_ for id_ in members if self.decided[id_] is None]
        if only == "new":
            members = [id_ for id_ in members if id_ in self.new]
        return members

    @action
    def open(self, position: int) -> None:
        entry = self.queue[position]
        marks = {"entry": position}
        self.show(
            self.run.header.target,
            Focus(entry.title, ids=self.members(position), ordered=True, reason=entry.title, marks=marks),
        )
        self.state["sheet"] = self._listed().index(position) // ROWS_A_PAGE

    @action
    def list_only(self, value: str) -> None:
        self.browse("only", value)
        if self.opened is not None:
            self.unfocus()

    @action
    def resize(self, position: int, value: int) -> None:
        self.state["sizes"] = self.state.get("sizes", {}) | {str(position): int(value)}
        self.open(position)

    @action
    def more_like_these(self) -> None:
        selected = self.selected
        alike = [id_ for id_ in self.run.similar(selected, len(selected) + MORE_ALIKE) if id_ not in selected]
        ids = selected + alike[:MORE_ALIKE]
        self.show(
            self.run.header.target, Focus("the selection and more like it", ids=ids, ordered=True, reason="")
        )
        self.select(ids)

    def decide(self, tag: str, reason: str | None) -> None:
        """Go on to the next entry that needs a decision, once the whole of this one has had one."""
        opened = None if self.selected else self.opened
        super().decide(tag, reason)
        vars(self).pop("decided", None)
        if opened is not None and not self.members(opened, "undecided"):
            waiting = (each for each in self._listed() if each > opened and self.members(each, "undecided"))
            if (following := next(waiting, None)) is not None:
                self.open(following)

    def reasons(self, rows: SampleCollection, reason: str | None) -> str | dict[str, str] | None:
        """Unless the user wrote one, record each image's own reason, as its row's may not be true of it."""
        if self.opened is None or reason != self.queue[self.opened].title:
            return reason
        return self.own_reasons(rows.values("id"), f"Taken with the group '{reason}'")

    def reopen(self, target: Target, ids: list[str], reason: str | None) -> None:
        """Open the entry whose decision was undone, if it was one entry's."""
        entries = self.queue if self.headers and not self.missing_field else []
        for position in range(len(entries)):
            if set(ids) <= set(self.members(position)):
                self.open(position)
                return
        super().reopen(target, ids, reason)

    def more_buttons(self) -> list[Child]:
        more = ui.button("More like these", on(self.more_like_these), key="m")
        return [bool(self.selected and self.headers) and more]

    def draw_welcome(self) -> Widget:
        check_enough_images(len(base_view(self.unfocused_grid).limit(FEWEST_IMAGES)))
        explanation = [
            "This ranks the images by how odd they are for this dataset, groups the odd ones, and says why.",
            "You then remove or keep each group.",
            "Two small pretrained networks are downloaded once. None of your data is sent.",
        ]
        return self.welcome("Review the edge cases", explanation, "Find edge cases")

    def draw_run(self) -> Widget:
        if self.missing_field:
            return self.missing_field
        queue = self.queue
        # `new` comes first, as reading it records the visit, also to an empty queue.
        if not self.new and not queue:
            return ui.column(ui.notice("Nothing stands out enough to be flagged."), self.batch_row())
        listed, opened = self._listed(), -1 if self.opened is None else self.opened
        shown, pager = self.paged(listed, ROWS_A_PAGE)
        before, after = [each for each in listed if each < opened], [each for each in listed if each > opened]
        counts = {
            only: len({id_ for each in range(len(queue)) for id_ in self.members(each, only)})
            for only in FILTERS
        }
        filters = {only: f"{label} ({counts[only]:,})" for only, label in FILTERS.items()}
        waiting = noun(self.run.header.target, counts["undecided"])
        return ui.column(
            self.batch_row(),
            ui.text(f"{waiting} to review in these rows. Odd is not the same as wrong.", "hint"),
            ui.row(
                ui.toggle("Show", self.state.get("only", "all"), filters, on(self.list_only)),
                ui.spacer(),
                ui.button("Previous group", on(self.open, position=before[-1]) if before else None, key="p"),
                ui.button("Next group", on(self.open, position=after[0]) if after else None, key="n"),
            ),
            *map(self._row, shown),
            pager,
        )

    def _taken(self, position: int) -> list[str]:
        entry = self.queue[position]
        return entry.ranked[: self.state.get("sizes", {}).get(str(position), entry.size)]

    def _listed(self) -> list[int]:
        return [each for each in range(len(self.queue)) if each == self.opened or self.members(each)]

    def _ordinary_under(self, examples: list[Example], show: Event) -> Widget:
        nearest = self.nearest_ordinary([example.id for example in examples], 1)
        pictures = self.plain_pictures([*chain(*nearest)], show)
        return ui.column(ui.text("The nearest ordinary image to each:", "hint"), ui.strip(pictures))

    def _row(self, position: int) -> Widget:
        entry, members, target = self.queue[position], self.members(position), self.run.header.target
        examples = scores.examples_by_id(self.dataset, target, members[:THUMBNAILS])
        show = on(self.open, position=position)
        sources = self.ringed_thumbnails(examples)
        pictures = [
            ui.picture(source, each.source.path, show) for source, each in zip(sources, examples, strict=True)
        ]
        tags = Counter(self.decided[id_] for id_ in members)
        counts = {"new": len(self.members(position, "new")), "removed": tags[TAG], "kept": tags[KEEP]}
        is_open = position == self.opened
        size, resize = len(self._taken(position)), on(self.resize, position=position)
        return ui.section(
            entry.title,
            ", ".join([noun(target, len(members)), *(f"{n:,} {word}" for word, n in counts.items() if n)]),
            show,
            bool(entry.detail) and ui.text(entry.detail, "hint"),
            ui.strip(pictures),
            is_open and bool(examples) and self._ordinary_under(examples, show),
            is_open and ui.slider("Take the first", size, (1, len(entry.ranked)), 1, resize),
            selected=is_open,
        )
