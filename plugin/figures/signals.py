"""An overview of many measurements."""

import math
from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .components import histogram_figure
from .style import plain

COLUMNS = 3


def signals_figure(values_by_name: Mapping[str, np.ndarray]) -> go.Figure:
    """Draw a small histogram for each measurement."""
    rows = max(1, math.ceil(len(values_by_name) / COLUMNS))
    figure = make_subplots(rows, COLUMNS, vertical_spacing=0.35 / rows, y_title="Count")
    for position, (name, values) in enumerate(values_by_name.items()):
        place = {"row": position // COLUMNS + 1, "col": position % COLUMNS + 1}
        figure.add_trace(histogram_figure(values, name).data[0], **place)
        figure.update_xaxes(title_text=plain(name), **place)
    return figure.update_yaxes(type="log", dtick=1).update_layout(
        template="none", showlegend=False, height=200 * rows
    )
