"""The rows about copies, above the queue of edge cases."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import NamedTuple

from fiftyone.core.collections import SampleCollection

from ...plugin.analyses.copies import TITLES, CopiesRun, CopyGroup, Member
from ...plugin.core.errors import InputError
from ...plugin.core.images import Source
from ...plugin.core.words import counted, first_few
from ...plugin.figures.copies import pair_pictures
from ...plugin.store import decisions
from ...plugin.store.columns import revision_of
from ...plugin.store.tags import TAG
from ...plugin.store.targets import Target
from ..kit import widgets as ui
from ..kit.focus import MOST_IDS, Focus
from ..kit.page import action, noun
from ..kit.widgets import Child, Widget, on
from .queue import QueuePage

PAIRS_A_PAGE = 6
PAIR_WIDTH = 300
PAIRS_IN_A_STRIP = 5


class Topic(NamedTuple):
    """What can be done about one row of copies.

    Attributes:
        remedy: The label of its button, if it has one.
        removed: Gives the members of a group that the button removes.
        reason: What to record for those.
    """

    remedy: str = ""
    removed: Callable[[CopyGroup], list[Member]] = lambda group: []
    reason: str = ""


TOPICS = {
    "leaks": Topic(
        "Remove the training side",
        lambda group: group.leaked,
        "copy of a held-out image",
    ),
    "conflicts": Topic(),
    "copies": Topic(
        "Keep the best of each",
        lambda group: group.members[1:],
        "spare copy",
    ),
}


@lru_cache(maxsize=2)
def _groups(run: CopiesRun, revision: str) -> dict[str, list[CopyGroup]]:
    return run.groups_by_topic()


@lru_cache(maxsize=64)
def _pair_pictures(run: CopiesRun, first: str, second: str) -> list[str | None]:
    return pair_pictures(Source(first), Source(second), run.scale)


class ReviewPage(QueuePage):
    """State: the sheet of `pairs`, and the `offer` to extend the latest decision to its images' copies."""

    @cached_property
    def groups(self) -> dict[str, list[CopyGroup]]:
        """The groups of each topic."""
        run = self._copies
        return _groups(run, revision_of(run.header.target.collection(self.dataset)))

    @action
    def open_topic(self, name: str, value: int | None = None) -> None:
        """Show a topic's groups in the grid, or one of them. Only a selection can be decided there."""
        groups = [group for group in self.groups[name] if value in (None, group.value)]
        ids = [member.id for group in groups for member in group.members]
        text = f"{name}, the best of each group first" if value is None else f"group {value} of copies"
        if name != self._marked("topic"):
            self.state.pop("pairs", None)
        self.point_grid(self._copies.header.target, Focus(text, ids=ids, ordered=True, marks={"topic": name}))

    @action
    def remedy(self, name: str) -> None:
        marks = {"topic": name, "remedy": name}
        focus = Focus(
            f"each {TOPICS[name].reason}", ids=self._removed(name), reason=TOPICS[name].reason, marks=marks
        )
        self._ask_about(focus)

    @action
    def take_offer(self) -> None:
        if offer := self.state.pop("offer", None):
            focus = Focus("their copies", ids=offer["ids"], reason=offer["reason"] or "")
            if offer["tag"] == TAG:
                self._ask_about(focus)
            else:
                self.select([])
                self.point_grid(self._copies.header.target, focus)
                self.decide(offer["tag"], focus.reason)

    def chosen(self) -> SampleCollection:
        """A remedy is for all its images, also those past the most that the grid can be pointed at."""
        name = self._marked("remedy")
        if self.selected or not name:
            return super().chosen()
        return self.unfocused_grid.select(self._removed(name))

    def overrules(self, rows: SampleCollection, tag: str) -> bool:
        """No remedy reverses a decision to keep."""
        return super().overrules(rows, tag) and bool(self.selected or not self._marked("remedy"))

    def decide(self, tag: str, reason: str | None) -> None:
        topic = self._marked("topic")
        ids = [] if topic else self.chosen().limit(MOST_IDS).values("id")
        was_remedy = self._marked("remedy") and not self.selected
        super().decide(tag, reason)
        vars(self).pop("groups", None)
        self.extend_to_copies(ids, tag, reason)
        if was_remedy:
            self.unfocus()

    def extend_to_copies(self, ids: list[str], tag: str, reason: str | None) -> None:
        copies = self._undecided_copies(ids)
        self.state["offer"] = {"ids": copies, "tag": tag, "reason": reason} if copies else None

    def reopen(self, target: Target, ids: list[str], reason: str | None) -> None:
        self.state.pop("offer", None)
        super().reopen(target, ids, reason)

    def more_buttons(self) -> list[Child]:
        if not (offer := self.state.get("offer")):
            return super().more_buttons()
        copies = "copy" if len(offer["ids"]) == 1 else f"{len(offer['ids']):,} copies"
        label = f"Also {'remove' if offer['tag'] == TAG else 'keep'} their {copies}"
        return [ui.button(label, on(self.take_offer), key="c", decides=True), *super().more_buttons()]

    def draw(self) -> Widget:
        try:
            rows = self._copy_rows()
        except InputError as refusal:
            rows = [ui.notice(str(refusal), self._find_button("Find copies"), severity="warning")]
        return ui.column(*rows, super().draw())

    @property
    def _copies(self) -> CopiesRun:
        if self.copies is None:
            raise InputError("That run has been deleted.")
        return self.copies

    def _marked(self, name: str) -> str | None:
        return self.focus.marks.get(name) if self.focus else None

    def _removed(self, name: str) -> list[str]:
        return [member.id for group in self.groups[name] for member in TOPICS[name].removed(group)]

    def _ask_about(self, focus: Focus) -> None:
        self.select([])
        self.point_grid(self._copies.header.target, focus)
        self.ask_to_tag(self.seen)

    def _undecided_copies(self, ids: list[str]) -> list[str]:
        if self.copies is None:
            return []
        group_of = self.copies.group_of
        groups = {group_of[id_] for id_ in ids if id_ in group_of}
        others = [id_ for id_, group in group_of.items() if group in groups][:MOST_IDS]
        decided = decisions.read_decisions(self.dataset, self.copies.header.target, others)
        return [id_ for id_, tag in decided.items() if tag is None]

    def _find_button(self, label: str) -> Widget:
        return ui.button(
            label, on(self.run_operator, name="find_copies", ask=False, view_target="DATASET"), "quiet"
        )

    def _copy_rows(self) -> list[Child]:
        if self.copies is None:
            if self.is_pending("find_copies"):
                return [ui.text("The search for copies is on its way.", "hint")]
            return [ui.row(ui.text("Copies have not been sought.", "hint"), self._find_button("Find copies"))]
        again = on(
            self.run_operator, name="find_copies", ask=False, start_from=self.copies.key, view_target="RUN"
        )
        none = "No copies are left." if self.copies.group_of else "No image has a copy."
        rows = [self._topic_row(name) for name in TOPICS if self.groups[name]]
        return [self.stale_notice(self.copies, again), *(rows or [ui.text(none, "hint")])]

    def _topic_row(self, name: str) -> Widget:
        topic, groups, is_open = TOPICS[name], self.groups[name], name == self._marked("topic")
        images = noun(self._copies.header.target, sum(len(group.members) for group in groups))
        if is_open:
            shown, pager = self.paged(groups, PAIRS_A_PAGE, "pairs")
            pairs = [ui.strip(self._pair(name, group), slots=3) for group in shown]
            content = [ui.gallery(pairs, width=PAIR_WIDTH), pager]
        else:
            content = [
                ui.strip(
                    [each for group in groups[:PAIRS_IN_A_STRIP] for each in self._pair(name, group)[:2]]
                )
            ]
        removed = [member for group in groups for member in topic.removed(group)]
        splits = Counter(member.split for member in removed if member.split)
        where = ", ".join(f"{count:,} in {split}" for split, count in sorted(splits.items()))
        remedy = f"{topic.remedy} (removes {len(removed):,}{where and ': '}{where})"
        return ui.section(
            TITLES[name],
            f"{counted(len(groups), 'picture')} in {images}",
            on(self.open_topic, name=name),
            *content,
            bool(topic.remedy) and ui.row(ui.button(remedy, on(self.remedy, name=name), "primary")),
            selected=is_open,
        )

    def _pair(self, name: str, group: CopyGroup) -> list[Widget]:
        """Show two members and their difference."""
        first, second = group.pair(name) or group.members[:2]
        show = on(self.open_topic, name=name, value=group.value)
        *sources, difference = _pair_pictures(self._copies, first.filepath, second.filepath)
        return [
            *(
                ui.picture(source, member.filepath, show, _caption(member))
                for source, member in zip(sources, (first, second), strict=True)
            ),
            ui.picture(difference, "Their difference", show, "Difference"),
        ]


def _caption(member: Member) -> str:
    classes = sorted(frozenset().union(*member.classes.values()))
    return ", ".join(filter(None, [member.split, first_few(classes, 2)])) or PurePath(member.filepath).name
