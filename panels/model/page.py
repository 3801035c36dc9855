"""The Model tab: what a trained model makes of the dataset. Each analysis has a file of its own here."""

from typing import Any

from ...plugin.runs.catalog import ANALYSES, TOOLS
from ...plugin.runs.run import Run
from ..kit import widgets as ui
from ..kit.page import action
from ..kit.run_page import RunPage
from ..kit.widgets import Widget, on
from .difficulty import DifficultyPart
from .errors import ErrorsPart
from .part import Part
from .positions import PositionsPart
from .saliency import SaliencyPart
from .sensitivity import SensitivityPart

PARTS: dict[str, type[Part]] = {
    "compute_sensitivity": SensitivityPart,
    "compute_error_profile": ErrorsPart,
    "compute_position_bias": PositionsPart,
    "compute_saliency": SaliencyPart,
    "compute_difficulty": DifficultyPart,
}


class ModelPage(RunPage[Run]):
    """State: the `run`, and what its part remembers."""

    tab = "model"

    @action
    def pick(self, value: Any, **details: Any) -> None:
        PARTS[self.run.header.analysis](self).pick(value, **details)

    def run_to_map(self) -> str | None:
        mappable = [name for name, entry in ANALYSES.items() if entry.tab == "components"]
        return next((header.key for header in self.all_headers if header.analysis in mappable), None)

    def draw_run(self) -> Widget:
        return PARTS[self.run.header.analysis](self).draw()

    def draw_welcome(self) -> Widget:
        rows = [
            (
                [f"{entry.label}…", entry.summary],
                on(self.run_operator, name=entry.name, view_target="BASE_VIEW"),
            )
            for entry in [*(ANALYSES[name] for name in self.analyses), TOOLS["map_components"]]
        ]
        explanation = [
            "An odd image matters if it costs accuracy. These analyses need a model, or its predictions."
        ]
        return ui.column(
            self.welcome("See what matters to your model", explanation, "Compute sensitivity", ask=True),
            ui.table(["Analysis", "What it tells"], rows),
        )
