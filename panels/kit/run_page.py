"""A page that shows one saved run at a time: choosing it, what to know about it, and making more."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import fiftyone.operators as foo

from ...plugin.analyses.previews import needs_previews
from ...plugin.core.errors import InputError
from ...plugin.core.images import Source
from ...plugin.figures.pictures import thumbnails
from ...plugin.runs import provenance
from ...plugin.runs.catalog import ANALYSES, TOOLS
from ...plugin.runs.run import Run
from ...plugin.runs.saved import list_runs, shared_run
from ...plugin.store import records, scopes
from ...plugin.store.columns import revision_of
from ...plugin.store.internals import estimated_count
from ...plugin.store.items import check_images
from ...plugin.store.scores import Example
from ...plugin.store.surveys import SurveyStore
from ...plugin.store.targets import Target
from ...plugin.store.views import image_slices
from . import widgets as ui
from .focus import Focus
from .page import action, noun
from .tagging import TaggingPage
from .widgets import Child, Event, Widget, on

PROBED_FILES = 20
SHARED_COMMANDS = ("survey", "export_cleaned", "report")
MOST_EXCLUDED = 1000  # Their ids travel with every request of the App.
PATIENCE_SECONDS = 0.5
PENDING = "This analysis is on its way. Its result will appear here."

_CHECKER = ThreadPoolExecutor(1, "eigenlens-changes")


@lru_cache(maxsize=16)
def _staleness(run: Run, revision: str) -> Future[str | None]:
    return _CHECKER.submit(provenance.staleness, run)


@lru_cache(maxsize=128)
def _thumbnails(run: Run, sources: tuple[Source, ...]) -> list[str | None]:
    return thumbnails(sources, run.scale)


class RunPage[ShownRun: Run](TaggingPage):
    """Subclasses name their tab, and draw a run or the welcome that stands in for one."""

    tab: ClassVar[str]

    def __init__(self, ctx: foo.ExecutionContext) -> None:
        super().__init__(ctx)
        self.unreadable: list[str] = []

    def draw_run(self) -> Widget:
        raise NotImplementedError

    def draw_welcome(self) -> Widget:
        raise NotImplementedError

    def run_to_map(self) -> str | None:
        """Name the run of components that the menu offers to map in 2-D, if it does."""
        return None

    @cached_property
    def all_headers(self) -> list[records.Header]:
        """The dataset's runs, oldest first. One of a newer format is left out."""
        found = []
        for key in list_runs(self.dataset):
            try:
                found.append(records.read_header(self.dataset, key))
            except InputError as refusal:
                self.unreadable.append(str(refusal))
        return sorted(found, key=lambda header: header.model_id)

    @cached_property
    def headers(self) -> dict[str, records.Header]:
        """The runs to choose from."""
        return {header.key: header for header in self.all_headers if header.analysis in self.analyses}

    @property
    def analyses(self) -> list[str]:
        return [name for name, entry in ANALYSES.items() if entry.tab == self.tab]

    @property
    def header(self) -> records.Header:
        """That of the chosen run."""
        if not self.headers:
            raise InputError("That run has been deleted.")
        return self.headers.get(self.state.get("run", "")) or next(iter(self.headers.values()))

    @property
    def run(self) -> ShownRun:
        """The chosen run."""
        return self.load(self.header)

    def load(self, header: records.Header) -> Any:
        """Give the same object until the run changes, so that it can key a cache."""
        return shared_run(self.dataset, header)

    @property
    def n_samples(self) -> int:
        """Keys a cache, so that deleted samples leave it."""
        return estimated_count(self.dataset)

    @property
    def marks(self) -> dict[str, Any]:
        """What the grid's focus says of the chosen run."""
        marks = self.focus.marks if self.focus else {}
        return marks if self.headers and marks.get("model") == self.header.model_id else {}

    @property
    def missing_field(self) -> Widget | None:
        """A notice to draw in place of what needs all the run's fields, if the user has deleted one."""
        text = "A field of this run has been deleted. Compute the run again, or delete it."
        return None if self.run.present_paths == self.header.paths else ui.notice(text, severity="warning")

    def show(self, target: Target, focus: Focus) -> None:
        """Point the grid at what the chosen run says, less the rows that have changed since it said so."""
        if not self.headers:
            self.point_grid(target, focus)
            return
        edited = sorted(self._edited())
        if len(edited) > MOST_EXCLUDED:
            raise InputError(f"{len(edited):,} samples have changed since this run. Refresh it first.")
        # The marks are signed, so that no other run takes them for its own.
        self.point_grid(
            target, replace(focus, marks=focus.marks | {"model": self.header.model_id}, excluded=edited)
        )

    def unchanged(self, examples: Sequence[Example]) -> list[Example]:
        """Leave out the examples whose labels or scores have changed since the run."""
        edited = self._edited()
        return [example for example in examples if example.owner_id not in edited]

    def pictures_of(
        self,
        examples: Sequence[Example],
        event: Callable[[Example], Event],
        caption: Callable[[Example], str | None] = lambda example: f"{example.value:.3g}",
    ) -> list[Widget]:
        """Show items as the run saw them."""
        sources = _thumbnails(self.run, tuple(example.source for example in examples))
        return [
            ui.picture(source, example.source.path, event(example), caption(example))
            for example, source in zip(examples, sources, strict=True)
        ]

    def draw(self) -> Widget:
        try:
            content = [*self._notices(), self.draw_run()] if self.headers else [self._checked_welcome()]
        except InputError as refusal:  # The chooser stays, to delete a damaged run or to leave it.
            content = [ui.notice(str(refusal), severity="warning" if self.headers else "info")]
        warnings = [ui.notice(text, severity="warning") for text in self.unreadable]
        return ui.column(*warnings, bool(self.headers) and self._chooser(), *content)

    def welcome(
        self, title: str, explanation: Sequence[str], label: str, ask: bool = False, **params: Any
    ) -> Widget:
        """Explain an empty tab, with one button that runs its first analysis on the whole dataset."""
        compute = on(self.run_operator, name=self.analyses[0], ask=ask, view_target="BASE_VIEW", **params)
        if self.is_pending(self.analyses[0]):
            last = ui.notice(PENDING, ui.button("Compute it now", compute, "quiet"))
        else:
            last = ui.row(ui.button(label, compute, "primary"))
        return ui.column(ui.text(title, "title"), *map(ui.text, explanation), last)

    def is_pending(self, analysis: str) -> bool:
        """Tell whether the survey is going to run an analysis."""
        status = SurveyStore(self.dataset).status()
        return bool(status and analysis in status.pending)

    @action
    def choose_run(self, value: str) -> None:
        self.state = {"run": value}

    @action
    def show_skipped(self, reason: str | None = None) -> None:
        ids = [id_ for id_, why in self.run.skipped.items() if reason in (None, why)]
        focus = Focus(
            "those that could not be used", ids=ids, reason=reason or "unreadable", marks={"skipped": True}
        )
        self.show(self.run.header.target, focus)

    @action
    def score_the_rest(self) -> None:
        self.run_operator("apply_run", ask=False, key=self.run.key, only_unscored=True, view_target="DATASET")

    @action
    def refresh(self) -> None:
        ask = bool(provenance.missing_arguments(self.header))
        self.run_operator(self.header.analysis, ask, start_from=self.header.key, view_target="RUN")

    def _checked_welcome(self) -> Widget:
        check_images(self.unfocused_grid)
        return self.draw_welcome()

    def _chooser(self) -> Widget:
        commands = {}
        for name in self.analyses:
            # In a view of patches or frames, the base view is all of those.
            start = {"start_from": self.header.key} if name == self.header.analysis else {}
            commands[f"{ANALYSES[name].label}…"] = on(
                self.run_operator, name=name, view_target="BASE_VIEW", **start
            )
        if key := self.run_to_map():
            commands[f"{TOOLS['map_components'].label}…"] = on(
                self.run_operator, name="map_components", view_target="BASE_VIEW", key=key
            )
        for name in SHARED_COMMANDS:
            commands[f"{TOOLS[name].label}…"] = on(self.run_operator, name=name, view_target="DATASET")
        commands["Delete this run…"] = on(self.run_operator, name="delete_run", key=self.header.key)
        results = {key: ANALYSES[header.analysis].result for key, header in self.headers.items()}
        options = {key: key if key == result else f"{key}: {result}" for key, result in results.items()}
        return ui.row(
            ui.select("Run", self.header.key, options, on(self.choose_run)),
            ui.spacer(),
            ui.menu("Actions", commands),
        )

    def _notices(self) -> list[Child]:
        run, target = self.run, self.run.header.target
        notices = [
            ui.text(provenance.describe(run), "hint"),
            self.stale_notice(run, on(self.refresh)),
            *map(ui.notice, run.body.notes),
        ]
        if run.skipped:
            show = ui.button("Show them", on(self.show_skipped), "quiet")
            notices.append(
                ui.notice(f"{noun(target, len(run.skipped))} could not be used.", show, severity="warning")
            )
            if "skipped" in self.marks:
                notices.append(self._reasons())
        if run.can_apply and (unscored := run.count_unscored()) > 0:
            score = ui.button("Score them", on(self.score_the_rest), "quiet")
            where = ", counting the other slices" if scopes.is_of_some_slices(run.body.view) else ""
            notices.append(ui.notice(f"No score yet for {noun(target, unscored)}{where}.", score))
        if self._grid_needs_previews():
            make = on(self.run_operator, name="make_previews", ask=False, view_target="DATASET")
            notices.append(
                ui.notice("The grid cannot show this file format.", ui.button("Make previews", make, "quiet"))
            )
        return notices

    def _edited(self) -> frozenset[str]:
        """Ask behind any check that is under way, whose answer spares this one most of its reading."""
        return _CHECKER.submit(self.run.changes).result().edited

    def stale_notice(self, run: Run, refresh: Event) -> Child:
        checking = _staleness(run, revision_of(run.header.target.collection(self.dataset)))
        wait([checking], PATIENCE_SECONDS)
        if text := self.when_ready(checking):
            left_out = " Clicks leave the changed ones out." if run.changes().edited else ""
            return ui.notice(text + left_out, ui.button("Refresh", refresh, "quiet"), severity="warning")
        return None

    def _reasons(self) -> Widget:
        commonest = Counter(self.run.skipped.values()).most_common(20)
        rows = [([reason, f"{count:,}"], on(self.show_skipped, reason=reason)) for reason, count in commonest]
        return ui.table(["Reason", "Count"], rows)

    def _grid_needs_previews(self) -> bool:
        if self.dataset.app_config.grid_media_field != "filepath" or self.run.header.target.frames:
            return False
        return needs_previews(image_slices(self.dataset).limit(PROBED_FILES).values("filepath"))
