"""The picture of a search for edge cases."""

import textwrap
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from .style import BLUE, GREY, ORANGE, chart, plain

BINS = 60
LABEL_LENGTH = 48


def score_figure(scores: np.ndarray, threshold: float) -> go.Figure:
    """Draw how the scores are spread, with the flagged ones apart. The counts are on a logarithmic axis."""
    width = max(float(np.ptp(scores)), 1.0) / BINS
    # Bins end at the threshold, so that none holds both kinds.
    bins, counts = np.unique(np.ceil((scores - threshold) / width), return_counts=True)
    centres = threshold + (bins - 0.5) * width
    traces = [
        go.Bar(x=centres[part].tolist(), y=counts[part].tolist(), width=width, name=name, marker_color=colour)
        for name, part, colour in (("ordinary", bins <= 0, BLUE), ("flagged", bins > 0, ORANGE))
    ]
    return chart(traces, "Edge score", "Images", yaxis_type="log", barmode="overlay", showlegend=True)


def groups_figure(names: Sequence[str], counts: Sequence[int], single_count: int) -> go.Figure:
    """Draw a bar for each group, the oddest on top, and a last one for the single oddities."""
    names, counts = [*names, "Single oddities"], [*counts, single_count]
    rows = list(range(len(names)))
    bars = go.Bar(
        x=counts,
        y=rows,
        orientation="h",
        text=[f"{count:,}" for count in counts],
        hovertext=["<br>".join(map(plain, textwrap.wrap(name, 70))) for name in names],
        hoverinfo="text",
        marker_color=[ORANGE] * (len(names) - 1) + [GREY],
    )
    labels = [
        plain(textwrap.shorten(name.partition(" (")[0], LABEL_LENGTH, placeholder="…")) for name in names
    ]
    axis = {"tickvals": rows, "ticktext": labels, "autorange": "reversed"}
    return chart(bars, "Images", "Group", height=90 + 22 * len(names)).update_yaxes(axis)
