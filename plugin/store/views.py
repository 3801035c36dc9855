"""The views that several layers need: across group slices, and what the App's grid shows."""

import json
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection
from fiftyone.server.view import get_view
from pymongo.collection import Collection

from .groups import EPOCH
from .tables import last_modified
from .targets import Target

FOCUS_SIGNATURE = "eigenlens "
"""Starts the comment of the query with which the panel points the grid at some samples."""


def every_slice(samples: SampleCollection) -> SampleCollection:
    """Flatten a grouped collection, which otherwise shows its active slice only."""
    return samples.select_group_slices(_allow_mixed=True) if samples.media_type == "group" else samples


def image_slices(samples: SampleCollection) -> SampleCollection:
    """Flatten a grouped collection to its images."""
    if samples.media_type == "group" and "image" in samples.group_media_types.values():
        return samples.select_group_slices(media_type="image")
    return samples


def grid_view(dataset: SampleCollection, request: dict[str, Any]) -> SampleCollection:
    """Rebuild what the grid shows from an App request.

    FiftyOne's own `ctx.view` ignores the sidebar's filters while a saved view is loaded, so an action on it
    would reach samples that the user cannot see.
    """
    stages, filters, extended = (deepcopy(request.get(part)) for part in ("view", "filters", "extended"))
    if not stages and request.get("view_name"):
        dataset = dataset.load_saved_view(request["view_name"])
    return get_view(dataset, stages=stages, filters=filters, extended_stages=extended)


def without_focus(request: dict[str, Any]) -> dict[str, Any]:
    """Give an App request as it was before the panel pointed the grid. A selection in another panel stays."""
    query = (request.get("extended") or {}).get("fiftyone.core.stages.Match", {}).get("filter", {})
    comment = str(query.get("$comment")) if isinstance(query, dict) else ""
    if not comment.startswith(FOCUS_SIGNATURE):
        return request
    former = json.loads(comment.removeprefix(FOCUS_SIGNATURE)).get("former_view")
    return request | {"extended": None} | ({} if former is None else {"view": former, "filters": None})


def is_outdated(view: SampleCollection) -> bool:
    """Tell whether a view of patches or frames works on a copy that its dataset has changed since."""
    if not view._is_generated:
        return False
    dataset, copy = view._root_dataset, view._dataset

    def latest(collection: Collection, *others: datetime | None) -> datetime:
        times = filter(None, [last_modified(collection).get("last_modified_at"), *others])
        return max((time.replace(tzinfo=time.tzinfo or UTC) for time in times), default=EPOCH)

    changed = latest(Target.of(view).collection(dataset), dataset.last_deletion_at)
    return changed > latest(copy._sample_collection, copy.created_at)


def beside_grid(panel: str) -> fo.Space:
    """Lay the App out with a panel to the right of the grid."""
    panels = [fo.Panel(type="Samples", pinned=True), fo.Panel(type=panel)]
    sides = [fo.Space(children=[side], active_child=side.component_id) for side in panels]
    return fo.Space(children=sides, orientation="horizontal", sizes=[0.45, 0.55])
