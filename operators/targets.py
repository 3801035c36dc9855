"""Which samples an operator works on."""

import fiftyone.operators as foo
from fiftyone.core.collections import SampleCollection
from fiftyone.operators import types

from ..plugin.core.errors import InputError
from ..plugin.core.words import counted
from ..plugin.runs.run import Run
from ..plugin.store import scopes
from ..plugin.store.internals import target_view
from ..plugin.store.targets import Target
from ..plugin.store.views import grid_view, without_focus

PARAMETER = "view_target"
DECISIONS = ("tag_for_removal", "tag_to_keep")


class Targets:
    """The choices of samples, under FiftyOne's own names for them, and the one that the user took."""

    def __init__(self, ctx: foo.ExecutionContext, operator: str, earlier: Run | None) -> None:
        self._ctx, self._earlier = ctx, earlier
        # A decision is about what the user sees. Anything else must not hang on the panel's latest click.
        self._is_decision = operator in DECISIONS
        request = ctx.request_params if self._is_decision else without_focus(ctx.request_params)
        self._view = grid_view(ctx.dataset, request)
        default = "SELECTED_SAMPLES" if self._is_decision and ctx.selected else "CURRENT_VIEW"
        self.name = ctx.params.get(PARAMETER) or ctx.request_params.get(PARAMETER) or default

    def samples(self, name: str | None = None) -> SampleCollection:
        """Give the samples of a choice, or of the one that was taken."""
        name = name or self.name
        if name == "RUN" and self._earlier:
            return self._earlier.samples
        if name == "SELECTED_SAMPLES":
            return self._view.select(self._ctx.selected)
        return target_view(self._ctx, self._view, name)

    def add_to(self, inputs: types.Object) -> None:
        """Offer the choices that differ, each with its count, if there are several."""
        wordings = {
            "RUN": self._earlier and f"As the run '{self._earlier.key}'",
            "DATASET": "The whole dataset",
            "BASE_VIEW": "All",
            "CURRENT_VIEW": "What the grid shows" if self._is_decision else "The current view",
            "SELECTED_SAMPLES": self._ctx.selected and "The selection",
        }
        labels: dict[str, str] = {}
        taken = self.name if self.name != "RUN" or self._earlier else "CURRENT_VIEW"
        seen: list[tuple[Target, str]] = []
        for name in sorted(filter(wordings.get, wordings), key=lambda name: (name != taken, name == "RUN")):
            try:
                samples = self.samples(name)
            except InputError:  # The run's view needs something that is gone.
                if name == taken:
                    raise
                continue
            target, scope = Target.of(samples), scopes.scope_of(samples)
            if not any(target == other and scopes.are_same(scope, its) for other, its in seen):
                seen.append((target, scope))
                labels[name] = f"{wordings[name]}: {count_in_words(samples)}"
        choices = [types.Choice(name, label=labels[name]) for name in wordings if name in labels]
        if len(choices) > 1 or taken == "RUN":
            inputs.enum(
                PARAMETER,
                list(labels),
                default=taken,
                label="Work on",
                view=types.RadioGroup(choices=choices),
                description="Which samples to use.",
            )


def count_in_words(samples: SampleCollection) -> str:
    """Give "604 samples" or "35 objects"."""
    target = Target.of(samples)
    words = counted(len(samples), "object" if target.labels else "frame" if target.frames else "sample")
    return f"{words} of the slice {samples.group_slice}" if samples.media_type == "group" else words
