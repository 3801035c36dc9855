"""The two sides of a comparison: naming them in text, and keeping them apart."""

import difflib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError, TooFewError
from ..core.splits import is_split
from .attributes import CLASSIFIED, LISTED, find_attribute, groupable_fields
from .items import Items, fields_of_type
from .targets import Target

REST = "rest"
REST_NAME = "the rest"
PROBED_SAMPLES = 5000
MOST_VALUES = 12
UNIT_WORDS = re.compile(
    r"(?<![a-z])(patient|subject|person|case|study|series|exam|slide|drive|video|clip|sequence|scene|session)"
    r"(s|_?u?id)?(?![a-z])|^sample_id$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Side:
    """What is compared: a collection, what to call it, and those of its items that count for it."""

    samples: SampleCollection
    name: str
    items: Items

    @property
    def dataset(self) -> fo.Dataset:
        return self.samples._root_dataset

    def take(self, kept: np.ndarray) -> Side:
        """Keep the items for which `kept` is true."""
        return self if kept.all() else replace(self, items=self.items.take(np.flatnonzero(kept)))


def whole_of(samples: SampleCollection) -> SampleCollection:
    """Give all rows of the kind that `samples` has: its dataset, or the patches or frames it came from."""
    return samples._base_view if samples._is_generated else samples._root_dataset


def find_side(scope: SampleCollection, text: str) -> tuple[SampleCollection, str]:
    """Find what a text names, and what to call it.

    Args:
        scope: Where tags and field values are looked for.
        text: A tag, "field=value", a saved view or a dataset, tried in that order. "tag:", "view:" or
            "dataset:" before a name says which is meant.
    """
    dataset = scope._root_dataset
    prefix, colon, name = text.partition(":")
    kind, name = (prefix, name) if colon and prefix in ("tag", "view", "dataset") else (None, text)
    tagged = {"tags": {"$eq": name}}
    if kind in (None, "tag") and has_rows(whole_of(scope).match(tagged)):
        return scope.match(tagged), name
    path, equals, value = (part.strip() for part in name.partition("="))
    if kind is None and equals and scope.has_field(path):
        if path in fields_of_type(scope, CLASSIFIED):
            path = scope._get_label_field_path(path, "label")[1]
        return scope.match({path: {"$in": _readings(value)}}), name
    if kind in (None, "view") and dataset.has_saved_view(name):
        return dataset.load_saved_view(name), name
    if kind in (None, "dataset") and fo.dataset_exists(name):
        return fo.load_dataset(name), name
    nearest = ", ".join(difflib.get_close_matches(text, side_choices(scope), 6, cutoff=0))
    raise InputError(
        f"'{text}' names no tag, field=value, saved view or dataset. Choose one such as: {nearest}."
    )


def name_of(samples: SampleCollection) -> str | None:
    """Name a dataset, a saved view, or a view of one tag."""
    if samples.name:
        return samples.name
    match samples._stages:
        case [fo.MatchTags(tags=[tag], bool=True)]:
            return tag
    return None


def has_rows(samples: SampleCollection) -> bool:
    """Tell whether a collection holds anything, without counting it."""
    return len(samples.limit(1)) > 0


def side_choices(samples: SampleCollection) -> list[str]:
    """Suggest texts for `find_side`. Tags and values are taken from a few thousand samples, to stay quick."""
    whole, dataset = whole_of(samples), samples._root_dataset
    paths = {path: path for path in _own_fields(whole) if "." not in path}
    paths = {"tags": "tags"} | paths | {p: f"{p}.label" for p in fields_of_type(whole, (fo.Classification,))}
    distinct = {f"n{number}": {"$addToSet": f"${path}"} for number, path in enumerate(paths.values())}
    pipeline = [{"$sample": {"size": PROBED_SAMPLES}}, {"$group": {"_id": None, **distinct}}]
    found: dict[str, list[Any]] = next(whole._dataset._sample_collection.aggregate(pipeline), {})
    tag_lists, *values = (found.get(key, []) for key in distinct)
    return [
        *sorted({f"tag:{tag}" if tag == REST else tag for tags in tag_lists for tag in tags or []}),
        REST,
        *(f"view:{name}" for name in dataset.list_saved_views()),
        *(
            f"{path}={value}"
            for path, levels in zip(list(paths)[1:], values, strict=True)
            if 2 <= len(levels) <= MOST_VALUES
            for value in sorted(str(level) for level in levels if level is not None)
        ),
        *(f"dataset:{name}" for name in fo.list_datasets() if name != dataset.name),
    ]


def unit_choices(samples: SampleCollection) -> list[str]:
    """List the fields that could name a unit, the likeliest first. This reads the schema only."""
    videos = ["sample_id"] if Target.of(samples) == Target(frames=True) else []
    return sorted([*videos, *_own_fields(samples)], key=lambda path: not UNIT_WORDS.search(path))


def likely_unit(samples: SampleCollection) -> str | None:
    """Name a field that is called after a patient, a drive or the like."""
    return next(filter(UNIT_WORDS.search, unit_choices(samples)), None)


def usual_comparison(samples: SampleCollection) -> dict[str, str]:
    """Suggest options for `compare`: a held-out split against the training split, by the likely unit."""
    splits = sorted(filter(is_split, side_choices(samples)), key=str.lower, reverse=True)  # Val, train, test.
    training = [split for split in splits if split.lower().startswith("train")]
    held_out = [split for split in splits if split not in training]
    options = {"view_b": held_out[0], "against": training[0]} if training and held_out else {}
    return options | ({"unit": unit} if (unit := likely_unit(samples)) else {})


def check_side(samples: SampleCollection, name: str) -> None:
    """Refuse a side that is empty."""
    if not has_rows(samples):
        raise TooFewError(f"There are no samples in {name}. Loosen its filters, or choose another side.")


def separate(a: Side, b: Side) -> tuple[Side, Side, set[bytes]]:
    """Leave each item that is on both sides to the smaller one. Also return the ids of those items."""
    if a.dataset is not b.dataset:
        return a, b, set()
    smaller, larger = (a, b) if len(a.items) < len(b.items) else (b, a)
    theirs = {id_.binary for id_ in smaller.items.ids}
    ours = [id_.binary for id_ in larger.items.ids]
    shared = theirs.intersection(ours)
    if len(shared) == len(ours):
        raise InputError(
            "Both sides hold the same samples. Compare a part of them with the rest, or with another part."
        )
    rest = larger.take(np.array([id_ not in shared for id_ in ours]))
    if len(shared) == len(theirs):
        rest = replace(rest, name=REST_NAME)
    return (a, rest, shared) if smaller is a else (rest, b, shared)


def _own_fields(samples: SampleCollection) -> list[str]:
    """List the user's fields that hold one text, integer or boolean for each row."""
    return [
        path
        for path in groupable_fields(samples)
        if isinstance(field := samples.get_field(path), LISTED)
        and "eigenlens" not in (field.info or {})
        and not path.startswith("metadata.")
        and not find_attribute(samples, Target.of(samples), path).is_list
    ]


def _readings(text: str) -> list[Any]:
    """List the values that a text could stand for."""
    readings: list[Any] = [text]
    if text.lower() in ("true", "false"):
        readings.append(text.lower() == "true")
    with suppress(ValueError):
        readings.append(int(text) if re.fullmatch(r"-?\d{1,18}", text) else float(text))
    return readings
