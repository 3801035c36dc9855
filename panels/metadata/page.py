"""The Metadata tab: how each field, signal and EXIF tag is spread, and what goes with each class."""

from collections.abc import Sequence
from typing import Any

from ...plugin.analyses.metadata.associations import (
    HEADINGS,
    Association,
    describing_columns,
    describing_runs,
    varied,
)
from ...plugin.core.errors import InputError
from ...plugin.figures.metadata import distribution_figure, split_figure
from ...plugin.runs.run import Run
from ...plugin.store.columns import Column
from ...plugin.store.distributions import Distribution
from ...plugin.store.groups import Query
from ...plugin.store.targets import Target
from ..kit import widgets as ui
from ..kit.focus import Focus
from ..kit.page import action, noun
from ..kit.run_page import RunPage
from ..kit.widgets import Child, Widget, on
from .counts import Counts

PARTS = {"fields": "Fields", "compute_signals": "Signals", "compute_exif": "EXIF", "pairs": "Associations"}
SCALES = {"linear": "Linear", "log": "Log"}
NONE = "$none"  # No field can have this name.
FIELDS_A_PAGE = 8
MOST_ASSOCIATIONS = 40
COUNTING = ui.text("Counting…", "hint")


class MetadataPage(RunPage[Run]):
    """Two of its parts show a run each, and the others need none.

    State: the `part` and `run`; the charts' `search`, `sheet`, `by` and `scale`; `classes` and `with`.
    """

    counts: Counts
    total: int
    filled: list[Column]

    @property
    def part(self) -> str:
        """The chosen part, or else that of the run that has just been computed."""
        if "part" in self.state:
            return self.state["part"]
        header = describing_runs(self.dataset).get(self.state.get("run", ""))
        return header.analysis if header else "fields"

    @property
    def analyses(self) -> list[str]:
        return [self.part]

    @property
    def target(self) -> Target:
        return Target.of(self.unfocused_grid)

    @action
    def browse(self, name: str, value: str = "") -> None:
        self.state |= {"part": self.part, "search": "", "sheet": 0, name: value}

    @action
    def click(self, bars: str, value: list[int], by: str | None = None) -> None:
        self._show_levels([(bars, value[:1]), *([(by, value[1:])] if by else [])])

    @action
    def drag(self, bars: str, axis: str, value: dict[str, list[float]]) -> None:
        low, high = sorted(value[axis])
        self._show_levels([(bars, range(round(low), round(high) + 1))])

    @action
    def show_missing(self, path: str) -> None:
        self.show_query(f"no value in {path}", Counts(self.unfocused_grid).drawn(path).missing_query())

    @action
    def show_query(self, text: str, query: Query, **marks: Any) -> None:
        self.point_grid(self.target, Focus(text, query, reason=text, marks=marks))

    @action
    def show_scored_rows(self) -> None:
        self.show(self.run.header.target, Focus(f"what the run '{self.run.key}' is about"))

    def draw(self) -> Widget:
        parts = ui.row(ui.toggle("Show", self.part, PARTS, on(self.browse, name="part")))
        self.counts = Counts(self.unfocused_grid)
        if (summary := self.when_ready(self.counts.summary())) is None:
            return ui.column(parts, COUNTING)
        self.total, self.filled = summary
        page = self._draw_part(parts)
        if (filled := self.when_ready(self.counts.filled())) and filled != self.filled:
            self.filled = filled  # Some fields are only filled further down.
            return self._draw_part(parts)
        return page

    def _draw_part(self, parts: Widget) -> Widget:
        if not self.total:
            return ui.column(parts, ui.notice("There are no samples here. Add some, or loosen the filters."))
        if self.part == "fields":
            described = describing_runs(self.dataset)
            return ui.column(parts, *self._charts([c for c in self.filled if c.owner not in described]))
        return ui.column(parts, *(self._associations() if self.part == "pairs" else [super().draw()]))

    def draw_welcome(self) -> Widget:
        if self.part == "compute_signals":
            about = "Signals are plain measurements: brightness, sharpness, noise, size, format and more."
            return self.welcome("Find the dark, the blurred and the tiny", [about], "Compute signals")
        about = "EXIF data gives the camera, time and country. Exact positions are written only if you ask."
        return self.welcome("See when and where the photos were taken", [about], "Read EXIF", ask=True)

    def draw_run(self) -> Widget:
        run = self.run
        if run.header.target != self.target:
            switch = ui.button("Show them", on(self.show_scored_rows), "quiet")
            return ui.notice(f"This run is about {_plural(run.header.target)}, and the grid is not.", switch)
        # Empty fields are shown too: that no photo has a time is worth knowing.
        columns = [column for column in self.counts.columns.values() if column.owner == run.key]
        hints = {True: "FiftyOne's Map panel shows the positions.", False: "No positions were written."}
        located = run.options.get("locations")
        return ui.column(*self._charts(columns), located is not None and ui.text(hints[located], "hint"))

    def _charts(self, columns: Sequence[Column]) -> list[Child]:
        search, by = self.state.get("search", ""), self.counts.columns.get(self.state.get("by", NONE))
        found = [column for column in columns if search.strip().casefold() in column.path.casefold()]
        shown, pager = self.paged(found, FIELDS_A_PAGE)
        splits = {column.path: column.path for column in [*self._categories(), *filter(None, [by])]}
        scale = self.state.get("scale", "linear")

        charts = [self._chart(column, by) for column in shown]
        return [
            ui.row(
                ui.entry("Search fields", search, on(self.browse, name="search")),
                ui.select(
                    "Split by",
                    by.path if by else NONE,
                    {NONE: "Nothing"} | splits,
                    on(self.remember, name="by"),
                ),
                not by and ui.toggle("Counts", scale, SCALES, on(self.remember, name="scale")),
            ),
            ui.row(
                ui.text(f"{noun(self.target, self.total)}. Click or drag to see some in the grid.", "hint"),
                ui.spacer(),
                pager,
            ),
            ui.gallery(charts, width=360)
            if charts
            else ui.notice("There is no such field with a value here."),
        ]

    def _chart(self, column: Column, by: Column | None) -> Widget:
        path, by = column.path, None if by == column else by
        values = self.when_ready(self.counts.distribution(column))
        crossed = self.when_ready(self.counts.crossed(column, by)) if by else None
        if values is None or (by and not crossed):
            return ui.column(ui.text(path, "heading"), COUNTING)
        rows, bars = _plural(self.target).capitalize(), values.encode()
        unlisted = {"rarer values": values.unlisted}
        if by and crossed and crossed[1].size:
            figure, click = (
                split_figure(values, *crossed, rows),
                on(self.click, bars=bars, by=crossed[0].encode()),
            )
            unlisted["smaller groups"] = crossed[0].unlisted
        else:
            names = dict(self.focus.marks.get("bars", []) if self.focus else []).get(path, [])
            marked = [level for level, name in enumerate(values.split.names) if name in names]
            figure = distribution_figure(values, rows, marked, self.state.get("scale") == "log")
            click = on(self.click, bars=bars)
        drag = on(self.drag, bars=bars, axis="x" if values.ticks else "y")
        left_out = [f"{count:,} {what}" for what, count in unlisted.items() if count]
        missing = f"{values.missing:,} missing ({values.missing / self.total:.0%})"
        return ui.column(
            ui.row(
                ui.text(path, "heading"),
                ui.spacer(),
                ui.button(missing, on(self.show_missing, path=path) if values.missing else None, "quiet"),
            ),
            len(values.counts) > 0 and ui.plot(path, figure, drag, click),
            bool(left_out) and ui.text(f"Not shown: {' and '.join(left_out)}.", "hint"),
        )

    def _associations(self) -> list[Child]:
        categories = {column.path: column for column in self._categories()}
        if not categories:
            return [ui.notice("This needs a field of classes, tags or other categories, and there is none.")]
        classes = categories.get(self.state.get("classes", NONE)) or next(iter(categories.values()))
        other = next((column for column in self.filled if column.path == self.state.get("with")), None)
        others = {NONE: "Own fields, signals and EXIF"} | {column.path: column.path for column in self.filled}
        choices = ui.row(
            ui.select(
                "Classes",
                classes.path,
                {path: path for path in categories},
                on(self.remember, name="classes"),
            ),
            ui.select("With", other.path if other else NONE, others, on(self.remember, name="with")),
        )
        tried = [other] if other else describing_columns(self.dataset, self.filled)
        if (answer := self.when_ready(self.counts.associations(classes, tried))) is None:
            return [choices, COUNTING]
        found, n_read = answer
        ranked = [pair for pair in found if not other or pair.path == other.path]
        among = noun(self.target, n_read) + (
            f", drawn evenly from {self.total:,}" if n_read < self.total else ""
        )
        hint = (
            f"Among {among}. A strength of 0 is chance, and 1 means that neither occurs alone. "
            "Near-copies, such as the slices of one scan, can make an accident look like a pattern."
        )
        return [choices, ui.text(hint, "hint"), self._ranking(varied(ranked, MOST_ASSOCIATIONS))]

    def _ranking(self, ranked: Sequence[Association]) -> Widget:
        if not ranked:
            return ui.notice("Nothing goes with these classes more often than chance would give.")
        rows = [(pair.cells, on(self.show_query, text=str(pair), query=pair.query)) for pair in ranked]
        selected = (at for at, pair in enumerate(ranked) if self.focus and self.focus.text == str(pair))
        return ui.table(HEADINGS, rows, next(selected, None))

    def _categories(self) -> list[Column]:
        return [column for column in self.filled if column.kind in ("values", "integers")]

    def _show_levels(self, picked: Sequence[tuple[str, Sequence[int]]]) -> None:
        """Show the rows behind some bars. Those come as drawn, since an edit may have reordered them."""
        texts, queries, marked = [], [], []
        for bars, wanted in picked:
            values = Distribution.decode(bars)
            path = values.split.attribute.path
            if not self.unfocused_grid.has_field(path):
                raise InputError(f"The field '{path}' has been deleted. Choose another.")
            if not (present := [level for level in range(len(values.counts)) if level in wanted]):
                raise InputError("There is no bar there. Click one, or drag across several.")
            texts.append(f"{path}: {values.name(present)}")
            queries.append(values.query(present))
            marked.append([path, [values.split.names[level] for level in present]])
        self.show_query(", ".join(texts), {"$and": queries}, bars=marked)


def _plural(target: Target) -> str:
    return noun(target, 0).removeprefix("0 ")
