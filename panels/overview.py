"""The Overview tab: what the dataset holds, and what is wrong with it."""

from functools import cache, cached_property, lru_cache, partial

import fiftyone as fo

from ..plugin.analyses.components.eigenimages import EigenimageRun
from ..plugin.analyses.splits import count_table
from ..plugin.core.errors import InputError
from ..plugin.figures.pictures import data_uri
from ..plugin.runs.catalog import TABS, TOOLS
from ..plugin.runs.findings import Finding
from ..plugin.runs.saved import shared_run
from ..plugin.store import records
from ..plugin.store.columns import revision_of
from ..plugin.store.items import check_images
from ..plugin.store.surveys import SurveyStore
from ..plugin.store.targets import Target
from ..plugin.store.views import image_slices
from ..plugin.workflows.check import Check, current_findings, missing_results
from .kit import widgets as ui
from .kit.focus import Focus
from .kit.page import action
from .kit.run_page import SHARED_COMMANDS
from .kit.tagging import TaggingPage
from .kit.widgets import Child, Widget, on

SLOTS = 10
EIGENIMAGES = 5
MOST_CLASSES = 5
FINDINGS_A_SHEET = 10
NAMED_FILES = 3
TOPICS = {"leak": "leaks", "conflicting_labels": "conflicts", "copy": "copies"}
"""The row of Review that each finding about copies opens."""


class Overview:
    """What the tab shows of a dataset in one state."""

    def __init__(self, dataset: fo.Dataset) -> None:
        self.check = current_findings(dataset)
        self.counts = count_table(self.check.inventory, MOST_CLASSES)
        self.thumbnails = cache(partial(Finding.thumbnails, count=SLOTS))
        self.missing = missing_results(dataset)


@lru_cache(maxsize=1)
def _overview(dataset_name: str, revision: tuple[str, ...]) -> Overview:
    return Overview(fo.load_dataset(dataset_name))


class OverviewPage(TaggingPage):
    """State: the `sheet`, and whether to list the `dismissed` findings."""

    @cached_property
    def overview(self) -> Overview:
        runs = (header.revision for header in self.headers)
        return _overview(self.dataset.name, (revision_of(Target().collection(self.dataset)), *runs))

    @cached_property
    def headers(self) -> list[records.Header]:
        return records.list_headers(self.dataset)

    @action
    def show(self, name: str, stay: bool = False) -> None:
        """Point the grid at a finding's samples, and turn to the tab that has the evidence."""
        if (finding := self._find(name)) is None or not finding.ids:
            return
        marks = {"finding": name, "topic": TOPICS.get(finding.kind)}
        focus = Focus(
            finding.summary, ids=list(finding.ids), ordered=True, reason=finding.reason, marks=marks
        )
        self.point_grid(finding.target, focus)
        if finding.tab and not stay:
            self.turn_to(finding.tab, finding.run)

    @action
    def set_dismissed(self, name: str, is_dismissed: bool) -> None:
        if finding := self._find(name):
            (finding.dismiss if is_dismissed else finding.restore)()

    def draw(self) -> Widget:
        check_images(image_slices(self.dataset))
        overview = self.overview
        # Dismissing changes neither the samples nor the runs, so it is looked up anew.
        check = Check.of(overview.check.inventory, overview.check.everything, overview.check.notes)
        with_dismissed = self.state.get("dismissed", False)
        shown, pager = self.paged(check.everything if with_dismissed else check.findings, FINDINGS_A_SHEET)
        toggle = ui.button(
            f"{'Hide' if with_dismissed else 'List'} the {len(check.dismissed):,} dismissed",
            on(self.remember, name="dismissed", value=not with_dismissed),
            "quiet",
        )
        title = check.headline
        if overview.missing and not check.findings:
            title = "Nothing wrong has been found so far."
        return ui.column(
            ui.row(ui.text(title, "title"), ui.spacer(), self._menu()),
            self._unchecked(overview.missing),
            *(ui.notice(note, severity="warning") for note in check.notes),
            ui.beside(ui.run_table(overview.counts), self._eigenimages()),
            *(self._section(finding, finding in check.dismissed) for finding in shown),
            ui.row(pager, bool(check.dismissed) and toggle),
        )

    def _find(self, name: str) -> Finding | None:
        return next((finding for finding in self.overview.check.everything if finding.name == name), None)

    def _menu(self) -> Widget:
        commands = {
            f"{TOOLS[name].label}…": on(self.run_operator, name=name, view_target="DATASET")
            for name in ("check", *SHARED_COMMANDS)
        }
        return ui.menu("Actions", commands)

    def _unchecked(self, missing: list[str]) -> Child:
        if not missing:
            return None
        names = ", ".join(missing)
        if (status := SurveyStore(self.dataset).status()) and status.is_running:
            return ui.notice(f"More may follow. Still to come: {names}.")
        start = on(self.run_operator, name="check", ask=False, view_target="DATASET")
        return ui.notice(f"Not computed yet: {names}.", ui.button("Check the dataset", start, "primary"))

    def _eigenimages(self) -> Child:
        header = next((each for each in self.headers if each.analysis == "compute_eigenimages"), None)
        if header is None:
            return None
        try:
            run: EigenimageRun = shared_run(self.dataset, header)
        except InputError as refusal:  # A damaged run must not hide the findings.
            return ui.notice(str(refusal), severity="warning")
        show = on(self.turn_to, tab="components", run=run.key)
        rows = [
            [
                ui.picture(data_uri(ends[end], 128), f"{run.title_of(field)}, {run.ends[end]}", show)
                for field, ends in zip(run.fields[:EIGENIMAGES], run.pictures(), strict=False)
            ]
            for end in (0, 1)
        ]
        return ui.column(
            ui.stack(*(ui.strip(row, EIGENIMAGES) for row in rows)),
            ui.text("Eigen-images. Each column is one of the main ways in which the images differ.", "hint"),
        )

    def _section(self, finding: Finding, is_dismissed: bool) -> Widget:
        show, in_grid = on(self.show, name=finding.name), on(self.show, name=finding.name, stay=True)
        pictures = [ui.picture(source, path, show) for path, source in self.overview.thumbnails(finding)]
        dismiss = on(self.set_dismissed, name=finding.name, is_dismissed=not is_dismissed)
        return ui.section(
            finding.summary,
            "Dismissed" if is_dismissed else finding.severity.capitalize(),
            show,
            ui.column(
                ui.text(finding.advice),
                bool(pictures) and ui.strip(pictures, SLOTS),
                *(ui.text(name, "hint") for name in finding.names[:NAMED_FILES]),
            ),
            ui.row(
                bool(finding.ids) and ui.button("Show in the grid", in_grid, "quiet"),
                bool(finding.tab) and ui.button(f"Open {TABS[finding.tab]}", show, "quiet"),
                ui.spacer(),
                ui.button("Restore" if is_dismissed else "Dismiss", dismiss, "quiet"),
            ),
            selected=bool(self.focus and self.focus.marks.get("finding") == finding.name),
            severity=None if is_dismissed else finding.severity,
        )
