"""The Review tab: a queue of groups of odd images, each to be removed or kept."""

from functools import lru_cache
from typing import NamedTuple

from bson import ObjectId

from ..plugin.analyses.edge_cases import EdgeCaseRun
from ..plugin.store import scores
from ..plugin.store.removals import KEEP, TAG
from . import widgets as ui
from .focus import Focus
from .page import action, noun
from .run_page import RunPage
from .widgets import Child, Widget, on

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
    """State: the chosen `run`, the `sheet` of the queue, and the `sizes` that the user gave to entries."""

    tab = "review"

    @property
    def opened(self) -> int | None:
        """The entry that the grid shows."""
        return self.marks.get("entry")

    def members(self, position: int) -> list[str]:
        entry = _queue(self.run)[position]
        return entry.ranked[: self.state.get("sizes", {}).get(str(position), entry.size)]

    @action
    def open(self, position: int) -> None:
        entry = _queue(self.run)[position]
        marks = {"entry": position}
        self.show(
            self.run.header.target,
            Focus(entry.title, ids=self.members(position), ordered=True, reason=entry.reason, marks=marks),
        )
        self.state["sheet"] = position // ROWS_A_PAGE

    @action
    def resize(self, position: int, value: int) -> None:
        self.state["sizes"] = self.state.get("sizes", {}) | {str(position): int(value)}
        self.open(position)

    @action
    def keep(self) -> None:
        self.decide(KEEP, self.focus.reason if self.focus else None)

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

    def decisions(self) -> list[Child]:
        more = bool(self.ctx.selected and self.headers) and ui.button(
            "More like these", on(self.more_like_these), key="m"
        )
        return [more, ui.button("Keep", on(self.keep) if self.has_chosen else None, key="k")]

    def draw_welcome(self) -> Widget:
        explanation = [
            "This ranks the images by how odd they are for this dataset, groups the odd ones, and says why.",
            "You then remove or keep each group.",
            "A small pretrained network is downloaded once. None of your data is sent.",
        ]
        return self.welcome("Review the edge cases", explanation, "Find edge cases")

    def draw_run(self) -> Widget:
        if self.missing_field:
            return self.missing_field
        queue = _queue(self.run)
        if not queue:
            return ui.notice(
                f"Nothing stands out. To see the least typical images anyway, sort by {self.run.fields[0]}."
            )
        shown, pager = self.paged(range(len(queue)), ROWS_A_PAGE)
        following = 0 if self.opened is None else self.opened + 1
        flagged = noun(self.run.header.target, sum(entry.size for entry in queue))
        return ui.column(
            ui.row(
                ui.text(f"{flagged} to review. Odd is not the same as wrong.", "hint"),
                ui.spacer(),
                ui.button(
                    "Previous group",
                    on(self.open, position=following - 2) if following > 1 else None,
                    key="p",
                ),
                ui.button(
                    "Next group",
                    on(self.open, position=following) if following < len(queue) else None,
                    key="n",
                ),
            ),
            *map(self._row, shown),
            pager,
        )

    def _row(self, position: int) -> Widget:
        entry, members, target = _queue(self.run)[position], self.members(position), self.run.header.target
        examples = scores.examples_by_id(self.dataset, target, members[:THUMBNAILS])
        show = on(self.open, position=position)
        pictures = self.pictures_of(examples, lambda _: show, lambda _: None)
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
