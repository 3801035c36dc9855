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
            ["Model", "Accuracy"], [([name, f"{rate:.1%}"], None) for name, rate in run.accuracy.items()]
        ),
    )


def pick(page: "ModelPage", run: DifficultyRun, value: int) -> None:
    """Show the items that so many models got right."""
    path, count = page.row_path("share_right"), len(run.counts) - 1
    within = {"$gte": (value - 0.5) / count, "$lt": (value + 0.5) / count}
    page.show_rows(f"{value} of {count} models right", conditions={path: within}, sort_by=path)
