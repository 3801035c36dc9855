"""The bar at the foot of every page, which tags what the grid shows, and undoes that."""

import json
import zlib
from itertools import chain

from fiftyone.core.collections import SampleCollection

from ...plugin.core.errors import InputError
from ...plugin.store import decisions
from ...plugin.store.decisions import Tagging
from ...plugin.store.tags import KEEP, TAG
from ...plugin.store.targets import Target
from ...plugin.workflows.impact import Loss, removal_impact
from . import widgets as ui
from .focus import Focus
from .page import Page, action, noun
from .widgets import Child, Widget, on

IMPACT_ROWS = 8


class TaggingPage(Page):
    """State: the `removal` that the dialog asks about, with its `reason` and what was `seen` then."""

    def draw_frame(self) -> list[Child]:
        return [self._bar(), self._confirmation()]

    @property
    def has_chosen(self) -> bool:
        """Whether the user has picked some rows, by selecting them or through a panel."""
        return bool(self.selected or (self.focus and self.focus.reason is not None))

    @property
    def seen(self) -> int:
        """Stands for what the grid shows. A decision carries it, so that it cannot hit something else."""
        shown = [self.request.get(part) or None for part in ("filters", "view_name")]
        focus = self.focus and [self.focus.text, self.focus.ids, self.focus.excluded]
        return zlib.crc32(json.dumps([shown, focus, sorted(self.selected)], sort_keys=True).encode())

    @action
    def clear_selection(self) -> None:
        self.select([])

    @action
    def ask_to_tag(self, seen: int) -> None:
        self._check_seen(seen)
        self.state["removal"] = {"reason": (self.focus and self.focus.reason) or "", "seen": seen}

    @action
    def edit_reason(self, value: str) -> None:
        if "removal" in self.state:
            self.state["removal"] |= {"reason": value}

    @action
    def dismiss(self) -> None:
        self.state.pop("removal", None)

    @action
    def tag(self) -> None:
        # A second click on the button finds the dialog closed.
        if asked := self.state.pop("removal", None):
            self._check_seen(asked["seen"])
            self.decide(TAG, asked["reason"])

    @action
    def keep(self, seen: int) -> None:
        self._check_seen(seen)
        self.decide(KEEP, self.focus.reason if self.focus else None)

    @action
    def undo(self, time: str) -> None:
        latest = decisions.latest(self.dataset)
        if latest and str(latest[0].time) == time:  # A second click must not undo the decision before it.
            self.take_back(latest)
            self.reload_app()

    def take_back(self, decision: list[Tagging]) -> None:
        """Undo a decision, and show its rows."""
        targets, ids, reasons = zip(
            *(decisions.undo(self.unfocused_grid, each) for each in decision), strict=True
        )
        self.reopen(targets[0], [*chain(*ids)], reasons[0])

    def undo_label(self, decision: list[Tagging]) -> str:
        parts = (f"{'tagging' if each.tag == TAG else 'keeping'} {each.tagged:,}" for each in decision)
        return f"Undo {' and '.join(parts)}"

    def reopen(self, target: Target, ids: list[str], reason: str | None) -> None:
        """Show the rows whose decision has just been undone."""
        self.point_grid(target, Focus("those whose decision was undone", ids=ids, reason=reason or ""))

    def decide(self, tag: str, reason: str | None) -> None:
        """Give the chosen rows the tag "remove" or "keep"."""
        rows = self.chosen()
        tagging = decisions.add_tag(rows, tag, self.reasons(rows, reason or None), self.overrules(rows, tag))
        if not tagging.tagged:
            raise InputError(f"Nothing that the grid shows lacks the tag '{tag}'.")
        if tagging.reversed or tagging.passed_over:
            self.announce(str(tagging))
        self.select([])
        self.reload_app()

    def reasons(self, rows: SampleCollection, reason: str | None) -> str | dict[str, str] | None:
        """Give what to record for some rows, or for each of them, when the user has accepted a reason."""
        return reason

    def more_buttons(self) -> list[Child]:
        """Offer more things to do with the chosen rows."""
        return []

    def _check_seen(self, seen: int) -> None:
        if seen != self.seen or self.renew_grid():
            raise InputError(
                "The grid has changed, so nothing more was decided. Look at it, and decide again."
            )

    def chosen(self) -> SampleCollection:
        """Give the rows to decide. A selected row that the grid no longer shows is not among them."""
        if self.selected:
            return self.grid.select(self.selected)
        return self.grid if self.has_chosen else self.grid.limit(0)

    def overrules(self, rows: SampleCollection, tag: str) -> bool:
        """A reversal is deliberate if the rows were selected by hand, or if all of them are decided."""
        return bool(self.selected) or not decisions.plan(rows, tag, overrule=False).changed

    def _bar(self) -> Widget | None:
        latest = decisions.latest(self.dataset)
        parts: list[Child] = []
        if self.selected:
            shown = len(self.chosen())
            hidden = f", and {len(self.selected) - shown:,} out of sight that stay as they are"
            parts.append(ui.text(f"{shown:,} selected{hidden if shown < len(self.selected) else ''}"))
            parts.append(ui.button("Clear selection", on(self.clear_selection), "quiet"))
        elif self.focus:
            parts += [ui.text(f"Grid: {self.focus.text}"), ui.button("Clear", on(self.unfocus), "quiet")]
        elif not latest:
            return None
        parts.append(ui.spacer())
        if latest:
            label = self.undo_label(latest)
            parts.append(ui.button(label, on(self.undo, time=str(latest[0].time)), key="u", decides=True))
        keep, ask = (
            on(each, seen=self.seen) if self.has_chosen else None for each in (self.keep, self.ask_to_tag)
        )
        return ui.footer(
            *parts,
            *self.more_buttons(),
            ui.button("Keep", keep, key="k", decides=True),
            ui.button("Tag for removal", ask, "primary", key="r", decides=True),
        )

    def _confirmation(self) -> Widget | None:
        if "removal" not in self.state:
            return None
        rows = self.chosen()
        changed, reversed_, passed_over, unchanged = decisions.plan(rows, TAG, self.overrules(rows, TAG))
        what = noun(Target.of(rows), len(changed))
        going = decisions.untagged(rows if reversed_ else decisions.untagged(rows, KEEP))
        reversal = f"You chose to keep {len(reversed_):,} of them. This reverses that."
        return ui.dialog(
            f"Tag {what} for removal?",
            ui.column(
                ui.text(f"They get the tag '{TAG}'. Nothing is deleted, and you can undo it."),
                bool(reversed_) and ui.notice(reversal, severity="warning"),
                passed_over > 0
                and ui.text(f"Passed over, as you chose to keep them: {passed_over:,}.", "hint"),
                unchanged > 0 and ui.text(f"Tagged for removal already: {unchanged:,}.", "hint"),
                *_impact(removal_impact(going)[:IMPACT_ROWS]),
                ui.entry("Reason", self.state["removal"]["reason"], on(self.edit_reason)),
            ),
            confirm=ui.button(f"Tag {what}", on(self.tag) if changed else None, "primary"),
            dismiss=on(self.dismiss),
        )


def _impact(losses: list[Loss]) -> list[Child]:
    drained = ", ".join(loss.group for loss in losses if loss.drains)
    warning = ui.notice(f"This takes much of: {drained}.", severity="warning")
    rows = [
        ([group, f"{lost:,} of {total:,}", f"{lost / total:.0%}"], None) for group, lost, total, _ in losses
    ]
    return [bool(drained) and warning, bool(rows) and ui.table(["Class or split", "Loses", "Share"], rows)]
