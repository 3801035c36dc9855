"""Errors along fields in the Model tab: the fields by how much their tails hurt, and one's quantiles."""

from ...plugin.analyses.model.error_profile import ErrorProfileRun
from ...plugin.core.errors import InputError
from ...plugin.store.scores import ANY_NUMBER
from ...plugin.store.targets import locate
from ..kit import widgets as ui
from ..kit.widgets import Widget, on
from .part import Part


class ErrorsPart(Part[ErrorProfileRun]):
    """State: the `field`."""

    def draw(self) -> Widget:
        fields = [tail.field for tail in self.run.ranking]
        field = self.page.state["field"] if self.page.state.get("field") in fields else fields[0]
        [(title, table)] = self.run.tables().items()
        picks = [
            on(self.pick, value=0 if tail.end == "low" else -1, field=tail.field)
            for tail in self.run.ranking[: len(table.rows)]
        ]
        return ui.column(
            ui.row(
                ui.text(self.run.headline, "title"),
                ui.spacer(),
                ui.select(
                    "Along", field, {name: name for name in fields}, on(self.page.remember, name="field")
                ),
            ),
            ui.plot("Errors by quantile", self.run.figure(field), click=on(self.pick, field=field)),
            ui.text(
                "Click a quantile to see its images, the mistakes first. The dotted line is the mean.", "hint"
            ),
            ui.text(title, "title"),
            ui.run_table(table, picks, fields.index(field)),
        )

    def pick(self, value: int, field: str) -> None:
        """Show the items in a quantile of a field."""
        if not self.page.dataset.has_field(field):
            raise InputError(f"The field '{field}' has been deleted. Compute this run again.")
        self.page.state["field"] = field
        (target, name), quantile = locate(self.page.dataset, field), self.run.profiles[field].quantiles[value]
        error = self.row_path("error", target)
        conditions = {target.row_path(name): {"$gte": quantile.low, "$lte": quantile.high}, error: ANY_NUMBER}
        text = f"{field} from {quantile.low:.3g} to {quantile.high:.3g}"
        self.show_rows(text, target, conditions=conditions, sort_by=error, descending=True)
