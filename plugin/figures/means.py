"""Pictures and figures of mean images."""

import math
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from .pictures import data_uri
from .style import plain

COLUMNS = 6
CELL_PIXELS = 130
LONGEST_TITLE = 16
LEAST_PEAK = 8  # Levels. Smaller differences are not stretched to full contrast, so that noise looks weak.


def as_levels(image: np.ndarray) -> np.ndarray:
    """Round levels from 0 to 255 to uint8."""
    return image.round().clip(0, 255).astype(np.uint8)


def peak_of(values: np.ndarray) -> float:
    """Choose the level that the pictures of some deviations or differences show at full contrast."""
    return max(float(np.abs(values).max()), LEAST_PEAK)


def deviation_picture(deviation: np.ndarray, peak: float) -> np.ndarray:
    """Show no variation as black, and `peak` as white."""
    return as_levels(255 * deviation / peak)


def difference_picture(difference: np.ndarray, peak: float) -> np.ndarray:
    """Show no difference as mid-grey, `peak` as white, and its negative as black."""
    return as_levels(127.5 * (1 + difference / peak))


def means_figure(names: Sequence[str], counts: Sequence[int], means: Sequence[np.ndarray]) -> go.Figure:
    """Lay out mean images, each above its name and count (Alsallakh et al., Figure 8)."""
    columns, rows = min(len(names), COLUMNS), math.ceil(len(names) / COLUMNS)
    ys, xs = np.divmod(np.arange(len(names)), COLUMNS)
    place = {"xref": "x", "yref": "y", "xanchor": "center", "sizex": 0.94, "sizey": 0.72}
    images = [
        {"source": data_uri(as_levels(mean)), "x": x, "y": y, **place}
        for x, y, mean in zip(xs, ys, means, strict=True)
    ]
    captions = go.Scatter(
        x=xs,
        y=ys + 0.86,
        mode="text",
        text=[f"{plain(_shortened(name))}<br>{count:,}" for name, count in zip(names, counts, strict=True)],
        hovertext=[plain(name) for name in names],
        hoverinfo="text",
    )
    return go.Figure(captions).update_layout(
        template="none",
        images=images,
        width=CELL_PIXELS * columns,
        height=round(1.3 * CELL_PIXELS * rows),
        margin=dict.fromkeys("trbl", 4),
        xaxis={"visible": False, "range": [-0.5, columns - 0.5]},
        yaxis={"visible": False, "range": [rows, 0]},
    )


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_TITLE else name[: LONGEST_TITLE - 1] + "…"
