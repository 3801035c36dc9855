"""The panels that the plugin registers. `fiftyone.yml` must name each of them too."""

from importlib import import_module
from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types


class PagePanel(foo.Panel):
    """A panel that shows one `Page`. The page is imported on first use, not when the App starts."""

    label_text: str
    icon: str

    @property
    def config(self) -> foo.PanelConfig:
        return foo.PanelConfig(
            name=f"eigenlens_{self.label_text.lower()}", label=self.label_text, icon=self.icon
        )

    def render(self, ctx: foo.ExecutionContext) -> types.Property:
        view = types.View(
            component="EigenlensPage", composite_view=True, panel=self.name, respond=self.respond
        )
        return types.Property(types.Object(), view=view)

    def respond(self, ctx: foo.ExecutionContext) -> dict[str, Any]:
        module = import_module(f".{self.label_text.lower()}", __package__)
        return getattr(module, f"{self.label_text}Page")(ctx).respond()


PANELS = [
    type(f"{label}Panel", (PagePanel,), {"label_text": label, "icon": icon})
    for label, icon in [
        ("Components", "blur_on"),
        ("Review", "fact_check"),
        ("Density", "grain"),
        ("Means", "filter_none"),
        ("Compare", "compare"),
        ("Metadata", "bar_chart"),
        ("Model", "model_training"),
    ]
]
