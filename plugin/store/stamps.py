"""Giving and taking the tags of samples, frames and labels, each stamped with a reason and a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.utils import iter_batches
from pymongo import UpdateMany

from . import fields, indexes
from .fields import Field
from .locking import check_lease
from .scores import matching
from .tables import IDS_AN_UPDATE, modified_now
from .targets import Target, locate

OWNER = "removal tags"  # Not an identifier, so no run's key can equal it.
FRAME_TAGS = Field("tags", "The tags of this frame", fo.ListField)


def stamps_of(tag: str) -> tuple[Field, Field]:
    """Give the fields for the reason and the time of a tag."""
    return (
        Field(f"{tag}_reason", f"Why this got the tag '{tag}'", fo.StringField),
        Field(f"{tag}_time", f"When this got the tag '{tag}'", fo.DateTimeField),
    )


class Row(NamedTuple):
    """A sample, frame or label, with the id of the sample or frame that it is stored in."""

    id: ObjectId
    owner_id: ObjectId


def stamped_targets(dataset: fo.Dataset, tag: str) -> list[Target]:
    """Find where a tag has been given with its stamps."""
    # A generated view's copy of a field keeps its mark, so this finds those too.
    located = (locate(dataset, path) for path in fields.owned_paths(dataset, OWNER))
    return [target for target, name in located if name == stamps_of(tag)[1].name]


def find_tags(
    dataset: fo.Dataset, target: Target, conditions: dict[str, Any], tag: str
) -> list[dict[str, Any]]:
    """Read the ids and tags of some items, with the reason and time of one tag."""
    reason, time = (f"${target.stored_path(field.name)}" for field in stamps_of(tag))
    pick = {
        "id": f"${target.stored_path('_id')}",
        "owner": "$_id",
        "tags": {"$ifNull": [f"${target.stored_path('tags')}", []]},
    }
    stages = [*matching(target, conditions), {"$project": {"_id": 0, **pick, "reason": reason, "time": time}}]
    return list(target.collection(dataset).aggregate(stages))


def find_tags_by_id(
    dataset: fo.Dataset, target: Target, ids: Iterable[ObjectId], tag: str
) -> Iterator[dict[str, Any]]:
    """Call `find_tags` for any number of ids."""
    for batch in iter_batches(ids, IDS_AN_UPDATE):
        yield from find_tags(dataset, target, {"_id": {"$in": batch}}, tag)


def declare_stamps(dataset: fo.Dataset, target: Target, tag: str) -> None:
    """Add the fields that giving a tag needs."""
    why, when = stamps_of(tag)
    is_taggable = dataset.has_field(target.path("tags"))
    fields.declare(dataset, OWNER, {target: [why, when] if is_taggable else [why, when, FRAME_TAGS]})
    if not dataset._is_generated:
        indexes.add(dataset, [target.path(when.name)])  # Panels look for the latest tagging on every click.


def give_tag(
    dataset: fo.Dataset,
    target: Target,
    rows: Sequence[Row],
    tag: str,
    reason: str | None,
    time: datetime | None,
) -> None:
    """Tag and stamp the rows that lack the tag."""
    why, when = stamps_of(tag)
    changes: dict[str, Any] = {"$push": {"tags": tag}, "$set": {why.name: reason, when.name: time}}
    updates = []
    for owners, items in _selections(target, rows):
        updates.append(_update(target, owners, {**items, "tags": {"$type": "null"}}, {"$set": {"tags": []}}))
        updates.append(_update(target, owners, {**items, "tags": {"$ne": tag}}, changes))
    check_lease(dataset)
    target.collection(dataset).bulk_write(updates)


def take_tags(dataset: fo.Dataset, target: Target, rows: Sequence[Row], tags: list[str]) -> None:
    """Take some tags off, with those of their stamps that are ours."""
    names = [field.name for tag in tags for field in stamps_of(tag)]
    ours = {name: 1 for name in names if fields.owner_of(dataset, target.path(name)) == OWNER}
    changes: dict[str, Any] = {"$pull": {"tags": {"$in": tags}}, **({"$unset": ours} if ours else {})}
    updates = []
    for owners, items in _selections(target, rows):
        updates.append(_update(target, owners, {**items, "tags": {"$exists": True, "$ne": None}}, changes))
        if target == Target(frames=True):
            # Even empty, a frame's own tags would hide its video's in a frames view.
            updates.append(_update(target, owners, {"tags": []}, {"$unset": {"tags": 1}}))
    if updates:
        check_lease(dataset)
        target.collection(dataset).bulk_write(updates)


def _selections(target: Target, rows: Sequence[Row]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Give queries for the documents that hold some rows, each with one for the rows within them."""
    if not target.is_list:
        batches = iter_batches((row.owner_id for row in rows), IDS_AN_UPDATE)
        return [({"_id": {"$in": batch}}, {}) for batch in batches]
    # Labels of different samples may share an id, so each is looked for in its own sample only.
    by_owner = defaultdict(list)
    for row in rows:
        by_owner[row.owner_id].append(row.id)
    return [({"_id": owner_id}, {"_id": {"$in": ids}}) for owner_id, ids in by_owner.items()]


def _update(
    target: Target, owners: dict[str, Any], conditions: dict[str, Any], changes: dict[str, dict[str, Any]]
) -> UpdateMany:
    """Build one atomic update of the items that meet `conditions`, in the documents that match `owners`."""
    slot = Target(labels=f"{target.labels}.$[item]") if target.is_list else target
    update = {
        operator: {slot.stored_path(name): value for name, value in values.items()}
        for operator, values in changes.items()
    }
    update["$set"] = update.get("$set", {}) | modified_now()
    if not target.is_list:
        return UpdateMany(owners | matching(target, conditions)[0]["$match"], update)
    array_filter = {f"item.{name}": condition for name, condition in conditions.items()}
    return UpdateMany(
        owners | {str(target.labels): {"$elemMatch": conditions}}, update, array_filters=[array_filter]
    )
