"""The plugin's one panel, and the page behind each of its tabs."""

from importlib import import_module
from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from ..plugin.runs.catalog import PANEL, TABS


def load_page(tab: str) -> Any:
    """Import the page of a tab, which waits until it is used so that the App starts quickly."""
    return getattr(import_module(f".{tab}", __package__), f"{TABS[tab]}Page")


class EigenlensPanel(foo.Panel):
    """Hands each of the browser's events to the page of the open tab."""

    @property
    def config(self) -> foo.PanelConfig:
        return foo.PanelConfig(name=PANEL, label="Eigenlens", icon="blur_on")

    def render(self, ctx: foo.ExecutionContext) -> types.Property:
        view = types.View(
            component="EigenlensPanel",
            composite_view=True,
            tabs=list(TABS.items()),
            respond=self.respond,
            survey=self.survey,
        )
        return types.Property(types.Object(), view=view)

    def respond(self, ctx: foo.ExecutionContext) -> dict[str, Any]:
        return load_page(ctx.params["tab"])(ctx).respond()

    def survey(self, ctx: foo.ExecutionContext) -> dict[str, Any]:
        from .survey import survey_line

        return survey_line(ctx.dataset, ctx.params.get("paused"))
