"""The view that a run was computed on, as its serialised stages."""

import re
from typing import Any

import fiftyone as fo
from bson import json_util
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError

# These change how rows are shown, and not which rows there are. A run's target says whether they are patches.
PRESENTING = {"SortBy", "Shuffle", "SelectFields", "ExcludeFields", "ToPatches"}
TRUNCATING = {"Limit", "Skip"}


def scope_of(samples: SampleCollection) -> str:
    """Serialise a view. The active slice of a grouped one is no stage, so it is made one."""
    if samples.media_type == "group":
        samples = samples.select_group_slices(samples.group_slice)
    return str(json_util.dumps(samples.view()._serialize(include_uuids=False)))


def view_of(dataset: fo.Dataset, scope: str) -> SampleCollection:
    """Rebuild a view on the dataset as it is now."""
    # Without its state, a stage of patches or frames copies its rows afresh.
    stages = [
        stage | {"kwargs": [pair for pair in stage["kwargs"] if pair[0] != "_state"]}
        for stage in json_util.loads(scope)
    ]
    try:
        return fo.DatasetView._build(dataset, stages)
    except ValueError as error:
        raise InputError(f"The view that this run was computed on no longer works: {error}") from error


def copies_rows(scope: str) -> bool:
    """Tell whether a view is of patches, frames or clips, which take long to rebuild."""
    return any(_name(stage).startswith("To") for stage in json_util.loads(scope))


def is_of_patches(scope: str) -> bool:
    """Tell whether a view has a row for each object."""
    return "ToPatches" in map(_name, json_util.loads(scope))


def is_of_some_slices(scope: str) -> bool:
    """Tell whether a view names the group slices that it takes."""
    return any(name == "SelectGroupSlices" and arguments["slices"] for name, arguments in _choosing(scope))


def are_same(scope: str, other: str) -> bool:
    """Tell whether two views choose their rows in the same way."""
    return _choosing(scope) == _choosing(other)


def describe(scope: str) -> str:
    """Put a view into a few words."""
    return (
        ", ".join(dict.fromkeys(words for words, _ in map(_words, _choosing(scope)))) or "the whole dataset"
    )


def short_name(scope: str) -> str:
    """Give a word for a view that can be part of a field's name, such as its tag or its slice."""
    words = [word for _, word in map(_words, _choosing(scope))]
    return re.sub(r"\W+", "_", words[-1], flags=re.ASCII).strip("_")[:20] or "view" if words else "all"


def _name(stage: dict[str, Any]) -> str:
    return str(stage["_cls"].rpartition(".")[2])


def _choosing(scope: str) -> list[tuple[str, dict[str, Any]]]:
    stages = json_util.loads(scope)
    is_truncated = not TRUNCATING.isdisjoint(map(_name, stages))
    return [
        (_name(stage), {name: value for name, value in stage["kwargs"] if not name.startswith("_")})
        for stage in stages
        if is_truncated or _name(stage) not in PRESENTING
    ]


def _words(stage: tuple[str, dict[str, Any]]) -> tuple[str, str]:
    name, arguments = stage
    if name == "MatchTags" and arguments.get("bool") is not False:
        tags = " or ".join(arguments["tags"])
        return f"those tagged {tags}", tags
    if name == "SelectGroupSlices":
        slices = arguments.get("slices") or []
        listed = slices if isinstance(slices, str) else " and ".join(slices)
        return (f"the slice {listed}", listed) if listed else ("all image slices", "all")
    return ("video frames", "frames") if name == "ToFrames" else ("a view", "view")
