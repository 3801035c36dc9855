"""Sensitivity in the Model tab: the accuracies, and the classes as a hierarchy with their confusions."""

from typing import TYPE_CHECKING, Any

from ..plugin.analyses.sensitivity import SensitivityRun
from ..plugin.core.models.perturbations import PERTURBATIONS
from ..plugin.core.models.tally import NO_CLASS
from ..plugin.store.scores import ANY_NUMBER
from . import widgets as ui
from .page import noun
from .widgets import Child, Widget, on

if TYPE_CHECKING:
    from .model import ModelPage


def draw(page: "ModelPage", run: SensitivityRun) -> Widget:
    """State: the `perturbation`, and the `root` branch that is zoomed to."""
    chosen, accuracy = _perturbation(page, run), run.accuracy
    rows = [
        (
            [
                change.title,
                f"{accuracy[name]:.1%}",
                "{:.1%} to {:.1%}".format(*run.intervals[name]),
                _change(run, name),
            ],
            on(page.pick, value=name, part="perturbation"),
        )
        for name, change in PERTURBATIONS.items()
    ]
    return ui.column(
        ui.text(f"{run.options['model']} on {noun(run.header.target, run.count)}", "title"),
        ui.table(["Images", "Accuracy", "95% interval", "Change"], rows, list(PERTURBATIONS).index(chosen)),
        ui.text("Click a row to see the images that it hurts most, and its effect on each class.", "hint"),
        *_classes(page, run, chosen),
    )


def pick(page: "ModelPage", run: SensitivityRun, value: Any, part: str, root: int = 0) -> None:
    """Show the images of a perturbation, a branch or a cell of the matrix, those hurt most first."""
    if part == "perturbation" and value == "baseline":
        path = page.row_path("confidence")
        page.show_rows("least confident first", is_few=False, conditions={path: ANY_NUMBER}, sort_by=path)
        return
    if part == "perturbation":
        page.state["perturbation"] = value
    name, label = _perturbation(page, run), page.row_path("label")
    order: dict[str, Any] = {"sort_by": page.row_path(name), "descending": True}
    if part == "perturbation":
        text = f"{PERTURBATIONS[name].title.lower()}, most hurt first"
        page.show_rows(text, is_few=False, conditions={page.row_path(name): ANY_NUMBER}, **order)
    elif part == "branch":
        branch = run.tree.branches[value]
        conditions: dict[str, Any] = {label: {"$in": run.labels_in(branch)}}
        page.show_rows(branch.name, is_few=value > 0, marks={"branch": value}, conditions=conditions, **order)
    elif value[1] == NO_CLASS:
        true, columns = run.labels[value[0]], run.labels_in(run.tree.branches[root])
        conditions = {label: {"$eq": true}, page.row_path("prediction"): {"$nin": columns}}
        page.show_rows(f"{true} taken for a class outside the matrix", conditions=conditions, **order)
    else:
        true, predicted = (run.labels[at] for at in value)
        conditions = {label: {"$eq": true}, page.row_path("prediction"): {"$eq": predicted}}
        page.show_rows(f"{true} taken for {predicted}", conditions=conditions, **order)


def _perturbation(page: "ModelPage", run: SensitivityRun) -> str:
    """The chosen perturbation, or else the one that hurts most."""
    return page.state.get("perturbation") or min(list(PERTURBATIONS)[1:], key=run.accuracy.__getitem__)


def _change(run: SensitivityRun, name: str) -> str:
    if name == "baseline":
        return ""
    points = 100 * (run.accuracy[name] - run.accuracy["baseline"])
    return f"{points:+.1f} points" + ("" if run.p_value(name) < 0.05 else ", within chance")


def _classes(page: "ModelPage", run: SensitivityRun, perturbation: str) -> list[Child]:
    branches = run.tree.branches
    # A run that was computed again may have fewer branches than the page remembers.
    root, picked = (
        at if at < len(branches) else 0 for at in (page.state.get("root", 0), page.marks.get("branch", 0))
    )
    can_zoom = picked not in (0, root) and branches[picked].stop - branches[picked].start > 1
    return [
        ui.row(
            ui.text(f"{PERTURBATIONS[perturbation].title}, by class", "title"),
            ui.spacer(),
            root > 0 and ui.button("All classes", on(page.remember, name="root", value=0), "quiet"),
            ui.button(
                "Zoom to the branch", on(page.remember, name="root", value=picked) if can_zoom else None
            ),
        ),
        ui.plot(
            "Class hierarchy", run.hierarchy_figure(perturbation, root), click=on(page.pick, part="branch")
        ),
        ui.text(
            "Groups are on the left, and single classes on the right. Click one to see its images.", "hint"
        ),
        ui.text("Confusions of the unchanged images, in the same order", "title"),
        ui.plot("Confusion matrix", run.confusion_figure(root), click=on(page.pick, part="cell", root=root)),
    ]
