"""Position bias in the Model tab: a class's density beside the detector's maps."""

import numpy as np

from ...plugin.analyses.model.position_bias import TITLES, PositionBiasRun
from ...plugin.core.images.boxes import Region
from ...plugin.figures.model import position_figure
from ...plugin.store.targets import Target
from ..kit import widgets as ui
from ..kit.widgets import Widget, on
from .part import Part


class PositionsPart(Part[PositionBiasRun]):
    """Where a class lies, and where it is found."""

    def draw(self) -> Widget:
        """Draw each map with its correlation."""
        marked = Region(*self.page.marks["region"]) if "region" in self.page.marks else None

        def pane(title: str, values: np.ndarray, unit: str) -> Widget:
            plot = ui.plot(title, position_figure(values, unit, marked), drag=on(self.pick))
            return ui.column(ui.text(title, "heading"), plot)

        panes = [pane("Where it lies", self.run.density, "Objects")]
        panes += [pane(TITLES[name], values, name.capitalize()) for name, values in self.run.maps.items()]
        return ui.column(
            ui.text(self.run.headline, "title"),
            ui.beside(*panes[:2]),
            len(panes) > 2
            and ui.beside(panes[2], ui.text("An empty cell has no object's centre in it.", "hint")),
            ui.text("Drag a region to see the samples that have this class centred there.", "hint"),
            *map(ui.run_table, self.run.tables().values()),
        )

    def pick(self, value: dict[str, list[float]]) -> None:
        """Show the samples with an object in a region, the worst placed first."""
        (left, right), (top, bottom) = np.sort([value["x"], value["y"]]).clip(0, 1).tolist()
        region, images = Region(left, top, right, bottom), Target(self.run.header.target.frames)
        ids = self.run.ids_in(region)
        text = f"{self.run.class_name} at x {left:.2f} to {right:.2f}, y {top:.2f} to {bottom:.2f}"
        sort_by = self.row_path(next(iter(self.run.maps)), images)
        self.show_rows(text, images, marks={"region": region}, ids=ids, sort_by=sort_by)
