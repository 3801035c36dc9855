"""Errors along fields in the Model tab: the fields by how much their tails hurt, and one's quantiles."""

from typing import TYPE_CHECKING

from ..plugin.analyses.error_profile import ErrorProfileRun, Tail
from ..plugin.core.errors import InputError
from ..plugin.store.scores import ANY_NUMBER
from ..plugin.store.targets import locate
from . import widgets as ui
from .widgets import Widget, on

if TYPE_CHECKING:
    from .model import ModelPage

RANKED = 10


def draw(page: "ModelPage", run: ErrorProfileRun) -> Widget:
    """State: the `field`."""
    fields = [tail.field for tail in run.ranking]
    field = page.state["field"] if page.state.get("field") in fields else fields[0]
    rows = [
        (_cells(tail), on(page.pick, value=0 if tail.end == "low" else -1, field=tail.field))
        for tail in run.ranking[:RANKED]
    ]
    hurting = sum(tail.significant for tail in run.ranking)
    return ui.column(
        ui.row(
            ui.text(f"Errors in {run.options['eval_key']}", "title"),
            ui.spacer(),
            ui.select("Along", field, {name: name for name in fields}, on(page.remember, name="field")),
        ),
        ui.plot("Errors by quantile", run.figure(field), click=on(page.pick, field=field)),
        ui.text(
            "Click a quantile to see its images, the mistakes first. The dotted line is the mean.", "hint"
        ),
        ui.text(f"Tails that hurt: {hurting:,} of {len(fields):,} fields, beyond chance", "title"),
        ui.table(["Field", "End", run.measure, "Against the rest"], rows, fields.index(field)),
    )


def pick(page: "ModelPage", run: ErrorProfileRun, value: int, field: str) -> None:
    """Show the items in a quantile of a field."""
    if not page.dataset.has_field(field):
        raise InputError(f"The field '{field}' has been deleted. Compute this run again.")
    page.state["field"] = field
    (target, name), quantile = locate(page.dataset, field), run.profiles[field].quantiles[value]
    error = page.row_path("error", target)
    conditions = {target.row_path(name): {"$gte": quantile.low, "$lte": quantile.high}, error: ANY_NUMBER}
    text = f"{field} from {quantile.low:.3g} to {quantile.high:.3g}"
    page.show_rows(text, target, conditions=conditions, sort_by=error, descending=True)


def _cells(tail: Tail) -> list[str]:
    return [
        tail.field,
        tail.end,
        f"{tail.error:.3f}",
        f"{tail.harm:+.3f}" + ("" if tail.significant else ", within chance"),
    ]
