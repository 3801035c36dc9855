"""Saliency in the Model tab: how well the heatmaps match the annotations."""

from ...plugin.analyses.model.saliency import BINS, TITLES, SaliencyRun
from ..kit import widgets as ui
from ..kit.widgets import Widget, on
from .part import Part


class SaliencyPart(Part[SaliencyRun]):
    """State: the `score`."""

    def draw(self) -> Widget:
        title = ui.text(self.run.headline, "title")
        heatmaps = not self.run.header.target.labels and ui.text(
            f"Tick {self.run.header.prefix}_map in the sidebar to lay the heatmaps over the images.", "hint"
        )
        if not self.run.means:
            return ui.column(
                title, ui.notice("To score the heatmaps, compute them with annotations."), heatmaps
            )
        score = self.page.state.get("score") or "coverage"
        return ui.column(
            title,
            *map(ui.run_table, self.run.tables().values()),
            ui.row(ui.toggle("Score", score, TITLES, on(self.page.remember, name="score"))),
            ui.plot("Agreement", self.run.figure(score), click=on(self.pick, score=score)),
            ui.text("Click a bar to see its images.", "hint"),
            heatmaps,
        )

    def pick(self, value: int, score: str) -> None:
        """Show the images in a bin of a score."""
        (low, high), path = self.run.edges[value : value + 2], self.row_path(score)
        within = {"$gte": low, "$lte" if value == BINS - 1 else "$lt": high}
        self.show_rows(
            f"{TITLES[score]} from {low:.1f} to {high:.1f}", conditions={path: within}, sort_by=path
        )
