"""What the parts of the Model tab share. Each part shows the runs of one analysis."""

from collections.abc import Callable
from typing import Any

from ...plugin.core.errors import InputError
from ...plugin.runs.run import Run
from ...plugin.store.targets import Target
from ..kit.focus import Focus
from ..kit.run_page import RunPage
from ..kit.widgets import Widget


class Part[ShownRun: Run]:
    """Draws the run that a page has chosen."""

    pick: Callable[..., None]
    """Answers a click or a drag on what it drew. The page has an action of the same name, which calls it."""

    def __init__(self, page: RunPage[ShownRun]) -> None:
        self.page, self.run = page, page.run

    def draw(self) -> Widget:
        raise NotImplementedError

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
        self.page.show(target or self.run.header.target, focus)
