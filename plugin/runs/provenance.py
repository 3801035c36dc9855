"""What a run was computed on, whether that has changed, and how to compute it again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..core.splits import is_split
from ..core.words import counted
from ..store import scopes
from ..store.records import Header
from .catalog import ANALYSES
from .declaration import options_of

if TYPE_CHECKING:
    from .run import Run

LABEL_OPTIONS = ("label_field", "annotations", "predictions")
GROUP_OPTIONS = ("group_by", "unit", "eval_key")


def inputs_of(header: Header) -> tuple[list[str], list[str]]:
    """Name the label fields that a run reads, and the fields that it groups by."""

    def named(options: Sequence[str]) -> list[str]:
        values = [header.options.get(option) or [] for option in options]
        return [name for value in values for name in ([value] if isinstance(value, str) else value)]

    label_fields = [*filter(None, [header.target.label_field]), *named(LABEL_OPTIONS)]
    is_of_splits = any(map(is_split, named(["sides"])))
    return label_fields, [*named(GROUP_OPTIONS), *(["tags"] if is_of_splits else [])]


def arguments_of(header: Header) -> dict[str, Any]:
    """Give the arguments that would compute a run again, as far as they were stored, but for its key."""
    known = header.options | {"patches_field": header.target.label_field}
    names = (option.name for option in options_of(ANALYSES[header.analysis].load()))
    return {name: known[name] for name in names if known.get(name) is not None}


def missing_arguments(header: Header) -> list[str]:
    """Name the required arguments that a run did not store, such as the views that it compared."""
    options, known = options_of(ANALYSES[header.analysis].load()), arguments_of(header)
    return [option.name for option in options if option.default is option.empty and option.name not in known]


def describe(run: Run) -> str:
    """Say what a run was computed on: its view or slice, its count, and the fields that it read."""
    label_fields, attributes = inputs_of(run.header)
    parts = [f"Computed on {scopes.describe(run.body.view)}"]
    if snapshot := run.body.snapshot:
        parts.append(counted(snapshot.count, "object" if scopes.is_of_patches(run.body.view) else _noun(run)))
    if read := dict.fromkeys([*label_fields, *attributes]):
        parts.append(f"with {' and '.join(read)}")
    return f"{', '.join(parts)}."


def staleness(run: Run) -> str | None:
    """Say how the dataset has changed since a run was computed, if in a way that matters to it."""
    changes, noun = run.changes(), _noun(run)
    what = "labels or scores" if any(inputs_of(run.header)) else "scores"
    found = [f"{what} were changed in {counted(len(changes.edited), noun)}"] if changes.edited else []
    growth = _growth(run)
    if gone := max(changes.deleted, -growth):
        found.append(f"it lost {counted(gone, noun)}")
    # A run that holds a model scores new samples with it, and need not be computed again.
    if (joined := growth + gone) and not run.can_apply:
        found.append(f"it lacks {counted(joined, 'new ' + noun)}")
    return f"The run '{run.key}' is out of date: {', and '.join(found)}." if found else None


def _growth(run: Run) -> int:
    """Count how many more rows a run's view has now. Views of patches or frames take too long to rebuild."""
    if run.body.snapshot is None or scopes.copies_rows(run.body.view):
        return -run.changes().deleted
    try:
        return len(run.samples) - run.body.snapshot.count
    except InputError:
        return -run.changes().deleted


def _noun(run: Run) -> str:
    return "frame" if run.header.target.frames else "sample"
