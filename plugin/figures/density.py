"""Figures of where classes lie in the frame (Alsallakh et al., Figures 5 and 6)."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import plotly.graph_objects as go

from ..core.images.boxes import Region
from .pictures import data_uri
from .style import BLUE, chart, plain

LARGE_SIDE = 128
SMALL_SIDE = 48
GALLERY_COLUMNS = 6
MARK = "#ff5ca8"  # Unlike any colour of the maps.
RELATIVE = "× even"


def shrink(values: np.ndarray, side: int) -> np.ndarray:
    """Average a map down until neither side is longer than `side`."""
    height, width = values.shape
    return cv2.resize(values, (min(width, side), min(height, side)), interpolation=cv2.INTER_AREA)


def relative(coverage: np.ndarray) -> np.ndarray:
    """Scale a map so that an even spread is 1 everywhere, which makes groups of any size comparable."""
    return coverage / (coverage.mean() or 1)


def map_picture(coverage: np.ndarray, side: int = 96) -> str:
    """Colour a map from zero to its own peak, as the data URI of a square picture."""
    values = cv2.resize(shrink(coverage, side), (side, side), interpolation=cv2.INTER_NEAREST)
    levels = (255 * values / (values.max() or 1)).round().astype(np.uint8)
    return data_uri(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1])


def gallery_figure(maps: Mapping[str, np.ndarray]) -> go.Figure:
    """Draw titled maps in rows, each from zero to its own peak."""
    images, titles = [], []
    for number, (title, coverage) in enumerate(maps.items()):
        row, column = divmod(number, GALLERY_COLUMNS)
        place = {"xref": "x", "yref": "y", "x": column + 0.5, "y": 1.2 * row, "xanchor": "center"}
        images.append(place | {"source": map_picture(coverage, 128), "sizex": 0.94, "sizey": 0.94})
        titles.append(place | {"text": plain(title), "yanchor": "bottom", "showarrow": False})
    rows = math.ceil(len(maps) / GALLERY_COLUMNS)
    figure = chart([], "", "", images=images, annotations=titles, width=780, height=156 * rows)
    figure.update_xaxes(visible=False, range=[0, GALLERY_COLUMNS])
    figure.update_yaxes(visible=False, range=[1.2 * rows - 0.2, -0.2])
    return figure.update_layout(margin=dict.fromkeys("tblr", 0))


def map_figure(coverage: np.ndarray, marked: Region | None = None) -> go.Figure:
    """Draw one map large, with a region marked on it."""
    values = shrink(coverage, LARGE_SIDE)
    # Plotly ignores a lower end that comes without an upper one.
    return _heatmap(
        values, "Objects", marked, 400, colorscale="Viridis", zmin=0, zmax=float(values.max()) or 1
    )


def group_figures(first: np.ndarray, second: np.ndarray, marks: list[Region | None]) -> list[go.Figure]:
    """Draw two groups' maps on one scale, then the first minus the second. Each of the three has a mark."""
    maps = [relative(shrink(coverage, SMALL_SIDE)) for coverage in (first, second)]
    difference = maps[0] - maps[1]
    shared = {"colorscale": "Viridis", "zmin": 0, "zmax": float(np.max(maps)) or 1}
    reach = float(np.abs(difference).max()) or 1
    scales: list[dict[str, Any]] = [shared, shared, {"colorscale": "RdBu_r", "zmin": -reach, "zmax": reach}]
    return [
        _heatmap(values, RELATIVE, marked, 230, **scale)
        for values, marked, scale in zip([*maps, difference], marks, scales, strict=True)
    ]


def size_figure(areas: np.ndarray) -> go.Figure:
    """Count objects by the share of the frame that they cover, on a logarithmic axis."""
    powers = np.log10(100 * areas.clip(1e-8, 1))
    counts, edges = np.histogram(powers, 30, (min(math.floor(powers.min()), 0), 2))
    middles = (edges[:-1] + edges[1:]) / 2
    bars = go.Bar(
        x=middles,
        y=counts,
        customdata=10**middles,
        marker_color=BLUE,
        hovertemplate="%{y} near %{customdata:.2g}%<extra></extra>",
    )
    ticks = range(round(edges[0]), 3)
    figure = chart(bars, "Share of the frame", "Objects", bargap=0.08)
    return figure.update_xaxes(tickvals=list(ticks), ticktext=[f"{10.0**tick:g}%" for tick in ticks])


def _heatmap(values: np.ndarray, unit: str, marked: Region | None, height: int, **scale: Any) -> go.Figure:
    rows, columns = values.shape
    trace = go.Heatmap(
        z=values.astype(np.float32),
        x0=0.5 / columns,
        dx=1 / columns,
        y0=0.5 / rows,
        dy=1 / rows,
        colorbar={"title": {"text": unit, "side": "right", "font": {"size": 12}}, "thickness": 8, "xpad": 2},
        hovertemplate="%{z:.3g} at x %{x:.2f}, y %{y:.2f}<extra></extra>",
        **scale,
    )
    figure = chart(trace, "x, share of the width", "y, share of the height", height=height)
    figure.update_xaxes(range=[0, 1], showgrid=False, constrain="domain")
    figure.update_yaxes(range=[1, 0], showgrid=False, constrain="domain", scaleanchor="x")
    if marked:
        left, top, right, bottom = marked
        figure.add_shape(type="rect", x0=left, y0=top, x1=right, y1=bottom, line={"color": MARK, "width": 2})
    return figure
