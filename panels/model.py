"""The Model tab: what a trained model makes of the dataset. Each analysis has a file of its own here."""

from typing import Any

from ..plugin.analyses.catalog import ANALYSES, TOOLS
from ..plugin.analyses.run import Run
from ..plugin.core.errors import InputError
from ..plugin.store.targets import Target
from . import model_difficulty, model_errors, model_positions, model_saliency, model_sensitivity
from . import widgets as ui
from .focus import Focus
from .page import action
from .run_page import RunPage
from .widgets import Widget, on

PARTS: dict[str, Any] = {
    "compute_sensitivity": model_sensitivity,
    "compute_error_profile": model_errors,
    "compute_position_bias": model_positions,
    "compute_saliency": model_saliency,
    "compute_difficulty": model_difficulty,
}
"""Each has `draw(page, run)`, and `pick(page, run, value, ...)` for a click or a drag on what it drew."""


class ModelPage(RunPage[Run]):
    """State: the `run`, and what its part remembers."""

    tab = "model"

    @action
    def pick(self, value: Any, **details: Any) -> None:
        PARTS[self.run.header.analysis].pick(self, self.run, value, **details)

    def draw_run(self) -> Widget:
        return PARTS[self.run.header.analysis].draw(self, self.run)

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

    def row_path(self, suffix: str, target: Target | None = None) -> str:
        """Give the path, in the grid's rows, of the run's field that ends so."""
        target, name = target or self.run.header.target, f"{self.run.header.prefix}_{suffix}"
        if target.path(name) not in self.run.present_paths:
            raise InputError(f"The field '{target.path(name)}' has been deleted. Compute this run again.")
        return target.row_path(name)

    def show_rows(
        self, text: str, target: Target | None = None, is_few: bool = True, marks: Any = None, **query: Any
    ) -> None:
        """Point the grid at the run's rows that `query` describes, as for `Focus`. A few may be tagged."""
        focus = Focus(text, reason=text if is_few else None, marks=marks or {}, **query)
        self.show(target or self.run.header.target, focus)
