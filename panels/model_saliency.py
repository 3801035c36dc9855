"""Saliency in the Model tab: how well the heatmaps match the annotations."""

from typing import TYPE_CHECKING

from ..plugin.analyses.saliency import BINS, SaliencyRun
from . import widgets as ui
from .widgets import Widget, on

if TYPE_CHECKING:
    from .model import ModelPage

TITLES = {"coverage": "Saliency coverage", "truth_coverage": "Truth coverage", "iou": "IoU"}
READINGS = {
    "coverage": "Where it is low, the model looks outside the annotations: at context, or at a shortcut.",
    "truth_coverage": "Where it is low, the model needs only a part of what is annotated.",
    "iou": "Where it is high, the model looks at what is annotated and at little else.",
}


def draw(page: "ModelPage", run: SaliencyRun) -> Widget:
    """State: the `score`."""
    title = ui.text(
        f"Where {run.options['model']} looks, by {run.method.replace('grad_cam', 'Grad-CAM')}", "title"
    )
    heatmaps = not run.header.target.labels and ui.text(
        f"Tick {run.header.prefix}_map in the sidebar to lay the heatmaps over the images.", "hint"
    )
    if not run.means:
        return ui.column(title, ui.notice("To score the heatmaps, compute them with annotations."), heatmaps)
    score = page.state.get("score") or "coverage"
    chance = f" Looking anywhere would give {run.chance_coverage:.2f}." if score == "coverage" else ""
    return ui.column(
        title,
        ui.row(ui.toggle("Score", score, TITLES, on(page.remember, name="score"))),
        ui.text(f"The mean is {run.means[score]:.2f}.{chance} {READINGS[score]}"),
        ui.plot("Agreement", run.figure(score), click=on(page.pick, score=score)),
        ui.text("Click a bar to see its images.", "hint"),
        heatmaps,
    )


def pick(page: "ModelPage", run: SaliencyRun, value: int, score: str) -> None:
    """Show the images in a bin of a score."""
    (low, high), path = run.edges[value : value + 2], page.row_path(score)
    within = {"$gte": low, "$lte" if value == BINS - 1 else "$lt": high}
    page.show_rows(f"{TITLES[score]} from {low:.1f} to {high:.1f}", conditions={path: within}, sort_by=path)
