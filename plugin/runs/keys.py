"""Naming a new run, so that by default it replaces only a run of the same thing."""

import re
import reprlib
from dataclasses import replace
from itertools import chain, count
from typing import Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from ..store import records, scopes
from ..store.locking import fresh_copy
from ..store.records import Header
from ..store.runs import recover

SUBJECTS = {
    "compute_density_maps": "label_field",
    "compute_mean_images": "group_by",
    "compare": "sides",
}
"""The option that says what a run is of, beside its samples. The others only say how it is computed."""
ALWAYS_OF_OBJECTS = ("compute_density_maps", "compute_position_bias")


def name_run(samples: SampleCollection, header: Header, key: str | None, default_key: str) -> Header:
    """Give a new run its key and prefix. Without a key, one on crops or another view gets its own."""
    if key is None:
        return _named(header, default_key, samples)
    earlier = records.find_header(fresh_copy(samples), key)
    if earlier and is_same_kind(earlier, header):
        return replace(header, key=key, prefix=earlier.prefix)
    if not (key.isidentifier() and key[0].isalpha() and len(key) <= 64):
        raise InputError(
            f"key={reprlib.repr(key)} is not allowed. "
            "A key starts with a letter, followed by up to 63 letters, digits or underscores."
        )
    return replace(header, key=key, prefix=key)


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
    return its_scope is None or (is_same_kind(earlier, header) and scopes.are_same(scope, its_scope))


def is_same_kind(one: Header, other: Header) -> bool:
    """Tell whether two runs differ at most in their samples and their settings."""

    def kind(header: Header) -> tuple[Any, ...]:
        subject = header.options.get(SUBJECTS.get(header.analysis, ""))
        return header.analysis, header.target, subject, header.options.get("method") == "ica"

    return kind(one) == kind(other)
