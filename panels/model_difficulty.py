"""Difficulty in the Model tab: the histogram from impossible to easy."""

from typing import TYPE_CHECKING

from ..plugin.analyses.difficulty import DifficultyRun
from . import widgets as ui
from .widgets import Widget, on

if TYPE_CHECKING:
    from .model import ModelPage


def draw(page: "ModelPage", run: DifficultyRun) -> Widget:
    """Draw the histogram, and each model's accuracy."""
    return ui.column(
        ui.text(f"{run.easy:.0%} are easy and {run.impossible:.0%} impossible", "title"),
        ui.plot("Difficulty", run.figure(), click=on(page.pick)),
        ui.text("Click a bar to see its images. Check the labels of those that no model gets right.", "hint"),
        ui.table(
            ["Model", "Mean share right" if run.partial_credit else "Accuracy"],
            [([name, f"{rate:.1%}"], None) for name, rate in run.accuracy.items()],
        ),
    )


def pick(page: "ModelPage", run: DifficultyRun, value: int) -> None:
    """Show the items in a bar of the histogram."""
    path = page.row_path("share_right")
    text, within = _describe_bar(run, value)
    page.show_rows(text, conditions={path: within}, sort_by=path)


def _describe_bar(run: DifficultyRun, bar: int) -> tuple[str, dict[str, float]]:
    """Say what a bar holds, in words and as a condition on the share."""
    last = len(run.counts) - 1
    if not run.partial_credit:
        return f"{bar} of {last} models right", {"$gte": (bar - 0.5) / last, "$lt": (bar + 0.5) / last}
    if bar == 0:
        return "no model even partly right", {"$eq": 0}
    if bar == last:
        return "every model wholly right", {"$eq": 1}
    low, high = run.bands[bar - 1]
    return f"partly right, {low:.0%} to {high:.0%}", {"$gt": 0, "$gte": low, "$lt": high}
