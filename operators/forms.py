"""An operator's form, derived from the signature and docstring of its function."""

import inspect
import os
import re
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import docstring_parser
import fiftyone.operators as foo
from fiftyone.operators import types

from ..plugin.core.errors import IncompleteError, InputError
from ..plugin.core.runtime.cluster import configured_scheduler, on_cluster
from ..plugin.core.runtime.progress import Report
from ..plugin.runs import provenance
from ..plugin.runs.catalog import ON_WORKERS, Entry
from ..plugin.runs.declaration import Choices, Prominent, check_option, marks_of, options_of, run_check
from ..plugin.runs.drafts import Outputs, plan_run, unnamed_header
from ..plugin.runs.keys import is_same_kind
from ..plugin.runs.run import Run
from ..plugin.runs.saved import list_runs, load_run
from ..plugin.store import records, scopes
from ..plugin.store.records import Header
from .targets import Targets, count_in_words

UNFOLD = "more_options"
START_FROM = "start_from"
EMPTY: tuple[Any, ...] = (None, "", [])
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


class Form:
    """A function, and what the user has entered for it so far."""

    def __init__(self, entry: Entry, ctx: foo.ExecutionContext, *, is_shown: bool = False) -> None:
        """A form that `is_shown` starts from the latest run of its analysis, unless it is told of another."""
        self._entry = entry
        self._function = entry.load()
        self._options = options_of(self._function)
        self._parameters = inspect.signature(self._function).parameters
        self._unfolded = bool(ctx.params.get(UNFOLD))
        self._ctx, self._earlier = ctx, _earlier_run(entry, ctx, is_shown)
        self._targets = None if "dataset" in self._parameters else Targets(ctx, entry.name, self._earlier)
        self._samples = self._targets.samples() if self._targets else ctx.dataset
        self._is_refresh = bool(self._earlier and self._targets and self._targets.name == "RUN")
        self._starting = provenance.arguments_of(self._earlier.header) if self._earlier else {}
        entered = {option.name: self._value(option) for option in self._options}
        self._entered = {name: value for name, value in entered.items() if value not in EMPTY}

    def call(self, report: Report) -> Any:
        """Run the function."""
        header = self._check() if self._earlier else None
        key = {"key": header.key} if header and self._earlier and header.key == self._earlier.key else {}
        reporting = {"progress": report} if "progress" in self._parameters else {}
        scheduler = configured_scheduler() if self._entry.name in ON_WORKERS else None
        with on_cluster(scheduler) if scheduler else nullcontext():
            return self._function(self._samples, **self._entered | key, **reporting)

    def _value(self, option: inspect.Parameter) -> Any:
        value = self._ctx.params.get(option.name, self._starting.get(option.name))
        is_from_app = "operator_uri" in self._ctx.request_params
        if is_from_app and isinstance(value, str) and value and Path in marks_of(option.annotation):
            return str(_working_folder() / Path(value).expanduser())
        return value

    def _check(self) -> Header | None:
        """Refuse what is known to fail, without doing any work. For an analysis, name its run."""
        options = {}
        for option in self._options:
            if option.name in self._entered:
                options[option.name] = check_option(option, self._entered[option.name])
            elif option.default is option.empty:
                raise IncompleteError(f"Fill in '{_label(option.name)}'.")
            else:
                options[option.name] = option.default
        outputs = run_check(self._function, self._samples, options)
        if not isinstance(outputs, Outputs):
            return None
        if options["key"] is None:
            options["key"] = self._key_to_reuse(unnamed_header(self._function, options, outputs))
        return plan_run(self._function, self._samples, options, outputs)[0]

    def _key_to_reuse(self, header: Header) -> str | None:
        """Put a run of the same thing in the place of the one that it starts from, whatever its key."""
        earlier = self._earlier
        if earlier is None or not is_same_kind(earlier.header, header):
            return None
        is_same_view = self._is_refresh or scopes.are_same(earlier.body.view, scopes.scope_of(self._samples))
        return earlier.key if is_same_view else None

    def to_property(self) -> types.Property:
        """Build the form, with whatever would go wrong that can be known beforehand."""
        inputs = types.Object()
        where = f" It works on {count_in_words(self._samples)}." if self._targets else ""
        inputs.view("summary", types.Header(description=self._entry.summary + where))
        if self._earlier:
            # The App sends back only what it shows, so this cannot be hidden.
            about, view = "The options below start as they were for this run.", types.View(read_only=True)
            inputs.str(
                START_FROM, default=self._earlier.key, label="Start from", description=about, view=view
            )
        if self._targets:
            self._targets.add_to(inputs)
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
        try:
            if outcome := self._outcome(self._check()):
                inputs.view("outcome", outcome)
        except InputError as refusal:
            text = self._with_labels(str(refusal))
            inputs.view("problem", self._problem_view(refusal)(label=text), invalid=True, error_message=text)
        return types.Property(inputs, view=types.View(label=self._entry.label))

    def _problem_view(self, refusal: InputError) -> type[types.View]:
        """Keep red for what the user has got wrong."""
        if isinstance(refusal, IncompleteError):
            return types.Notice
        is_touched = any(
            str(self._ctx.params[option.name]) != str(self._default(option))
            for option in self._options
            if self._ctx.params.get(option.name) not in EMPTY
        )
        return types.Error if is_touched else types.Warning

    def _with_labels(self, message: str) -> str:
        """Call options as the form does. A plain word, such as size, is taken for one only before a "="."""
        for name in (option.name for option in self._options):
            message = re.sub(rf"(?<!\S){name}=", f"'{_label(name)}' = ", message)
            if "_" in name:
                message = re.sub(rf"(?<!\S){name}\b", f"'{_label(name)}'", message)
        return message

    def _default(self, option: inspect.Parameter) -> Any:
        value = self._starting.get(option.name, None if option.default is option.empty else option.default)
        takes_list = any(isinstance(mark, Choices) and mark.many for mark in marks_of(option.annotation))
        return value if takes_list else _as_typed(value)

    def _outcome(self, header: Header | None) -> types.View | None:
        """Say what the call would replace, and where it would write."""
        keys = list_runs(self._ctx.dataset)
        if header and header.key in keys:
            replaced = load_run(self._ctx.dataset, header.key)
            return types.Warning(
                label=f"This replaces the run '{header.key}'. {provenance.describe(replaced)}"
            )
        if header and self._earlier:
            return types.Notice(label=f"This makes the new run '{header.key}'. '{self._earlier.key}' stays.")
        paths = [self._entered[each.name] for each in self._options if Path in marks_of(each.annotation)]
        # The App shows a notice as Markdown.
        return types.Notice(label=f"This writes to `{paths[0].replace('`', '')}`.") if paths else None

    def _add(self, inputs: types.Object, option: inspect.Parameter, help_text: str | None) -> None:
        required = option.default is option.empty
        shared = {
            "label": _label(option.name),
            "description": " ".join((help_text or "").split()),
            "required": required,
            "default": self._default(option),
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
                    allow_duplicates=False,
                    choices=[types.Choice(value, label=value) for value in values],
                )
                if sources[0].many:
                    inputs.list(option.name, types.String(), view=view, **shared)
                else:
                    inputs.str(option.name, view=view, **shared)
        elif bool in marks:
            inputs.bool(option.name, **shared)
        elif (int in marks or float in marks) and str not in marks:
            (inputs.int if int in marks else inputs.float)(option.name, **shared)
        else:
            inputs.str(option.name, **shared | {"default": shared["default"] and str(shared["default"])})


def _earlier_run(entry: Entry, ctx: foo.ExecutionContext, or_latest: bool) -> Run | None:
    """Load the run whose options a form starts from."""
    headers = [header for header in records.list_headers(ctx.dataset) if header.analysis == entry.name]
    keys, wanted = [header.key for header in headers], ctx.params.get(START_FROM)
    with suppress(InputError):  # A damaged run can still be replaced.
        if wanted in keys or (keys and or_latest):
            return load_run(ctx.dataset, wanted if wanted in keys else keys[-1])
    return None


def _as_typed(value: Any) -> Any:
    """Spell a list of names, or a height and a width, as a user would type it."""
    if isinstance(value, list | tuple):
        return ", ".join(value) if all(isinstance(each, str) for each in value) else "x".join(map(str, value))
    return value


def _working_folder() -> Path:
    """Give the folder that the App was started from. Its server works in FiftyOne's own package."""
    started_in = Path(os.environ.get("PWD", ""))
    return started_in if started_in.is_absolute() and started_in.is_dir() else Path.home()


def _label(name: str) -> str:
    return LABELS.get(name, re.sub("[-_]", " ", name).capitalize())
