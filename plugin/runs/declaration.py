"""What makes a function's signature its one declaration: checks, forms and flags all derive from it."""

import inspect
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, get_args, get_origin

import numpy as np
from fiftyone.core.collections import SampleCollection
from fiftyone.core.context import is_notebook_context
from pydantic import ConfigDict, TypeAdapter, ValidationError
from tqdm import tqdm

from ..core.errors import InputError, ResultWarning
from ..core.runtime.progress import Report, silent
from ..core.runtime.threads import within_cpu_limit

Progress = bool | Report | None
"""True for a progress bar, False for none, None for one on a terminal or in a notebook, or a function."""


@dataclass(frozen=True)
class Prominent:
    """Marks an option that forms show at once. The others are folded away."""


@dataclass(frozen=True)
class Unrecorded:
    """Marks an option that a run does not store among its options."""


@dataclass(frozen=True)
class Choices:
    """Marks an option whose values depend on the samples, so that forms can offer them."""

    among: Callable[[Any], list[str]]
    open: bool = False
    """Whether they are suggestions, so that other values may be typed."""
    many: bool = False
    """Whether the option takes a list of them."""


def options_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """List the parameters of a declared function that a form or command asks for."""
    _, *parameters = inspect.signature(function).parameters.values()
    return [parameter for parameter in parameters if parameter.name != "progress"]


def marks_of(annotation: Any) -> Iterator[Any]:
    """Yield an annotation, and every type and marker within it."""
    yield annotation
    if get_origin(annotation) is not Literal:
        for part in get_args(annotation):
            yield from marks_of(part)


def check_option(option: inspect.Parameter, value: Any) -> Any:
    """Convert a value to the type that its option declares, or refuse it."""
    if isinstance(value, np.generic):
        value = value.item()
    try:
        return TypeAdapter(
            option.annotation, config=ConfigDict(arbitrary_types_allowed=True)
        ).validate_python(value)
    except ValidationError as error:
        problems = dict.fromkeys(problem["msg"].removeprefix("Value error, ") for problem in error.errors())
        raise InputError(
            f"{option.name}={reprlib.repr(value)} is not allowed. {'; or '.join(problems)}."
        ) from None


def declared[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Check the arguments of `function(samples, ...)` against their annotations on every call.

    Long work, which is what takes `progress`, also keeps to the CPU limit and warns of its result's notes.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        call = signature.bind(*args, **kwargs)
        if not isinstance(call.args[0], SampleCollection):
            raise InputError(
                f"{function.__name__} needs a FiftyOne dataset or view, not {reprlib.repr(call.args[0])}. "
                "Load one with fiftyone.load_dataset(name)."
            )
        for option in options_of(function):
            if option.name in call.arguments:
                call.arguments[option.name] = check_option(option, call.arguments[option.name])
        if "progress" not in signature.parameters:
            return function(*call.args, **call.kwargs)
        with within_cpu_limit():
            result = function(*call.args, **call.kwargs)
        for note in getattr(result, "notes", ()):
            warnings.warn(note, ResultWarning, stacklevel=2)
        return result

    return checked


def checked_by[Function: Callable[..., Any]](check: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a function its check: the refusals that are quick to find, which a form shows before any work.

    A check takes the samples, and by name whichever of the function's options it needs.
    """

    def attach(function: Function) -> Function:
        function.check = check  # type: ignore[attr-defined]
        return function

    return attach


def run_check(function: Callable[..., Any], samples: SampleCollection, options: Mapping[str, Any]) -> Any:
    """Call a function's check, if it has one, and give what that returns."""
    if (check := getattr(function, "check", None)) is None:
        return None
    _, *needed = inspect.signature(check).parameters
    return check(samples, **{name: options[name] for name in needed})


@contextmanager
def reporting(progress: Progress) -> Iterator[Report]:
    """Turn a `progress` argument into a function to report to."""
    if callable(progress) or progress is False:
        yield progress or silent
        return
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
    stream = sys.stdout if is_notebook_context() else sys.stderr
    is_shown = progress or is_notebook_context() or stream.isatty()
    with tqdm(
        total=1.0, bar_format=layout, leave=False, disable=not is_shown, miniters=0, file=stream
    ) as bar:
        shown = ""

        def report(stage: str, done: float) -> None:
            nonlocal shown
            bar.n = min(done, 1.0)
            bar.set_description_str(stage, refresh=stage != shown)
            bar.update(0)
            shown = stage

        yield report
