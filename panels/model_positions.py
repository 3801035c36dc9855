"""Position bias in the Model tab: a class's density beside the detector's maps."""

from typing import TYPE_CHECKING

import numpy as np

from ..plugin.analyses.position_bias import PositionBiasRun
from ..plugin.core.images.boxes import Region
from ..plugin.figures.model import position_figure
from ..plugin.store.targets import Target
from . import widgets as ui
from .widgets import Widget, on

if TYPE_CHECKING:
    from .model import ModelPage

TITLES = {"score": "Score on a blank image", "recall": "Recall"}


def draw(page: "ModelPage", run: PositionBiasRun) -> Widget:
    """Draw each map with its correlation."""
    marked = Region(*page.marks["region"]) if "region" in page.marks else None

    def pane(title: str, values: np.ndarray, unit: str, caption: str) -> Widget:
        plot = ui.plot(title, position_figure(values, unit, marked), drag=on(page.pick))
        return ui.column(ui.text(title, "heading"), plot, ui.text(caption))

    count = len(run.body.arrays["centres"])
    panes = [pane("Where it lies", run.density, "Objects", f"Objects of this class: {count:,}")]
    for name, correlation in run.correlations.items():
        told = "none, as a map is flat or nearly empty" if correlation is None else f"{correlation:+.2f}"
        panes.append(
            pane(
                TITLES[name],
                run.maps[name],
                name.capitalize(),
                f"Rank correlation with where it lies: {told}",
            )
        )
    return ui.column(
        ui.text(f"Finding {run.class_name} at each place", "title"),
        ui.beside(*panes[:2]),
        len(panes) > 2
        and ui.beside(panes[2], ui.text("An empty cell has no object's centre in it.", "hint")),
        ui.text("Drag a region to see the samples that have this class centred there.", "hint"),
    )


def pick(page: "ModelPage", run: PositionBiasRun, value: dict[str, list[float]]) -> None:
    """Show the samples with an object in a region, the worst placed first."""
    (left, right), (top, bottom) = np.sort([value["x"], value["y"]]).clip(0, 1).tolist()
    region, images = Region(left, top, right, bottom), Target(run.header.target.frames)
    ids = run.ids_in(region)
    text = f"{run.class_name} at x {left:.2f} to {right:.2f}, y {top:.2f} to {bottom:.2f}"
    sort_by = page.row_path(next(iter(run.maps)), images)
    page.show_rows(text, images, marks={"region": region}, ids=ids, sort_by=sort_by)
