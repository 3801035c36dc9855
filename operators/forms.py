"""An operator's form, derived from the signature and docstring of its function."""

import inspect
import re
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

import docstring_parser
import fiftyone.operators as foo
from fiftyone.core.collections import SampleCollection
from fiftyone.operators import types

from ..plugin.analyses.catalog import Entry
from ..plugin.analyses.declaration import Choices, Prominent, check_option, marks_of, options_of
from ..plugin.core.errors import InputError, TooFewError
from ..plugin.core.progress import Report
from ..plugin.store.views import grid_view

UNFOLD = "more_options"
REHEARSED_SAMPLES = 500
LABELS = {
    "n_components": "Components",
    "patches_field": "Object crops",
    "view_b": "Compare",
    "pca": "PCA",
    "ica": "ICA",
    "tsne": "t-SNE",
    "grad_cam": "Grad-CAM",
    "fiftyone": "FiftyOne",
    "coco": "COCO",
    "yolo": "YOLO",
    "voc": "VOC",
    "eval_key": "Evaluation",
    "n_clusters": "Clusters",
    "n_objects": "Objects",
}


class _Ready(Exception):
    """Ends a rehearsal at the first report, which a function makes after its checks and before its work."""


class Form:
    """A function, and what the user has entered for it so far."""

    def __init__(self, entry: Entry, ctx: foo.ExecutionContext) -> None:
        self._entry = entry
        self._function = entry.load()
        self._options = options_of(self._function)
        self._parameters = inspect.signature(self._function).parameters
        self._unfolded = bool(ctx.params.get(UNFOLD))
        self._samples = ctx.dataset if "dataset" in self._parameters else _chosen_samples(ctx)
        entered = {option.name: ctx.params.get(option.name) for option in self._options}
        self._entered = {name: value for name, value in entered.items() if value not in (None, "")}

    def call(self, report: Report) -> Any:
        """Run the function."""
        reporting = {"progress": report} if "progress" in self._parameters else {}
        return self._function(self._samples, **self._entered, **reporting)

    def to_property(self) -> types.Property:
        """Build the form, with whatever would go wrong that can be known beforehand."""
        inputs = types.Object()
        inputs.view("summary", types.Header(description=self._entry.summary))
        help_texts = {
            line.arg_name: line.description
            for line in docstring_parser.parse(self._function.__doc__ or "").params
        }
        folded = [option for option in self._options if Prominent() not in marks_of(option.annotation)]
        for option in self._options:
            if option not in folded:
                self._add(inputs, option, help_texts[option.name])
        if folded:
            inputs.bool(UNFOLD, default=False, label="More options", view=types.SwitchView())
        for option in folded if self._unfolded else []:
            self._add(inputs, option, help_texts[option.name])
        if problem := self._problem():
            inputs.view("problem", types.Error(label=problem), invalid=True, error_message=problem)
        return types.Property(inputs, view=types.View(label=self._entry.label))

    def _add(self, inputs: types.Object, option: inspect.Parameter, help_text: str | None) -> None:
        required = option.default is option.empty
        shared = {
            "label": _label(option.name),
            "description": " ".join((help_text or "").split()),
            "required": required,
            "default": None if required else option.default,
        }
        marks = list(marks_of(option.annotation))
        literals = [value for mark in marks if get_origin(mark) is Literal for value in get_args(mark)]
        sources = [mark for mark in marks if isinstance(mark, Choices)]
        if literals:
            choices = [types.Choice(value, label=_label(value)) for value in literals]
            inputs.enum(
                option.name,
                literals,
                view=types.RadioGroup(choices=choices, orientation="horizontal"),
                **shared,
            )
        elif sources:
            if (values := sources[0].among(self._samples)) or required:
                view = types.AutocompleteView(
                    allow_user_input=sources[0].open,
                    choices=[types.Choice(value, label=value) for value in values],
                )
                inputs.str(option.name, view=view, **shared)
        elif bool in marks:
            inputs.bool(option.name, **shared)
        elif (int in marks or float in marks) and str not in marks:
            (inputs.int if int in marks else inputs.float)(option.name, **shared)
        else:
            inputs.str(option.name, **shared | {"default": shared["default"] and str(shared["default"])})

    def _problem(self) -> str | None:
        try:
            for option in self._options:
                if option.name in self._entered:
                    check_option(option, self._entered[option.name])
                elif option.default is option.empty:
                    return f"Fill in '{_label(option.name)}'."
            if "progress" in self._parameters:
                self._rehearse()
        except InputError as refusal:
            return str(refusal)
        return None

    def _rehearse(self) -> None:
        """Make the function's own checks, if possible on so few samples that the form stays quick."""
        few = self._samples.limit(REHEARSED_SAMPLES)
        if len(few) == REHEARSED_SAMPLES:
            # A refusal may be due to the few alone, so only one of all the samples counts.
            with suppress(InputError):
                with suppress(TooFewError):
                    self._check(few)
                return
        self._check(self._samples)

    def _check(self, samples: SampleCollection) -> None:
        def stop(stage: str, done: float) -> None:
            raise _Ready

        with suppress(_Ready):
            self._function(samples, **self._entered, progress=stop)


def _chosen_samples(ctx: foo.ExecutionContext) -> SampleCollection:
    ctx._view = grid_view(ctx.dataset, ctx.request_params)
    return ctx.target_view()


def _label(name: str) -> str:
    return LABELS.get(name, re.sub("[-_]", " ", name).capitalize())
