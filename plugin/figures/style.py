"""One look for every figure. Backgrounds and text colours are left to the page, so both themes work."""

import html
from typing import Any

import plotly.graph_objects as go

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
ORANGE = "#e69f00"
BLUE = "#56b4e9"
GREY = "#8c8c8c"


def plain(text: object) -> str:
    """Keep a user's text from being read as Plotly's markup, templates or formulas."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def chart(traces: Any, x_title: str, y_title: str, **layout: Any) -> go.Figure:
    """Make a compact figure with labelled axes."""
    base = {
        "template": "none",
        "height": 190,
        "margin": {"t": 8, "r": 8, "b": 36, "l": 48},
        "font": {"size": 12},
        "showlegend": False,
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "xaxis": _axis(x_title),
        "yaxis": _axis(y_title),
    }
    return go.Figure(traces, base).update_layout(layout)


def _axis(title: str) -> dict[str, Any]:
    return {
        "title": {"text": plain(title), "font": {"size": 12}, "standoff": 6},
        "zeroline": False,
        "automargin": True,
    }
