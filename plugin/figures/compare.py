"""Figures and pictures of how two sides differ. Side A is blue, and side B orange."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
from PIL import ImageColor

from .density import group_figures, map_picture
from .means import as_levels, difference_picture, peak_of
from .pictures import data_uri, split_poles
from .style import BLUE, GREY, ORANGE, chart, plain

COLOURS = (BLUE, ORANGE)
SKETCH_SIDE = 48
SKETCH_COLOURS = np.array([ImageColor.getrgb(c) for c in ("#262626", *COLOURS, "#b3b3b3")], np.uint8)
LINE_LETTERS = 100


class Row(NamedTuple):
    """A finding, as `findings_figure` shows it."""

    text: str
    evidence: str
    effect: float
    significant: bool
    pictures: dict[str, str]


def finding_pictures(
    kind: str, names: Sequence[str], charted: np.ndarray, pair: np.ndarray
) -> dict[str, str]:
    """Show a finding in a few small pictures.

    Args:
        kind: The kind of its aspect.
        names: Of side A and side B.
        charted: A histogram from `Gap.histogram`, or each side's share of a class.
        pair: Each side's mean image or map, or the direction of a component towards it.

    Returns:
        Data URIs by their captions.
    """
    names, pair = names[::-1], pair[::-1]  # Side B first, as in the sentence.
    if kind == "mean":
        difference = pair[0] - pair[1]
        means = {name: data_uri(as_levels(mean)) for name, mean in zip(names, pair, strict=True)}
        return means | {"Difference": data_uri(difference_picture(difference, peak_of(difference)))}
    if kind == "place":
        return dict(zip(names, map(map_picture, pair), strict=True))
    if kind == "component":
        return {name: data_uri(split_poles(axis)[1]) for name, axis in zip(names, pair, strict=True)}
    if kind == "share":
        return {"Shares": _sketch(np.kron(np.diag(charted), [0, 1, 1, 1, 1, 0]))}
    return {"Histogram": _sketch(charted[1:])}


def finding_figures(
    kind: str, name: str, names: Sequence[str], charted: np.ndarray, pair: np.ndarray
) -> dict[str, go.Figure]:
    """Draw a finding large, by title. Arguments are as for `finding_pictures`."""
    if kind == "mean":
        return {}
    if kind == "place":
        titles = [names[1], names[0], f"{names[1]} less {names[0]}"]
        return dict(zip(titles, group_figures(pair[1], pair[0], [None] * 3), strict=True))
    if kind == "share":
        bars = go.Bar(x=charted, y=[0, 1], orientation="h", marker_color=COLOURS, hoverinfo="x")
        figure = chart(bars, "Share that has the class", "", height=120, xaxis_tickformat=".1%")
        return {name: figure.update_yaxes(tickvals=[0, 1], ticktext=list(map(plain, names)))}
    middles, *shares = charted
    traces = [
        go.Bar(x=middles, y=heights, name=plain(side), marker_color=colour, opacity=0.65)
        for side, heights, colour in zip(names, shares, COLOURS, strict=True)
    ]
    title = f"{name}, as a power of ten of the frame's area" if kind == "size" else name
    layout = {"barmode": "overlay", "bargap": 0.05, "showlegend": True, "margin_t": 28}
    return {name: chart(traces, title, "Share of the side", yaxis_tickformat=".0%", **layout)}


def findings_figure(title: str, names: Sequence[str], rows: Sequence[Row]) -> go.Figure:
    """List findings from top to bottom. The bars of those that were not tested are grey."""
    bars = go.Bar(
        x=[row.effect for row in rows],
        y=np.arange(len(rows)) + 0.28,
        orientation="h",
        width=0.16,
        marker_color=[ORANGE if row.significant else GREY for row in rows],
        text=[row.evidence for row in rows],
        textposition="outside",
        constraintext="none",
        hoverinfo="text",
    )
    beside = {"xref": "paper", "yref": "y", "yanchor": "middle", "sizex": 0.075, "sizey": 0.88}
    images = [
        {"source": source, "x": 0.08 * column, "y": number, **beside}
        for number, row in enumerate(rows)
        for column, source in enumerate(row.pictures.values())
    ]
    above = {"x": 0, "xanchor": "left", "yanchor": "bottom", "align": "left", "showarrow": False}
    sentences = [{"text": _wrapped(row.text), "y": number + 0.14, **above} for number, row in enumerate(rows)]
    figure = chart(bars, "Effect, in standard deviations", "", images=images, annotations=sentences)
    reach = 1.4 * max([0.1, *(row.effect for row in rows)])  # With room for the longest bar's text.
    figure.update_xaxes(domain=[0.25, 1], range=[0, reach], showgrid=False)
    figure.update_yaxes(visible=False, range=[len(rows) - 0.5, -0.5])
    legend = plain(f"In the pictures, {names[1]} is first or orange, and {names[0]} second or blue.")
    lines = [*map(plain, textwrap.wrap(title, LINE_LETTERS)), f"<sub>{legend}</sub>"]
    top = 20 * len(lines) + 16
    heading = {"text": "<br>".join(lines), "x": 0, "y": 1, "yanchor": "top", "pad_t": 16, "font_size": 14}
    height = 66 * len(rows) + top + 40
    return figure.update_layout(title=heading, width=800, height=height, margin={"t": top, "l": 0})


def eigenimage_figure(names: Sequence[str], fits: Sequence[tuple[np.ndarray, np.ndarray]]) -> go.Figure:
    """Draw both poles of each side's components in columns, with their variance (Alsallakh et al., Figure 1).

    Args:
        names: Of side A and side B.
        fits: Each side's components, shape (n, height, width, channels), and their shares of the variance.
    """
    images, texts = [], []
    cell = {"xref": "x", "yref": "y", "yanchor": "middle", "sizex": 0.94, "sizey": 0.94}
    for left, name, (axes, ratios) in zip((0, 3), names, fits, strict=True):
        texts.append({"text": plain(textwrap.shorten(name, 30, placeholder="…")), "x": left + 1, "y": -0.7})
        for row, (axis, ratio) in enumerate(zip(axes, ratios, strict=True)):
            poles = enumerate(split_poles(axis))
            images += [{"source": data_uri(pole), "x": left + end, "y": row, **cell} for end, pole in poles]
            texts.append({"text": f"{ratio:.1%}", "x": left + 2.35, "y": row})
    count = max(len(axes) for axes, _ in fits)
    annotations = [text | {"showarrow": False} for text in texts]
    figure = chart([], "", "", images=images, annotations=annotations, width=480, height=70 * (count + 1))
    figure.update_xaxes(visible=False, range=[-0.1, 6])
    labels = [f"PC {number + 1}" for number in range(count)]
    figure.update_yaxes(tickvals=list(range(count)), ticktext=labels, range=[count - 0.5, -1], showgrid=False)
    return figure.update_layout(margin_b=8)


def _sketch(heights: np.ndarray) -> str:
    """Paint two rows of bars over each other, grey where both are."""
    columns = heights[:, np.arange(SKETCH_SIDE) * heights.shape[1] // SKETCH_SIDE] / (heights.max() or 1)
    levels = np.linspace(1.08, 0.01, SKETCH_SIDE)[:, None]
    return data_uri(SKETCH_COLOURS[(columns[0] >= levels) + 2 * (columns[1] >= levels)])


def _wrapped(text: str) -> str:
    return "<br>".join(map(plain, textwrap.wrap(text, LINE_LETTERS, max_lines=2, placeholder="…")))
