"""Naming a new run, so that by default it replaces only a run of the same thing."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import ResultWarning
from ..store import records, scopes
from ..store.locking import fresh_copy
from ..store.records import Header
from ..store.runs import recover
from ..store.targets import Target

SUBJECTS = {
    "compute_density_maps": "label_field",
    "compute_mean_images": "group_by",
    "compare": "sides",
}
"""The option that says what a run is of, beside its samples. The others only say how it is computed."""
ALWAYS_OF_OBJECTS = ("compute_density_maps", "compute_position_bias")


@dataclass
class Rehearsal:
    """A form's trial of an analysis on a few of its `samples`. It learns the `header` of the real run."""

    samples: SampleCollection
    header: Header | None = None


_rehearsal: ContextVar[Rehearsal | None] = ContextVar("rehearsal", default=None)
_replaced: ContextVar[Header | None] = ContextVar("replaced", default=None)


@contextmanager
def replacing(header: Header) -> Iterator[None]:
    """Have a run that is given no key take the place of an earlier one, if it is of the same kind."""
    token = _replaced.set(header)
    try:
        yield
    finally:
        _replaced.reset(token)


@contextmanager
def rehearsing(samples: SampleCollection) -> Iterator[Rehearsal]:
    """Have analyses name their runs as they would for `samples`."""
    token = _rehearsal.set(rehearsal := Rehearsal(samples))
    try:
        yield rehearsal
    finally:
        _rehearsal.reset(token)


def new_header(
    samples: SampleCollection,
    analysis: Callable[..., Any],
    target: Target,
    key: str | None,
    default_key: str,
    **options: Any,
) -> Header:
    """Start a run. Without a key, one on crops, another view or another slice gets a key of its own."""
    header = Header(key or "", analysis.__name__, options, target, prefix=key or "")
    rehearsal = _rehearsal.get()
    earlier = records.find_header(fresh_copy(samples), key) if key else _replaced.get()
    if earlier and _is_same_kind(earlier, header):
        header = replace(header, key=earlier.key, prefix=earlier.prefix)
    elif key is None:
        header = _named(header, default_key, rehearsal.samples if rehearsal else samples)
        if header.prefix != default_key and not rehearsal:
            usual = header.key.removesuffix(header.prefix) + default_key
            warnings.warn(
                f"This run is called '{header.key}', as '{usual}' is of other samples or labels. "
                f"key='{usual}' replaces that one instead.",
                ResultWarning,
                stacklevel=2,
            )
    if rehearsal:
        rehearsal.header = header
    return header


def _named(header: Header, default_key: str, samples: SampleCollection) -> Header:
    recover(samples)
    dataset, scope = fresh_copy(samples), scopes.scope_of(samples)
    is_of_crops = header.target.labels and header.analysis not in ALWAYS_OF_OBJECTS
    crops = re.sub(r"\W", "_", f"{header.target.label_field}_") if is_of_crops else ""
    whole = records.find_header(dataset, crops + default_key)
    subject = SUBJECTS.get(header.analysis, "")
    word = scopes.short_name(scope)
    if whole and whole.options.get(subject) != header.options.get(subject):
        word = re.sub(r"\W+", "_", str(header.options[subject]), flags=re.ASCII).strip("_")[:30] or word
    stem = f"{default_key}_{word}"
    candidates = chain([default_key, stem], (f"{stem}{number}" for number in count(2)))
    named = (replace(header, key=crops + prefix, prefix=prefix) for prefix in candidates)
    return next(each for each in named if _may_replace(dataset, each, scope))


def _may_replace(dataset: fo.Dataset, header: Header, scope: str) -> bool:
    earlier = records.find_header(dataset, header.key)
    if earlier is None or not earlier.complete or earlier.analysis != header.analysis:
        return True  # If the key is another analysis's, saving says so.
    its_scope = records.read_view(dataset, header.key)
    return its_scope is None or (_is_same_kind(earlier, header) and scopes.are_same(scope, its_scope))


def _is_same_kind(one: Header, other: Header) -> bool:
    """Tell whether two runs differ at most in their samples and their settings."""

    def kind(header: Header) -> tuple[Any, ...]:
        subject = header.options.get(SUBJECTS.get(header.analysis, ""))
        return header.analysis, header.target, subject, header.options.get("method") == "ica"

    return kind(one) == kind(other)
