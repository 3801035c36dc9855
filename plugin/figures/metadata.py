"""Figures of how a field's values are spread (Alsallakh et al., Figure 9).

Levels lie at 0, 1, 2 and so on, whatever they stand for, so a click or drag gives their positions. Bins run
from left to right, and named values from top to bottom, where there is room for their names.
"""

import math
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..store.distributions import Distribution
from .style import BLUE, GREY, ORANGE, chart, plain

LONGEST_NAME = 22
ROW_PIXELS = 18
GROUP_COLOURS = (BLUE, ORANGE, "#cc79a7")
AXIS_CHARACTERS = 32
COLUMNS = 2
MARKS = {"showgrid": False, "ticks": "outside", "ticklen": 3}


def distribution_figure(
    values: Distribution, noun: str, marked: Container[int] = (), logarithmic: bool = False
) -> go.Figure:
    """Draw a bar for each level, with the `marked` ones in another colour. Its customdata is [level]."""
    levels = range(len(values.counts))
    bars = _bars(
        values,
        values.counts.tolist(),
        marker_color=[ORANGE if level in marked else BLUE for level in levels],
        customdata=[[level] for level in levels],
        hovertext=[f"{plain(values.name([level]))}: {values.counts[level]:,}" for level in levels],
    )
    count_axis: dict[str, Any] = {"tickformat": "~s", "nticks": min(6, int(values.counts.max(initial=0)) + 1)}
    if logarithmic:
        top = math.log10(values.counts.max(initial=1)) + 0.1
        count_axis |= {"type": "log", "dtick": 1, "range": [-0.3, top]}
    # A click anywhere above a bar counts, since the bars of a tail are too low to hit.
    return _chart(bars, values, noun, count_axis).update_layout(hovermode="x" if values.ticks else "y")


def split_figure(values: Distribution, groups: Distribution, counts: np.ndarray, noun: str) -> go.Figure:
    """Draw the share of each group at each level: as bars for a few groups, or else as a heatmap.

    Args:
        values: The levels.
        groups: The groups.
        counts: Shape (groups, levels). A cell's customdata is [level, group].
        noun: What is counted, such as "Samples".
    """
    shares = counts / groups.counts.clip(min=1)[:, None]
    names, levels = groups.split.names, range(len(values.counts))
    cells = np.array([[[level, group] for level in levels] for group in range(len(names))])
    hints = np.array(
        [
            [f"{plain(name)}<br>{plain(values.name([level]))}: {count:,}" for level, count in enumerate(row)]
            for name, row in zip(names, counts, strict=True)
        ]
    )
    if len(names) <= len(GROUP_COLOURS):
        bars = [
            _bars(
                values,
                shares[group].tolist(),
                name=_label(name),
                marker_color=GROUP_COLOURS[group],
                customdata=cells[group].tolist(),
                hovertext=hints[group].tolist(),
            )
            for group, name in enumerate(names)
        ]
        figure = _chart(bars, values, f"Share of the group's {noun.lower()}", {"tickformat": ".0%"})
        return figure.update_layout(showlegend=True, margin_t=28, height=figure.layout.height + 40)
    z, cell_rows, hint_rows = (
        (grid if values.ticks else grid.swapaxes(0, 1)).tolist()
        for grid in (np.where(counts, shares.round(4), np.array(None)), cells, hints)
    )
    scale = {"title": {"text": "Share of the group", "side": "right"}, "thickness": 8, "tickformat": ".0%"}
    heatmap = go.Heatmap(
        z=z,
        customdata=cell_rows,
        hovertext=hint_rows,
        hoverinfo="text",
        hoverongaps=False,
        colorscale="Viridis",
        zmin=0,
        zmax=float(shares.max()) or 1,
        colorbar=scale,
    )
    group_axis = _named_axis(names, downwards=bool(values.ticks))
    figure = _chart(heatmap, values, groups.split.attribute.path, group_axis)
    return figure.update_layout(height=130 + ROW_PIXELS * max(len(z), 4))


def overview_figure(distributions: Mapping[str, Distribution], noun: str) -> go.Figure:
    """Draw several fields side by side, each under its name and the share of rows that lack it."""
    titles = [
        f"{plain(name)}: {values.missing / (values.missing + values.counts.sum() or 1):.0%} missing"
        for name, values in distributions.items()
    ]
    rows = math.ceil(len(titles) / COLUMNS)
    figure = make_subplots(rows, COLUMNS, subplot_titles=titles, horizontal_spacing=0.2)
    for position, values in enumerate(distributions.values()):
        place = {"row": position // COLUMNS + 1, "col": position % COLUMNS + 1}
        pane = distribution_figure(values, noun)
        figure.add_trace(pane.data[0], **place)
        figure.update_xaxes(pane.layout.xaxis, **place).update_yaxes(pane.layout.yaxis, **place)
    longest = max(0 if values.ticks else len(values.counts) for values in distributions.values())
    height = rows * (130 + ROW_PIXELS * max(longest, 5))
    figure.update_annotations(font={"size": 13, "color": GREY})
    return figure.update_layout(template="none", showlegend=False, height=height, margin={"t": 30, "b": 40})


def _bars(values: Distribution, lengths: Sequence[float], **style: Any) -> go.Bar:
    levels = list(range(len(lengths)))
    if values.ticks:
        return go.Bar(x=levels, y=lengths, hoverinfo="text", **style)
    return go.Bar(x=lengths, y=levels, orientation="h", hoverinfo="text", **style)


def _chart(traces: Any, values: Distribution, other_title: str, other_axis: dict[str, Any]) -> go.Figure:
    path, n_levels = values.split.attribute.path, len(values.counts)
    if values.ticks:
        figure = chart(traces, path, other_title, selectdirection="h", bargap=0.08)
        return figure.update_xaxes(_edge_axis(values.ticks)).update_yaxes(other_axis)
    figure = chart(traces, other_title, "", selectdirection="v", height=60 + ROW_PIXELS * max(n_levels, 2))
    return figure.update_xaxes(other_axis).update_yaxes(_named_axis(values.split.names, downwards=True))


def _edge_axis(ticks: Sequence[str]) -> dict[str, Any]:
    """Label as many of the edges between bins as there is room for, the roundest ones."""
    inner, room = range(1, len(ticks) - 1), max(2, AXIS_CHARACTERS // max(map(len, ticks)))
    every = next(step for step in (1, 2, 5, 10, 20) if len(inner) <= step * room)
    choices = (inner[start::every] for start in range(every))
    shown = min(choices, key=lambda edges: np.mean([len(ticks[index].rstrip("0,")) for index in edges]))
    return {
        "tickvals": [index - 0.5 for index in shown],
        "ticktext": [ticks[index] for index in shown],
        "range": [-0.5, len(ticks) - 1.5],
        "tickangle": 0,
        **MARKS,
    }


def _named_axis(names: Sequence[str], downwards: bool) -> dict[str, Any]:
    ends = [-0.5, max(len(names), 1) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [_label(name) for name in names],
        "range": ends[::-1] if downwards else ends,
        **MARKS,
    }


def _label(name: str) -> str:
    return plain(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…")
