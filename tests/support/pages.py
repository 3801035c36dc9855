"""A panel's Python half, driven without a browser."""

import json

from fiftyone.operators.executor import ExecutionContext, Executor

from eigenlens.plugin.store.views import grid_view


class Panel:
    """Keeps what the browser would: the page, its state, and the grid's view and extra stages."""

    def __init__(self, page_type, dataset, state=None, **request):
        self.page_type = page_type
        self.dataset = dataset
        self.request = {"dataset_name": dataset.name, **request}
        self.state = state or {}
        self.send(None)

    def send(self, event, **more):
        params = {
            "page_state": self.state,
            "event": event and event | {"arguments": event["arguments"] | more},
        }
        reply = self.page_type(ExecutionContext(self.request | {"params": params}, Executor())).respond()
        self.size = len(json.dumps(reply, allow_nan=False))
        reply = json.loads(json.dumps(reply))
        self.page, self.state, self.effects = reply["page"], reply["state"], reply["effects"]
        if "view" in self.effects:
            self.request |= {"view": self.effects["view"], "filters": None}
        if "selected" in self.effects:
            self.request["selected"] = self.effects["selected"]
        if "stages" in self.effects:
            self.request["extended"] = self.effects["stages"]

    def all(self, kind, within=None):
        widget = within or self.page
        found = [widget] if widget["kind"] == kind else []
        return found + [match for child in widget.get("children", []) for match in self.all(kind, child)]

    def find(self, kind, label):
        labelled = [(widget.get("label", widget.get("title")), widget) for widget in self.all(kind)]
        exact = [widget for text, widget in labelled if text == label]
        return next(iter(exact or [widget for text, widget in labelled if text.startswith(label)]))

    def use(self, kind, label, *value):
        """Click the widget whose label is, or else starts, so, or give it a value."""
        self.send(self.find(kind, label)["event"], **({"value": value[0]} if value else {}))

    @property
    def text(self):
        return "\n".join(widget["text"] for kind in ("notice", "text") for widget in self.all(kind))

    @property
    def grid(self):
        return grid_view(self.dataset, self.request)
