"""The Review panel: a queue of groups of odd images, each to be removed or kept."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from bson import ObjectId

from ..plugin.analyses.edge_cases import EdgeCaseRun
from ..plugin.store import scores
from ..plugin.store.items import check_images
from ..plugin.store.removals import KEEP, TAG
from . import widgets as ui
from .focus import Focus
from .page import action, noun
from .run_page import RunPage
from .widgets import Widget, on

ROWS_A_PAGE = 8
THUMBNAILS = 10
MOST_SINGLES = 2000
MORE_ALIKE = 20


class Entry(NamedTuple):
    """One row of the queue: a group, or the single oddities.

    Attributes:
        title: What its members have in common.
        reason: What to record when they are removed.
        size: How many members it has.
        ranked: The ids of its members, and then of the nearest others.
    """

    title: str
    reason: str
    size: int
    ranked: list[str]


@lru_cache(maxsize=4)
def _queue(run: EdgeCaseRun) -> list[Entry]:
    entries = [
        Entry(group.reason, group.reason, group.count, [id_ for id_, _ in run.candidates(group.value)])
        for group in run.groups
    ]
    score, group = run.field_names[:2]
    others = scores.find_examples(
        run.dataset, run.header.target.path(score), descending=True, count=MOST_SINGLES, where={group: None}
    )
    if flagged := sum(example.value >= run.threshold for example in others):
        ranked = [example.id for example in others[: max(3 * flagged, 50)]]
        entries.append(Entry("Single oddities, the oddest first", "single oddity", flagged, ranked))
    return entries


class ReviewPage(RunPage[EdgeCaseRun]):
    """State: the chosen `run`, the `page` of the queue, and the `sizes` that the user gave to entries."""

    panel = "eigenlens_review"

    @cached_property
    def opened(self) -> int | None:
        """The entry that the grid shows."""
        marks = self.focus.marks if self.focus else {}
        return marks.get("entry") if marks.get("model") == self.run.header.model_id else None

    def members(self, position: int) -> list[str]:
        entry = _queue(self.run)[position]
        return entry.ranked[: self.state.get("sizes", {}).get(str(position), entry.size)]

    @action
    def open(self, position: int) -> None:
        entry = _queue(self.run)[position]
        marks = {"entry": position, "model": self.run.header.model_id}
        self.show(
            self.run.header.target,
            Focus(entry.title, ids=self.members(position), ordered=True, reason=entry.reason, marks=marks),
        )
        self.opened, self.state["page"] = position, position // ROWS_A_PAGE

    @action
    def resize(self, position: int, value: int) -> None:
        self.state["sizes"] = self.state.get("sizes", {}) | {str(position): int(value)}
        self.open(position)

    @action
    def keep(self) -> None:
        self.decide(KEEP, self.focus.reason if self.focus else None)

    @action
    def turn_page(self, value: str) -> None:
        self.state["page"] = int(value) // ROWS_A_PAGE

    @action
    def more_like_these(self) -> None:
        selected = list(self.ctx.selected)
        alike = [id_ for id_ in self.run.similar(selected, len(selected) + MORE_ALIKE) if id_ not in selected]
        ids = selected + alike[:MORE_ALIKE]
        self.show(
            self.run.header.target, Focus("the selection and more like it", ids=ids, ordered=True, reason="")
        )
        self.ctx.ops.set_selected_samples(ids)

    def decide(self, tag: str, reason: str | None) -> None:
        """Go on to the next entry, once the whole of this one has been decided."""
        super().decide(tag, reason)
        if not self.ctx.selected and self.opened is not None and self.opened + 1 < len(_queue(self.run)):
            self.open(self.opened + 1)

    def decisions(self) -> list[Widget]:
        more = [ui.button("More like these", on(self.more_like_these), key="m")] * bool(
            self.ctx.selected and self.headers
        )
        return [*more, ui.button("Keep", on(self.keep) if self.has_chosen else None, key="k")]

    def draw_welcome(self) -> Widget:
        check_images(self.unfocused_grid)
        explanation = [
            "This ranks the images by how odd they are for this dataset, groups the odd ones, and says why.",
            "You then remove or keep each group.",
            "A small pretrained network is downloaded once. None of your data is sent.",
        ]
        return self.welcome("Review the edge cases", explanation, "Find edge cases")

    def draw_run(self) -> Widget:
        if len(self.run.present_paths) < len(self.run.header.paths):
            return ui.notice(
                "This run's fields have been deleted. Compute it again, or delete it.", severity="warning"
            )
        queue = _queue(self.run)
        if not queue:
            return ui.notice(
                f"Nothing stands out. To see the least typical images anyway, sort by {self.run.fields[0]}."
            )
        first = min(self.state.get("page", 0), (len(queue) - 1) // ROWS_A_PAGE) * ROWS_A_PAGE
        shown = range(first, min(first + ROWS_A_PAGE, len(queue)))
        following = 0 if self.opened is None else self.opened + 1
        flagged = noun(self.run.header.target, sum(entry.size for entry in queue))
        return ui.column(
            ui.row(
                ui.text(f"{flagged} to review. Odd is not the same as wrong.", "hint"),
                ui.spacer(),
                ui.button(
                    "Previous", on(self.open, position=following - 2) if following > 1 else None, key="p"
                ),
                ui.button(
                    "Next", on(self.open, position=following) if following < len(queue) else None, key="n"
                ),
            ),
            *map(self._row, shown),
            len(queue) > ROWS_A_PAGE and self._pager(first, len(queue)),
        )

    def _row(self, position: int) -> Widget:
        entry, members, target = _queue(self.run)[position], self.members(position), self.run.header.target
        examples = scores.examples_by_id(self.dataset, target, members[:THUMBNAILS])
        show = on(self.open, position=position)
        thumbnails = self.thumbnails([example.source for example in examples])
        pictures = [
            ui.picture(source, example.source.path, show)
            for example, source in zip(examples, thumbnails, strict=True)
        ]
        among = {"$in": [ObjectId(id_) for id_ in members]}
        decided = [
            f"{count:,} {word}"
            for tag, word in [(TAG, "removed"), (KEEP, "kept")]
            if (count := scores.count_items(self.dataset, target, {"_id": among, "tags": tag}))
        ]
        is_open = position == self.opened
        resize = on(self.resize, position=position)
        return ui.section(
            entry.title,
            ", ".join([noun(target, len(members)), *decided]),
            show,
            ui.strip(pictures),
            is_open and ui.slider("Take the first", len(members), (1, len(entry.ranked)), 1, resize),
            selected=is_open,
        )

    def _pager(self, first: int, length: int) -> Widget:
        pages = {
            str(start): f"{start + 1}–{min(start + ROWS_A_PAGE, length)}"
            for start in range(0, length, ROWS_A_PAGE)
        }
        return ui.row(ui.toggle("Rows", str(first), pages, on(self.turn_page)))
