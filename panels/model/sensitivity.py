"""Sensitivity in the Model tab: the accuracies, and the classes as a hierarchy with their confusions."""

from typing import Any

from ...plugin.analyses.model.sensitivity import CONFUSIONS, SensitivityRun
from ...plugin.core.model.perturbations import PERTURBATIONS
from ...plugin.core.model.tally import NO_CLASS
from ...plugin.store.scores import ANY_NUMBER
from ..kit import widgets as ui
from ..kit.widgets import Child, Widget, on
from .part import Part


class SensitivityPart(Part[SensitivityRun]):
    """State: the `perturbation`, and the `root` branch that is zoomed to."""

    def draw(self) -> Widget:
        chosen, [table] = self._perturbation(), self.run.tables().values()
        picks = [on(self.pick, value=name, part="perturbation") for name in PERTURBATIONS]
        return ui.column(
            ui.text(self.run.headline, "title"),
            ui.run_table(table, picks, list(PERTURBATIONS).index(chosen)),
            ui.text(
                "Click a row to see the images that it hurts most, and its effect on each class.", "hint"
            ),
            *self._classes(chosen),
        )

    def pick(self, value: Any, part: str, root: int = 0) -> None:
        """Show the images of a perturbation, a branch or a cell of the matrix, those hurt most first."""
        if part == "perturbation" and value == "baseline":
            path = self.row_path("confidence")
            self.show_rows("least confident first", is_few=False, conditions={path: ANY_NUMBER}, sort_by=path)
            return
        if part == "perturbation":
            self.page.state["perturbation"] = value
        name, label = self._perturbation(), self.row_path("label")
        order: dict[str, Any] = {"sort_by": self.row_path(name), "descending": True}
        if part == "perturbation":
            text = f"{PERTURBATIONS[name].title.lower()}, most hurt first"
            self.show_rows(text, is_few=False, conditions={self.row_path(name): ANY_NUMBER}, **order)
        elif part == "branch":
            branch = self.run.tree.branches[value]
            conditions: dict[str, Any] = {label: {"$in": self.run.labels_in(branch)}}
            self.show_rows(
                branch.name, is_few=value > 0, marks={"branch": value}, conditions=conditions, **order
            )
        elif value[1] == NO_CLASS:
            true, columns = self.run.labels[value[0]], self.run.labels_in(self.run.tree.branches[root])
            conditions = {label: {"$eq": true}, self.row_path("prediction"): {"$nin": columns}}
            self.show_rows(f"{true} taken for a class outside the matrix", conditions=conditions, **order)
        else:
            true, predicted = (self.run.labels[at] for at in value)
            conditions = {label: {"$eq": true}, self.row_path("prediction"): {"$eq": predicted}}
            self.show_rows(f"{true} taken for {predicted}", conditions=conditions, **order)

    def _perturbation(self) -> str:
        """The chosen perturbation, or else the one that hurts most."""
        return self.page.state.get("perturbation") or self.run.most_harmful

    def _classes(self, perturbation: str) -> list[Child]:
        branches = self.run.tree.branches
        # A run that was computed again may have fewer branches than the page remembers.
        root, picked = (
            at if at < len(branches) else 0
            for at in (self.page.state.get("root", 0), self.page.marks.get("branch", 0))
        )
        can_zoom = picked not in (0, root) and branches[picked].stop - branches[picked].start > 1
        return [
            ui.row(
                ui.text(f"{PERTURBATIONS[perturbation].title}, by class", "title"),
                ui.spacer(),
                root > 0 and ui.button("All classes", on(self.page.remember, name="root", value=0), "quiet"),
                ui.button(
                    "Zoom to the branch",
                    on(self.page.remember, name="root", value=picked) if can_zoom else None,
                ),
            ),
            ui.plot(
                "Class hierarchy",
                self.run.hierarchy_figure(perturbation, root),
                click=on(self.pick, part="branch"),
            ),
            ui.text(
                "Groups are on the left, and single classes on the right. Click one to see its images.",
                "hint",
            ),
            ui.text(CONFUSIONS, "title"),
            ui.plot(
                "Confusion matrix",
                self.run.confusion_figure(root),
                click=on(self.pick, part="cell", root=root),
            ),
        ]
