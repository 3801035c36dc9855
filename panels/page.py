"""What every tab's page does with an event: run its action, then draw itself again.

The browser keeps a page's small state and sends it with each event, so the server holds none.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import fiftyone as fo
import fiftyone.operators as foo
from bson import json_util
from fiftyone.core.collections import SampleCollection

from ..plugin.analyses.impact import Loss, removal_impact
from ..plugin.core.errors import InputError
from ..plugin.core.words import counted
from ..plugin.store import removals
from ..plugin.store.targets import Target
from ..plugin.store.views import grid_view
from . import widgets as ui
from .focus import Focus
from .widgets import Child, Widget, on

IMPACT_ROWS = 8
BACKGROUND = ThreadPoolExecutor(1, "eigenlens-panel")

Result = TypeVar("Result")
Entry = TypeVar("Entry")
Action = TypeVar("Action", bound=Callable[..., None])


def action(method: Action) -> Action:
    """Allow the browser to call a method."""
    method.is_action = True  # type: ignore[attr-defined]
    return method


def noun(target: Target, count: int) -> str:
    """Count things in words: "1 sample", "2,500 objects"."""
    return counted(count, "object" if target.labels else "frame" if target.frames else "sample")


class Page:
    """One request to a tab. All pages end in the same bar, which tags what the grid shows."""

    def __init__(self, ctx: foo.ExecutionContext) -> None:
        self.ctx = ctx
        self.dataset: fo.Dataset = ctx.dataset
        self.state: dict[str, Any] = dict(ctx.params.get("page_state") or {})
        self.request = dict(ctx.request_params)
        self.focus = Focus.from_stages(self.request.get("extended"))
        self._effects: dict[str, Any] = {}

    def draw(self) -> Widget:
        raise NotImplementedError

    def respond(self) -> dict[str, Any]:
        """Return the page, its state, and what the App should do."""
        problem = None
        try:
            if event := self.ctx.params.get("event"):
                method = getattr(self, event["action"])
                if method.is_action:
                    method(**event["arguments"])
        except InputError as refusal:
            problem = ui.notice(str(refusal), severity="error")
        try:
            page = ui.column(problem, self.draw(), self._grid_bar(), self._confirmation())
        except InputError as refusal:
            page = ui.column(ui.notice(str(refusal), severity="error"))
        return {"page": page, "state": self.state, "effects": self._effects}

    @property
    def grid(self) -> SampleCollection:
        """What the grid shows."""
        return grid_view(self.dataset, self.request)

    @cached_property
    def unfocused_grid(self) -> SampleCollection:
        """What the grid would show without any panel's focus."""
        return grid_view(self.dataset, self.request | {"extended": None})

    def show(self, target: Target, focus: Focus) -> None:
        """Point the grid at samples, frames or objects, switching it to such rows if it shows others."""
        if Target.of(self.unfocused_grid) != target:
            stages = target.rows_of(self.unfocused_grid).view()._serialize()
            self._effects["view"] = json_util.loads(json_util.dumps(stages), object_hook=dict)
            self.request |= {"view": stages, "filters": None, "view_name": None}
        self.focus = focus.within_limit()
        self.request["extended"] = self._effects["stages"] = self.focus.to_stages()

    def when_ready(self, work: Future[Result]) -> Result | None:
        """Give the result of work on `BACKGROUND`, or else None, and have the page drawn again shortly."""
        if work.done():
            return work.result()
        self._effects["again"] = True
        return None

    def paged(self, entries: Sequence[Entry], count: int) -> tuple[Sequence[Entry], Child]:
        """Give the `count` entries on the open `sheet`, and the buttons that turn it if there are more."""
        sheets = max(1, math.ceil(len(entries) / count))
        sheet = min(self.state.get("sheet", 0), sheets - 1)
        back, forth = (
            on(self.remember, name="sheet", value=to) if 0 <= to < sheets else None
            for to in (sheet - 1, sheet + 1)
        )
        shown = entries[sheet * count :][:count]
        return shown, sheets > 1 and ui.row(
            ui.text(f"{sheet * count + 1:,} to {sheet * count + len(shown):,} of {len(entries):,}", "hint"),
            ui.button("Previous page", back, "quiet"),
            ui.button("Next page", forth, "quiet"),
        )

    def reload_app(self) -> None:
        """Have the App fetch the grid and its counts again."""
        self._effects["reload"] = True

    @action
    def remember(self, name: str, value: Any = None) -> None:
        self.state[name] = value

    @action
    def browse(self, name: str, value: str = "") -> None:
        """Remember a search or an order, and start again from the first sheet."""
        self.state |= {name: value, "sheet": 0}

    @action
    def run_operator(self, name: str, ask: bool = True, **params: Any) -> None:
        self._effects["operator"] = {"name": name, "ask": ask, "params": params}

    @action
    def unfocus(self) -> None:
        self.focus = self.request["extended"] = self._effects["stages"] = None

    @action
    def ask_to_tag(self) -> None:
        self.state["removal_reason"] = (self.focus and self.focus.reason) or ""

    @action
    def tag(self) -> None:
        # A second click on the button finds the dialog closed, and must not tag what the grid shows by then.
        if (reason := self.state.pop("removal_reason", None)) is not None:
            self.decide(removals.TAG, reason)

    @action
    def undo(self) -> None:
        if latest := removals.latest(self.dataset):
            removals.undo(self.unfocused_grid, latest)
        self.reload_app()

    def decide(self, tag: str, reason: str | None) -> None:
        """Give the chosen rows the tag "remove" or "keep"."""
        removals.add_tag(self._undecided(), tag, reason or None)
        self.reload_app()

    def decisions(self) -> list[Child]:
        """Offer more things to do with the chosen rows."""
        return []

    @property
    def has_chosen(self) -> bool:
        """Whether the user has picked some rows, by selecting them or through a panel."""
        return bool(self.ctx.selected or (self.focus and self.focus.reason is not None))

    def _chosen(self) -> SampleCollection:
        if self.ctx.selected:
            return self.unfocused_grid.select(self.ctx.selected)
        return self.grid if self.has_chosen else self.grid.limit(0)

    def _undecided(self) -> SampleCollection:
        """Narrow the chosen rows: only selecting a row by hand overrules a decision to keep it."""
        rows = removals.untagged(self._chosen())
        return rows if self.ctx.selected else removals.untagged(rows, removals.KEEP)

    def _grid_bar(self) -> Widget | None:
        latest = removals.latest(self.dataset)
        parts: list[Child] = []
        if self.ctx.selected:
            parts.append(ui.text(f"{len(self.ctx.selected):,} selected"))
        elif self.focus:
            parts += [ui.text(f"Grid: {self.focus.text}"), ui.button("Clear", on(self.unfocus), "quiet")]
        elif not latest:
            return None
        parts.append(ui.spacer())
        if latest:
            verb = "tagging" if latest.tag == removals.TAG else "keeping"
            parts.append(ui.button(f"Undo {verb} {latest.tagged:,}", on(self.undo), key="u"))
        ask = on(self.ask_to_tag) if self.has_chosen else None
        return ui.footer(*parts, *self.decisions(), ui.button("Tag for removal", ask, "primary", key="r"))

    def _confirmation(self) -> Widget | None:
        if (reason := self.state.get("removal_reason")) is None:
            return None
        rows = self._undecided()
        count = len(rows)
        what, decided = noun(Target.of(rows), count), len(self._chosen()) - count
        return ui.dialog(
            f"Tag {what} for removal?",
            ui.column(
                ui.text(f"They get the tag '{removals.TAG}'. Nothing is deleted, and you can undo it."),
                decided > 0
                and ui.text(f"{decided:,} more are tagged to be kept or removed already.", "hint"),
                *_impact(removal_impact(rows)[:IMPACT_ROWS]),
                ui.entry("Reason", reason, on(self.remember, name="removal_reason")),
            ),
            confirm=ui.button(f"Tag {what}", on(self.tag) if count else None, "primary"),
            dismiss=on(self.remember, name="removal_reason"),
        )


def _impact(losses: list[Loss]) -> list[Child]:
    drained = ", ".join(loss.group for loss in losses if loss.drains)
    warning = ui.notice(f"This takes much of: {drained}. Odd is not the same as wrong.", severity="warning")
    rows = [
        ([group, f"{lost:,} of {total:,}", f"{lost / total:.0%}"], None) for group, lost, total, _ in losses
    ]
    return [bool(drained) and warning, bool(rows) and ui.table(["Class or split", "Loses", "Share"], rows)]
