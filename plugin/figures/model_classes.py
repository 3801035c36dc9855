"""Figures of a classifier's accuracy, overall and by class (Alsallakh et al., Table 1 and Figure 12)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..core.model.hierarchy import Tree
from ..core.model.perturbations import PERTURBATIONS
from ..core.model.tally import NO_CLASS, split_confusions
from .style import BLUE, GREY, ORANGE, chart, plain

MOST_ROWS = 1000
MOST_CELLS = 2500
NAMED_ROWS = 30
LONGEST_NAME = 24
LAYOUT = {"height": 440, "hovermode": "closest", "barmode": "overlay"}
ROOT_WIDTH = 0.4


def accuracy_figure(accuracy: Mapping[str, float], intervals: Mapping[str, tuple[float, float]]) -> go.Figure:
    """Draw each perturbation's accuracy with its interval, against a line for the unchanged images."""
    rates, (lows, highs) = np.array(list(accuracy.values())), np.array(list(intervals.values())).T
    bars = go.Bar(
        x=rates,
        y=[PERTURBATIONS[name].title for name in accuracy],
        orientation="h",
        customdata=list(accuracy),
        marker_color=[GREY if name == "baseline" else BLUE for name in accuracy],
        error_x={"array": highs - rates, "arrayminus": rates - lows, "color": GREY},
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    )
    figure = chart(bars, "Top-1 accuracy, with its 95% interval", "", height=280)
    figure.add_vline(accuracy["baseline"], line={"color": GREY, "dash": "dot", "width": 1})
    return figure.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(autorange="reversed")


def icicle_figure(
    tree: Tree, root: int, counts: np.ndarray, right_before: np.ndarray, right_after: np.ndarray
) -> go.Figure:
    """Draw the branches from number `root` down. A click gives a branch's number.

    They are bars, since Plotly's own icicle zooms when it is clicked.
    """
    top = tree.branches[root]
    span = top.stop - top.start
    depths, starts, stops = np.array([branch[1:] for branch in tree.branches]).T
    within = (depths >= top.depth) & (starts >= top.start) & (stops <= top.stop)
    numbers = np.flatnonzero(within & ((stops - starts) * MOST_ROWS >= span))
    names = [plain(tree.branches[number].name) for number in numbers]
    captions = [plain(_shortened(tree.branches[number].name)) for number in numbers]
    depths, starts, stops = depths[numbers] - top.depth, starts[numbers], stops[numbers]
    totals = np.pad(
        np.array([counts, right_before, right_after])[:, tree.order].cumsum(axis=1), [(0, 0), (1, 0)]
    )
    sizes, *hits = totals[:, stops] - totals[:, starts]
    before, after = np.divide(hits, sizes.clip(min=1))
    is_tall = (stops - starts) * NAMED_ROWS >= span
    # A class of one image loses all or nothing, and would wash out every group.
    reach = np.abs(before - after)[is_tall].max() or 1
    bars = go.Bar(
        x=np.where(depths, 1, ROOT_WIDTH),
        base=np.maximum(depths, 1 - ROOT_WIDTH),
        y=(starts + stops) / 2,
        width=stops - starts,
        orientation="h",
        customdata=numbers.tolist(),
        text=np.where(is_tall, captions, "").tolist(),
        textposition="inside",
        insidetextanchor="middle",
        hovertext=[
            f"{name}<br>{old:.0%} to {new:.0%}, of {size:,}"
            for name, old, new, size in zip(names, before, after, sizes, strict=True)
        ],
        hoverinfo="text",
        marker={
            "color": before - after,
            "colorscale": "RdBu_r",
            "cmin": -reach,
            "cmax": reach,
            "colorbar": _colour_bar("Accuracy lost"),
            "line": {"color": GREY, "width": is_tall.astype(int).tolist()},
        },
    )
    figure = chart(
        bars, "", "", **LAYOUT, margin_l=8, margin_b=8, uniformtext={"minsize": 10, "mode": "hide"}
    )
    figure.update_xaxes(visible=False, range=[1 - ROOT_WIDTH, depths.max() + 1])
    return figure.update_yaxes(visible=False, range=[top.stop, top.start])


def confusion_figure(
    tree: Tree, root: int, labels: Sequence[str], counts: np.ndarray, confusions: np.ndarray
) -> go.Figure:
    """Draw a confusion matrix within a branch, with a last column for all the classes outside it.

    A click gives a cell's two labels, the second of which is `NO_CLASS` in that column.

    Args:
        tree: Gives the order of the rows and columns.
        root: The number of the branch.
        labels: The classes.
        counts: The images of each class.
        confusions: Rows of a true label, a predicted label and a count. The rest of a class's images were
            taken for none of the labels.
    """
    top = tree.branches[root]
    span = top.stop - top.start
    places = np.argsort(tree.order)
    inside, outside = split_confusions(confusions, counts, tree.order[top.start : top.stop])
    cells = np.concatenate([inside[np.argsort(-inside[:, 2], kind="stable")[:MOST_CELLS]], outside])
    true, predicted, sizes = cells.T
    is_outside = predicted == NO_CLASS
    outside_width = max(1, span / NAMED_ROWS) if len(outside) else 0
    short = [plain(_shortened(label)) for label in labels]
    names = dict(enumerate(short)) | {NO_CLASS: "any other class"}
    # Both ends of this scale show on a dark page and on a light one.
    colours = {
        "color": (sizes / counts[true]).astype(np.float32),
        "colorscale": [BLUE, ORANGE],
        "cmin": 0,
        "cmax": 1,
    }
    squares = go.Bar(
        x=np.where(is_outside, outside_width, 1),
        base=np.where(is_outside, top.stop, places[predicted]),
        y=places[true] + 0.5,
        width=1,
        orientation="h",
        customdata=cells[:, :2].tolist(),
        hovertext=[f"{names[row]} as {names[column]}: {size:,}" for row, column, size in cells],
        hoverinfo="text",
        # The outline keeps a cell visible among a thousand.
        marker=colours
        | {"line": colours | {"width": 2 * (span > 100)}, "colorbar": _colour_bar("Share of the true class")},
    )
    named = range(top.start, top.stop) if span <= NAMED_ROWS else []
    rows = {index + 0.5: short[tree.order[index]] for index in named}
    columns = rows | ({top.stop + outside_width / 2: names[NO_CLASS]} if len(outside) else {})
    shown = f" (the {MOST_CELLS:,} fullest of {len(inside):,} cells)" if len(inside) > MOST_CELLS else ""
    figure = chart(squares, f"Predicted{shown}", "True", **LAYOUT)
    figure.update_xaxes(_matrix_axis(columns), range=[top.start, top.stop + outside_width])
    return figure.update_yaxes(_matrix_axis(rows), range=[top.stop, top.start])


def _matrix_axis(ticks: Mapping[float, str]) -> dict[str, Any]:
    frame = {"showgrid": False, "showline": True, "mirror": True, "linecolor": GREY}
    return frame | {"tickvals": list(ticks), "ticktext": list(ticks.values())}


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _colour_bar(title: str) -> dict[str, Any]:
    return {
        "title": {"text": title, "side": "right", "font": {"size": 12}},
        "thickness": 8,
        "tickformat": ".0%",
    }
