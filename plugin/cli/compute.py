"""Commands whose flags and help come from a Python function's signature and docstring."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from cyclopts import Parameter

from ..core.errors import InputError
from ..core.runtime.cluster import on_cluster
from ..folders.load import load_account, load_dataset
from ..runs.catalog import ANALYSES, ON_WORKERS, TOOLS
from ..runs.declaration import marks_of, options_of
from ..setup.mongod import ensure_mongod

DATASET = inspect.Parameter(
    "dataset",
    inspect.Parameter.POSITIONAL_OR_KEYWORD,
    annotation=Annotated[str, Parameter(help="A FiftyOne dataset's name, or the folder that was opened.")],
)
VIEW = inspect.Parameter(
    "view",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[str | None, Parameter(help="A saved view, to use only its samples.")],
)
SCHEDULER = inspect.Parameter(
    "scheduler",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[
        str | None, Parameter(help="The address of a Dask scheduler, to read the images on its workers.")
    ],
)


def as_command(function: Callable[..., object]) -> Callable[..., None]:
    """Wrap `function(samples, ...)` to take a dataset's name and print the result."""
    # Only the bare types are passed on: the function checks the limits itself, in plainer words.
    types = get_type_hints(function)
    options = [
        option.replace(
            annotation=_typeable(types[option.name], option.default),
            # Whatever has a default becomes a flag, so that a stray word is not taken for one.
            kind=option.kind if option.default is option.empty else option.KEYWORD_ONLY,
        )
        for option in options_of(function)
    ]
    parameters = [DATASET, *options]
    if "dataset" not in types:  # A function whose first parameter is called so takes no view.
        parameters.append(VIEW)
    if function.__name__ in ON_WORKERS:
        parameters.append(SCHEDULER)

    def command(
        dataset: str, *arguments: Any, view: str | None = None, scheduler: str | None = None, **keywords: Any
    ) -> None:
        with on_cluster(scheduler):
            print(function(_samples(dataset, view), *arguments, **keywords))

    command.__doc__ = function.__doc__
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _typeable(annotation: Any, default: Any) -> Any:
    """Narrow an option that takes a name or an object, such as a model, to the name."""
    marks = list(marks_of(annotation))
    takes_objects = Any in marks or any(
        getattr(mark, "__module__", "").startswith("fiftyone") for mark in marks
    )
    if str in marks and takes_objects:
        return str | None if default is None else str
    return annotation


def _samples(name: str, view: str | None) -> Any:
    ensure_mongod()
    dataset = load_dataset(name)
    if view is None:
        return dataset
    if not dataset.has_saved_view(view):
        saved = ", ".join(map(repr, dataset.list_saved_views())) or "none"
        raise InputError(f"{name!r} has no saved view named {view!r}. It has {saved}. Save one in the App.")
    return dataset.load_saved_view(view)


account = as_command(load_account)


def __getattr__(name: str) -> Callable[..., None]:
    """Build a command when cyclopts asks for it, so that listing the commands imports no analysis."""
    if entry := ANALYSES.get(name) or TOOLS.get(name):
        return as_command(entry.load())
    raise AttributeError(name)
