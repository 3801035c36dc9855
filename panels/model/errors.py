"""Errors along fields in the Model tab: the fields by how much their tails hurt, and one's quantiles."""

from ...plugin.analyses.model.error_profile import ErrorProfileRun, Tail
from ...plugin.core.errors import InputError
from ...plugin.store.scores import ANY_NUMBER
from ...plugin.store.targets import locate
from ..kit import widgets as ui
from ..kit.widgets import Widget, on
from .part import Part

RANKED = 10


class ErrorsPart(Part[ErrorProfileRun]):
    """State: the `field`."""

    def draw(self) -> Widget:
        fields = [tail.field for tail in self.run.ranking]
        field = self.page.state["field"] if self.page.state.get("field") in fields else fields[0]
        rows = [
            (_cells(tail), on(self.pick, value=0 if tail.end == "low" else -1, field=tail.field))
            for tail in self.run.ranking[:RANKED]
        ]
        hurting = sum(tail.significant for tail in self.run.ranking)
        return ui.column(
            ui.row(
                ui.text(f"Errors in {self.run.options['eval_key']}", "title"),
                ui.spacer(),
                ui.select(
                    "Along", field, {name: name for name in fields}, on(self.page.remember, name="field")
                ),
            ),
            ui.plot("Errors by quantile", self.run.figure(field), click=on(self.pick, field=field)),
            ui.text(
                "Click a quantile to see its images, the mistakes first. The dotted line is the mean.", "hint"
            ),
            ui.text(f"Tails that hurt: {hurting:,} of {len(fields):,} fields, beyond chance", "title"),
            ui.table(["Field", "End", self.run.measure, "Against the rest"], rows, fields.index(field)),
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


def _cells(tail: Tail) -> list[str]:
    return [
        tail.field,
        tail.end,
        f"{tail.error:.3f}",
        f"{tail.harm:+.3f}" + ("" if tail.significant else ", within chance"),
    ]
