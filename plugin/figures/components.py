"""Figures of components, of their scores, and of the training behind them."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .pictures import data_uri
from .style import BLUE, GREY, ORANGE, chart, plain

BINS = 60
CURVE_POINTS = 300
COLUMNS = 4


def gallery_figure(
    titles: Sequence[str], pictures: np.ndarray | None, variance_ratios: np.ndarray
) -> go.Figure:
    """Draw each component's low and high end beside a bar for its variance (Alsallakh et al., Figure 1).

    Args:
        titles: One for each component.
        pictures: uint8 of shape (components, 2, height, width, channels), if the components have any.
        variance_ratios: Shape (components,).
    """
    rows, widest = np.arange(len(titles)), float(variance_ratios.max())
    bars = go.Bar(
        x=variance_ratios,
        y=rows,
        orientation="h",
        width=0.4,
        marker_color=GREY,
        texttemplate="%{x:.1%}",
        hoverinfo="x",
    )
    figure = chart(bars, "Share of the variance", "", height=64 * len(titles) + 60, width=560)
    figure.update_xaxes(tickformat=".0%", range=[0, 1.15 * widest])
    figure.update_yaxes(
        tickvals=rows, ticktext=[plain(title) for title in titles], range=[len(titles) - 0.5, -0.5]
    )
    if pictures is not None:
        place = {"xref": "paper", "yref": "y", "yanchor": "middle", "sizex": 0.14, "sizey": 0.92}
        images = [
            {"source": data_uri(picture), "x": 0.01 + 0.15 * end, "y": row, **place}
            for row, ends in enumerate(pictures)
            for end, picture in enumerate(ends)
        ]
        figure.update_layout(
            images=images, xaxis_domain=[0.33, 1], yaxis={"anchor": "free", "showgrid": False}
        )
    return figure


def histogram_figure(values: np.ndarray, title: str, marked: tuple[float, float] | None = None) -> go.Figure:
    """Count values on a logarithmic axis, on which a tail of three is as visible as a peak of thousands."""
    counts, edges = np.histogram(values, BINS)
    colours = [
        ORANGE if marked and low < marked[1] and high > marked[0] else BLUE for low, high in pairwise(edges)
    ]
    bars = go.Bar(
        x=(edges[:-1] + edges[1:]) / 2,
        y=counts,
        marker_color=colours,
        hovertemplate="%{y} near %{x:.3g}<extra></extra>",
    )
    y_axis = {"type": "log", "range": [-0.3, np.log10(counts.max(initial=1)) + 0.2], "dtick": 1}
    return chart(bars, title, "Count", bargap=0.08, yaxis=y_axis)


def whole_bins(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """Widen a range dragged on the histogram to the bars that it touches."""
    edges = np.histogram_bin_edges(values, BINS)
    first = np.clip(np.searchsorted(edges, low) - 1, 0, BINS - 1)
    last = np.clip(np.searchsorted(edges, high), first + 1, BINS)
    return float(edges[first]), float(edges[last])


def sorted_curve_figure(ascending: np.ndarray, title: str) -> go.Figure:
    """Draw values in rising order (arXiv 1910.02713, Figure A.2). Edge cases make a step at one end."""
    # Points crowd towards the ends, so that the tails keep every step.
    spread = (1 - np.cos(np.linspace(0, np.pi, CURVE_POINTS))) / 2
    ranks = np.unique((spread * (len(ascending) - 1)).round().astype(int))
    line = go.Scatter(
        x=ranks + 1,
        y=ascending[ranks],
        line_color=BLUE,
        mode="lines",
        hovertemplate="%{y:.3g} at rank %{x}<extra></extra>",
    )
    return chart(line, "Rank", title)


def grid_figure(charts: Sequence[go.Figure]) -> go.Figure:
    """Lay out small charts of one trace each, with their own axes."""
    rows, columns = math.ceil(len(charts) / COLUMNS), min(len(charts), COLUMNS)
    figure = make_subplots(rows, columns, vertical_spacing=0.35 / rows, horizontal_spacing=0.08)
    for position, pane in enumerate(charts):
        place = {"row": position // COLUMNS + 1, "col": position % COLUMNS + 1}
        figure.add_trace(pane.data[0], **place)
        figure.update_xaxes(pane.layout.xaxis, **place).update_yaxes(pane.layout.yaxis, **place)
    margin = {"t": 8, "r": 8, "b": 36, "l": 48}
    return figure.update_layout(template="none", showlegend=False, height=160 * rows, margin=margin)


def loss_figure(epochs: np.ndarray, training: np.ndarray, held_out: np.ndarray) -> go.Figure:
    """Draw both loss curves (arXiv 1910.02713, Figure A.1). A held-out loss that rises means overfitting."""
    lines = [
        go.Scatter(x=epochs, y=training, name="Training", line_color=BLUE),
        go.Scatter(x=epochs, y=held_out, name="Held out", line={"color": ORANGE, "dash": "dash"}),
    ]
    return chart(lines, "Epoch", "Mean squared error", showlegend=True, yaxis_type="log", margin_t=28)
