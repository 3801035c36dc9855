"""A run before it is saved: what it will be called, which options it records, and where it writes."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fiftyone.core.collections import SampleCollection

from ..core.errors import ResultWarning
from ..core.runtime.progress import Report
from ..store.fields import Field, Schema
from ..store.items import Items
from ..store.records import Body, Header
from ..store.runs import check_can_save
from ..store.tables import Column, Table
from ..store.targets import Target
from .declaration import Unrecorded, marks_of, options_of, reporting, run_check
from .keys import name_run
from .run import Run


@dataclass(frozen=True)
class Outputs:
    """What an analysis is going to write. Its check returns this.

    Attributes:
        default_key: What its run is called, unless the user or another run says otherwise.
        target: What it scores.
        fields: Named without their prefix. Give them by target if some are not on `target`.
        resolved: Options that are to be recorded as the check worked them out, and not as they were given.
    """

    default_key: str
    target: Target
    fields: Sequence[Field] | Schema
    resolved: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft:
    """A run that is being computed, with the function that hears its progress."""

    samples: SampleCollection
    header: Header
    schema: Schema
    report: Report

    @property
    def names(self) -> list[str]:
        """The names of the fields on its target."""
        return [each.name for each in self.schema[self.header.target]]

    def save[AnyRun: Run](self, run_type: type[AnyRun], body: Body, tables: Sequence[Table]) -> AnyRun:
        return run_type.save(self.samples, self.header, body, self.schema, tables, self.report)

    def save_columns[AnyRun: Run](
        self, run_type: type[AnyRun], body: Body, items: Items, columns: Iterable[Column]
    ) -> AnyRun:
        """Save a run whose fields are all on its items, from a column of values for each field."""
        return self.save(run_type, body, [Table.of(items, dict(zip(self.names, columns, strict=True)))])


@contextmanager
def new_run(analysis: Callable[..., Run], arguments: Mapping[str, Any]) -> Iterator[Draft]:
    """Check a call of an analysis, and lend the draft of its run. The call passes its `locals()`."""
    samples = arguments[next(iter(inspect.signature(analysis).parameters))]
    outputs = run_check(analysis, samples, arguments)
    header, schema = plan_run(analysis, samples, arguments, outputs)
    if arguments["key"] is None and header.prefix != outputs.default_key:
        usual = header.key.removesuffix(header.prefix) + outputs.default_key
        warnings.warn(
            f"This run is called '{header.key}', as '{usual}' is of other samples or labels. "
            f"key='{usual}' replaces that one instead.",
            ResultWarning,
            stacklevel=5,
        )
    with reporting(arguments["progress"]) as report:
        yield Draft(samples, header, schema, report)


def plan_run(
    analysis: Callable[..., Any], samples: SampleCollection, options: Mapping[str, Any], outputs: Outputs
) -> tuple[Header, Schema]:
    """Name a run and its fields. Refuse one that would overwrite something that is not its own."""
    unnamed = unnamed_header(analysis, options, outputs)
    header = name_run(samples, unnamed, options["key"], outputs.default_key)
    by_target = outputs.fields if isinstance(outputs.fields, Mapping) else {outputs.target: outputs.fields}
    schema = {
        target: [each._replace(name=f"{header.prefix}_{each.name}") for each in fields]
        for target, fields in by_target.items()
    }
    check_can_save(samples, header, schema)
    return header, schema


def unnamed_header(analysis: Callable[..., Any], options: Mapping[str, Any], outputs: Outputs) -> Header:
    """Record a call's options, as its declaration lists them."""
    recorded = {
        option.name: _recordable(options[option.name])
        for option in options_of(analysis)
        if Unrecorded() not in marks_of(option.annotation)
    }
    return Header("", analysis.__name__, recorded | dict(outputs.resolved), outputs.target, prefix="")


def _recordable(value: Any) -> Any:
    """A loaded model is never stored, and goes by the name of its type."""
    return value if isinstance(value, str | int | float | list | tuple | None) else type(value).__name__
