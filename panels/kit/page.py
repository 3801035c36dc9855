"""What every tab's page does with an event: run its action, then draw itself again.

The browser keeps a page's small state and sends it with each event, so the server holds none.
"""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import fiftyone as fo
import fiftyone.operators as foo
from fiftyone.core.collections import SampleCollection

from ...plugin.core.errors import InputError
from ...plugin.core.words import counted
from ...plugin.store import scopes
from ...plugin.store.internals import stages_as_json
from ...plugin.store.targets import Target
from ...plugin.store.views import grid_view, image_slices, is_outdated, without_focus
from . import widgets as ui
from .focus import Focus
from .widgets import Child, Widget, on

BACKGROUND = ThreadPoolExecutor(1, "eigenlens-panel")


def action[Action: Callable[..., None]](method: Action) -> Action:
    """Allow the browser to call a method."""
    method.is_action = True  # type: ignore[attr-defined]
    return method


def noun(target: Target, count: int) -> str:
    """Count things in words: "1 sample", "2,500 objects"."""
    return counted(count, "object" if target.labels else "frame" if target.frames else "sample")


class Page:
    """One request to a tab."""

    def __init__(self, ctx: foo.ExecutionContext) -> None:
        self.ctx = ctx
        self.dataset: fo.Dataset = ctx.dataset
        self.state: dict[str, Any] = dict(ctx.params.get("page_state") or {})
        self.request = dict(ctx.request_params)
        self.focus = Focus.from_stages(self.request.get("extended"))
        self.selected: list[str] = list(ctx.selected)
        self._effects: dict[str, Any] = {}

    def draw(self) -> Widget:
        raise NotImplementedError

    def draw_frame(self) -> list[Child]:
        """Draw what follows every page."""
        return []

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
        if self._effects.get("reload") and self.focus:
            self._set_focus(replace(self.focus, revision=time.time_ns() // 10**6))
        try:
            page = ui.column(problem, self.draw(), *self.draw_frame())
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

    def point_grid(self, target: Target, focus: Focus) -> None:
        """Point the grid at samples, frames or objects, switching it to such rows if it shows others."""
        rows = shown = self.unfocused_grid
        former = self.focus.former_view if self.focus else None
        if rows.media_type == "group" and self._is_in_other_slices(target, focus):
            rows = image_slices(rows)
        if (rows := target.rows_of(rows)) is not shown:
            former = stages_as_json(shown) if former is None else former
            self._set_view(rows)
        self.renew_grid()
        self._set_focus(replace(focus, former_view=former).within_limit())
        if self.selected:
            shown = set() if "view" in self._effects else set(self.grid.select(self.selected).values("id"))
            self.select([id_ for id_ in self.selected if id_ in shown])

    def renew_grid(self) -> bool:
        """Copy the grid's patches or frames again if their dataset has changed, and tell whether it had."""
        if not is_outdated(self.unfocused_grid):
            return False
        self._set_view(scopes.view_of(self.dataset, scopes.scope_of(self.unfocused_grid)))
        if self.focus:
            self._set_focus(self.focus)
        return True

    def select(self, ids: list[str]) -> None:
        """Replace the selection in the grid."""
        if ids != self.selected:
            self.selected = self._effects["selected"] = ids

    def announce(self, text: str) -> None:
        """Say briefly what has just been done."""
        self._effects["announcement"] = text

    def when_ready[Result](self, work: Future[Result]) -> Result | None:
        """Give the result of work on `BACKGROUND`, or else None, and have the page drawn again shortly."""
        if work.done():
            return work.result()
        self._effects["again"] = True
        return None

    def paged[Entry](
        self, entries: Sequence[Entry], count: int, name: str = "sheet"
    ) -> tuple[Sequence[Entry], Child]:
        """Give the `count` entries on the sheet `name`, and the buttons that turn it if there are more."""
        sheets = max(1, math.ceil(len(entries) / count))
        sheet = min(self.state.get(name, 0), sheets - 1)
        back, forth = (
            on(self.remember, name=name, value=to) if 0 <= to < sheets else None
            for to in (sheet - 1, sheet + 1)
        )
        shown = entries[sheet * count :][:count]
        return shown, sheets > 1 and ui.row(
            ui.text(f"{sheet * count + 1:,} to {sheet * count + len(shown):,} of {len(entries):,}", "hint"),
            ui.button("Previous page", back, "quiet"),
            ui.button("Next page", forth, "quiet"),
        )

    def reload_app(self) -> None:
        """Have the App fetch the grid and its counts again, after a decision."""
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
    def turn_to(self, tab: str, run: str | None = None) -> None:
        self._effects["tab"] = {"name": tab, "run": run}

    @action
    def unfocus(self) -> None:
        if self.focus and self.focus.former_view is not None:
            self._set_view(grid_view(self.dataset, without_focus(self.request)))
        self.focus = self.request["extended"] = self._effects["stages"] = None

    def _set_focus(self, focus: Focus) -> None:
        self.focus = focus
        self.request["extended"] = self._effects["stages"] = focus.to_stages()

    def _set_view(self, view: SampleCollection) -> None:
        self._effects["view"] = stages_as_json(view)
        self.request |= {"view": self._effects["view"], "filters": None, "view_name": None}
        vars(self).pop("unfocused_grid", None)

    def _is_in_other_slices(self, target: Target, focus: Focus) -> bool:
        """Tell whether a grouped grid, which shows one slice, would miss some of the rows of a focus."""
        if target != Target():
            return True
        rows = image_slices(self.dataset).match(focus.conditions)
        rows = rows if focus.ids is None else rows.select(focus.within_limit().ids)
        elsewhere = {f"{self.dataset.group_field}.name": {"$ne": self.dataset.group_slice}}
        return bool(rows.match(elsewhere).limit(1))
