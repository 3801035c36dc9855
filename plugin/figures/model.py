"""Figures of where and on what a model fails."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from ..core.images.boxes import Region
from ..core.model.statistics import Profile
from .density import map_figure
from .style import BLUE, GREY, ORANGE, chart, plain


def profile_figure(profile: Profile, field: str, measure: str) -> go.Figure:
    """Draw the error in each quantile of a field, with the worse end marked. A click gives its number."""
    lows, highs, sizes, errors, error_lows, error_highs = np.array(profile.quantiles).T
    numbers = list(range(len(errors)))
    worse = numbers[0 if profile.end == "low" else -1]
    bars = go.Bar(
        x=numbers,
        y=errors,
        customdata=numbers,
        marker_color=[ORANGE if number == worse else BLUE for number in numbers],
        error_y={"array": error_highs - errors, "arrayminus": errors - error_lows, "color": GREY},
        hovertext=[
            f"{size:,.0f} from {low:.3g} to {high:.3g}"
            for size, low, high in zip(sizes, lows, highs, strict=True)
        ],
        hovertemplate="%{y:.3g} on %{hovertext}<extra></extra>",
    )
    figure = chart(bars, f"Quantiles of {field}, by their lowest value", measure, height=260, hovermode="x")
    figure.add_hline(np.average(errors, weights=sizes), line={"color": GREY, "dash": "dot", "width": 1})
    return figure.update_xaxes(tickvals=numbers, ticktext=[f"{low:.3g}" for low in lows])


def position_figure(values: np.ndarray, unit: str, marked: Region | None = None) -> go.Figure:
    """Draw a map of the frame from zero to its peak. A cell without a value is left empty."""
    figure = map_figure(values, marked).update_layout(height=280)
    return figure.update_traces(
        colorbar_title_text=plain(unit), zmax=float(np.nanmax(values)) or 1, hoverongaps=False
    )


def maps_figure(maps: dict[str, np.ndarray]) -> go.Figure:
    """Draw titled maps of the frame side by side (Alsallakh et al., Figure 7)."""
    figure = chart([], "", "", height=320, margin_t=28)
    figure.set_subplots(1, len(maps), subplot_titles=list(map(plain, maps)), horizontal_spacing=0.14)
    for column, values in enumerate(maps.values(), 1):
        edge = figure.get_subplot(1, column).xaxis.domain[1]
        figure.add_trace(position_figure(values, "").data[0].update(colorbar_x=edge), 1, column)
    figure.update_xaxes(range=[0, 1], title_text="x, share of the width").update_yaxes(range=[1, 0])
    return figure.update_yaxes(title_text="y, share of the height", col=1)


def count_figure(counts: Sequence[int], ticks: Sequence[str], title: str) -> go.Figure:
    """Draw a histogram. A click gives a bar's number."""
    numbers = list(range(len(counts)))
    bars = go.Bar(
        x=numbers, y=counts, customdata=numbers, marker_color=BLUE, hovertemplate="%{y:,}<extra></extra>"
    )
    figure = chart(bars, title, "Count", height=230, hovermode="x", bargap=0.08)
    return figure.update_xaxes(tickvals=numbers, ticktext=list(ticks))
