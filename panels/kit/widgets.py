"""The parts that pages are made of, as the JSON that `web/src/widgets.tsx` lays out.

All text is shown as text, never as markup. A child that is None or False is left out.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import plotly.graph_objects as go

from ...plugin.figures.report import TextTable

Widget = dict[str, Any]
Event = dict[str, Any]
Child = Widget | Literal[False] | None


def on(action: Callable[..., None], **arguments: Any) -> Event:
    """Name the action that a widget calls. An input adds what the user entered as `value`."""
    return {"action": action.__name__, "arguments": arguments}


def _widget(kind: str, **properties: Any) -> Widget:
    return {"kind": kind} | {name: value for name, value in properties.items() if value is not None}


def _present(children: Iterable[Child]) -> list[Widget]:
    return [child for child in children if child]


def column(*children: Child) -> Widget:
    """Stack widgets from top to bottom."""
    return _widget("column", children=_present(children))


def stack(*children: Child) -> Widget:
    """Stack widgets closely, in a frame that shows that they belong together."""
    return _widget("stack", children=_present(children))


def row(*children: Child) -> Widget:
    """Line widgets up, wrapping in a narrow pane."""
    return _widget("row", children=_present(children))


def beside(*children: Child) -> Widget:
    """Give widgets equal shares of the width, or stack them in a narrow pane."""
    return _widget("beside", children=_present(children))


def footer(*children: Child) -> Widget:
    """Keep a row in sight at the bottom of the panel."""
    return _widget("footer", children=_present(children))


def spacer() -> Widget:
    """Push the rest of a row to the right."""
    return _widget("spacer")


def text(content: str, style: Literal["title", "heading", "body", "hint"] = "body") -> Widget:
    """Show a line or a paragraph."""
    return _widget("text", text=content, style=style)


def notice(content: str, *buttons: Child, severity: Literal["info", "warning", "error"] = "info") -> Widget:
    """Set a message apart, with what the user can do about it."""
    return _widget("notice", text=content, severity=severity, children=_present(buttons))


def button(
    label: str,
    event: Event | None,
    style: Literal["primary", "plain", "quiet"] = "plain",
    key: str | None = None,
    decides: bool = False,
) -> Widget:
    """Show a button, disabled without an event. `key` presses it. If it `decides`, it ignores a repeat."""
    return _widget("button", label=label, event=event, style=style, shortcut=key, decides=decides or None)


def menu(label: str, items: Mapping[str, Event]) -> Widget:
    """Show a button that opens a list of commands."""
    return _widget(
        "menu", label=label, items=[{"label": name, "event": event} for name, event in items.items()]
    )


def select(label: str, value: str | None, options: Mapping[str, str], event: Event) -> Widget:
    """Choose from a drop-down list. `options` maps each value to its label."""
    return _widget("select", label=label, value=value, options=list(options.items()), event=event)


def toggle(label: str, value: str | None, options: Mapping[str, str], event: Event) -> Widget:
    """Choose among a few options that are all in sight."""
    return _widget("toggle", label=label, value=value, options=list(options.items()), event=event)


def entry(label: str, value: str, event: Event) -> Widget:
    """Take a line of text, sent on Enter or on leaving it."""
    return _widget("entry", label=label, value=value, event=event)


def slider(label: str, value: float, bounds: tuple[float, float], step: float, event: Event) -> Widget:
    """Take a number, sent on release."""
    return _widget("slider", label=label, value=value, min=bounds[0], max=bounds[1], step=step, event=event)


def plot(name: str, figure: go.Figure, drag: Event | None = None, click: Event | None = None) -> Widget:
    """Show a figure. A drag sends `{"x": [low, high], "y": [low, high]}`; a click, its customdata or x."""
    figure = json.loads(figure.to_json(validate=False))
    return _widget("plot", label=name, data=figure["data"], layout=figure["layout"], drag=drag, click=click)


def picture(
    source: str | None,
    label: str,
    event: Event | None = None,
    caption: str | None = None,
    marked: bool | None = None,
    key: str | None = None,
) -> Widget:
    """Show a data URI, or a placeholder for None. `label` is read out, and shown on hovering.

    One that is `marked` for removal is tinted red. `key` clicks it.
    """
    return _widget(
        "picture", source=source, label=label, event=event, caption=caption, marked=marked, shortcut=key
    )


def strip(pictures: Sequence[Widget], slots: int = 10) -> Widget:
    """Show pictures in a row that has room for `slots`."""
    return _widget("strip", children=list(pictures), slots=slots)


def card(
    title: str,
    pictures: Sequence[Widget],
    event: Event,
    selected: bool = False,
    caption: str | None = None,
    bar: float | None = None,
    hint: str | None = None,
) -> Widget:
    """Show one thing in a gallery: pictures, a title with a caption, a bar from 0 to 1, and a hint."""
    return _widget(
        "card",
        title=title,
        children=list(pictures),
        event=event,
        selected=selected,
        caption=caption,
        bar=bar,
        hint=hint,
    )


def section(
    title: str,
    caption: str,
    event: Event,
    *children: Child,
    selected: bool = False,
    severity: Literal["warning", "error"] | None = None,
) -> Widget:
    """Frame some widgets under a title that can be clicked. A selected one scrolls into sight."""
    return _widget(
        "section",
        title=title,
        caption=caption,
        event=event,
        children=_present(children),
        selected=selected,
        severity=severity,
    )


def gallery(cards: Sequence[Widget], width: int = 120) -> Widget:
    """Fill the pane's width with cards that are at least `width` pixels wide."""
    return _widget("gallery", children=list(cards), width=width)


def table(
    columns: Sequence[str], rows: Sequence[tuple[Sequence[str], Event | None]], selected: int | None = None
) -> Widget:
    """Show rows of text, each of which may be clicked."""
    lines = [{"cells": list(cells), "event": event} for cells, event in rows]
    return _widget("table", columns=list(columns), rows=lines, selected=selected)


def run_table(content: TextTable, events: Sequence[Event] = (), selected: int | None = None) -> Widget:
    """Show one of a run's tables, with an event for each row if they may be clicked."""
    clicks: Sequence[Event | None] = events or [None] * len(content.rows)
    return table(content.columns, list(zip(content.rows, clicks, strict=True)), selected)


def dialog(title: str, body: Widget, confirm: Widget, dismiss: Event) -> Widget:
    """Ask before doing something."""
    return _widget("dialog", title=title, children=[body, confirm], dismiss=dismiss)
