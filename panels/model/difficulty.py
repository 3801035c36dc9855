"""Difficulty in the Model tab: the histogram from impossible to easy."""

from ...plugin.analyses.model.difficulty import DifficultyRun
from ..kit import widgets as ui
from ..kit.widgets import Widget, on
from .part import Part


class DifficultyPart(Part[DifficultyRun]):
    """From impossible to easy."""

    def draw(self) -> Widget:
        """Draw the histogram, and each model's accuracy."""
        return ui.column(
            ui.text(self.run.headline, "title"),
            ui.plot("Difficulty", self.run.figure(), click=on(self.pick)),
            ui.text(
                "Click a bar to see its images. Check the labels of those that no model gets right.", "hint"
            ),
            *map(ui.run_table, self.run.tables().values()),
        )

    def pick(self, value: int) -> None:
        """Show the items in a bar of the histogram."""
        path = self.row_path("share_right")
        text, within = _describe_bar(self.run, value)
        self.show_rows(text, conditions={path: within}, sort_by=path)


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
