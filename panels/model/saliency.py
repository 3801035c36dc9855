"""Saliency in the Model tab: how well the heatmaps match the annotations."""

from ...plugin.analyses.model.saliency import BINS, SaliencyRun
from ..kit import widgets as ui
from ..kit.widgets import Widget, on
from .part import Part

TITLES = {"coverage": "Saliency coverage", "truth_coverage": "Truth coverage", "iou": "IoU"}
READINGS = {
    "coverage": "Where it is low, the model looks outside the annotations: at context, or at a shortcut.",
    "truth_coverage": "Where it is low, the model needs only a part of what is annotated.",
    "iou": "Where it is high, the model looks at what is annotated and at little else.",
}


class SaliencyPart(Part[SaliencyRun]):
    """State: the `score`."""

    def draw(self) -> Widget:
        title = ui.text(
            f"Where {self.run.options['model']} looks, by {self.run.method.replace('grad_cam', 'Grad-CAM')}",
            "title",
        )
        heatmaps = not self.run.header.target.labels and ui.text(
            f"Tick {self.run.header.prefix}_map in the sidebar to lay the heatmaps over the images.", "hint"
        )
        if not self.run.means:
            return ui.column(
                title, ui.notice("To score the heatmaps, compute them with annotations."), heatmaps
            )
        score = self.page.state.get("score") or "coverage"
        chance = (
            f" Looking anywhere would give {self.run.chance_coverage:.2f}." if score == "coverage" else ""
        )
        return ui.column(
            title,
            ui.row(ui.toggle("Score", score, TITLES, on(self.page.remember, name="score"))),
            ui.text(f"The mean is {self.run.means[score]:.2f}.{chance} {READINGS[score]}"),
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
