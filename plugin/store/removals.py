"""The tags that mark samples, frames and labels to be removed or kept, with their reasons and their undo.

Nothing is deleted. Each tagging stamps its time on the rows that it changed, so undoing it leaves alone
whatever was tagged before.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import EvaluationPatchesView
from fiftyone.core.utils import iter_batches
from pymongo import UpdateMany

from ..core.errors import InputError
from . import fields, indexes
from .fields import Field
from .items import owner_id_field
from .locking import editing
from .scores import count_items, matching
from .tables import IDS_AN_UPDATE, modified_now
from .targets import FRAMES, Target, locate
from .views import every_slice

TAG = "remove"
KEEP = "keep"
OWNER = "removal tags"  # Not an identifier, so no run's key can equal it.
FRAME_TAGS = Field("tags", "The tags of this frame", fo.ListField)


def _stamps(tag: str) -> tuple[Field, Field]:
    return (
        Field(f"{tag}_reason", f"Why this got the tag '{tag}'", fo.StringField),
        Field(f"{tag}_time", f"When this got the tag '{tag}'", fo.DateTimeField),
    )


class Tagging(NamedTuple):
    """One act of tagging."""

    time: datetime
    tagged: int
    """How many rows it tagged that were not tagged before."""
    tag: str

    def __str__(self) -> str:
        return f"Gave {self.tagged:,} the tag '{self.tag}'."


class Removed(NamedTuple):
    """A sample, frame or label that is tagged for removal."""

    sample_id: str
    filepath: str | None
    frame_number: int | None
    label_field: str | None
    label_id: str | None
    label: str | None
    reason: str | None
    time: datetime | None


def untagged(rows: SampleCollection, tag: str = TAG) -> SampleCollection:
    """Narrow a view to the samples, frames or patches that lack a tag."""
    return rows.match({Target.of(rows).row_path("tags"): {"$ne": tag}})


def add_tag(rows: SampleCollection, tag: str, reason: str | None) -> Tagging:
    """Tag the samples, frames or patches of a view, in the dataset that they come from."""
    if isinstance(rows, EvaluationPatchesView) or rows._is_clips:
        raise InputError("Clips and evaluation patches cannot be tagged for removal. Tag samples or patches.")
    target = Target.of(rows)
    ids, owner_ids = rows.values(["_id", owner_id_field(rows)])
    stamps = [field.name for field in _stamps(tag)]
    with editing(rows) as dataset:
        time = datetime.now(UTC)
        if ids:
            fields.check_not_read_only(dataset, [target.path("tags")])
            fields.check_writable(dataset, OWNER, target, stamps, "Rename that field first.")
            _tag(dataset, target, ids, owner_ids, tag, reason, time)
            if copy := target.copied_in(rows):
                _tag(rows._dataset, copy, ids, ids, tag, reason, time)
        return Tagging(time, count_items(dataset, target, {stamps[1]: time}), tag)


def undo(samples: SampleCollection, tagging: Tagging) -> None:
    """Take back one act of tagging."""
    reason, time = (field.name for field in _stamps(tagging.tag))
    with editing(samples) as dataset:
        for holder in [dataset, samples._dataset] if samples._is_generated else [dataset]:
            for target in _stamped_targets(holder, tagging.tag):
                changes: dict[str, Any] = {"$pull": {"tags": tagging.tag}, "$unset": {reason: 1, time: 1}}
                updates = [_update(target, {}, {time: tagging.time}, changes)]
                if target == Target(frames=True):
                    # Even empty, a frame's own tags would hide its video's in a frames view.
                    updates.append(_update(target, {}, {"tags": []}, {"$unset": {"tags": 1}}))
                target.collection(holder).bulk_write(updates)


def latest(dataset: fo.Dataset, tags: Sequence[str] = (TAG, KEEP)) -> Tagging | None:
    """Find the most recent tagging that still stands."""
    taggings = []
    for tag in tags:
        time = _stamps(tag)[1].name
        for target in _stamped_targets(dataset, tag):
            stages = [
                *matching(target, {time: {"$type": "date"}, "tags": tag}),
                {"$group": {"_id": f"${target.stored_path(time)}", "count": {"$sum": 1}}},
            ]
            taggings += [
                Tagging(row["_id"], row["count"], tag) for row in target.collection(dataset).aggregate(stages)
            ]
    return max(taggings, default=None)


def tagged_targets(dataset: fo.Dataset) -> Iterator[Target]:
    """Find where anything has the tag, also when it was given in the App or by other code."""
    candidates = [Target(), *([Target(frames=True)] if dataset._has_frame_fields() else [])]
    for path in dataset._get_label_fields():
        root, is_list = dataset._get_label_field_root(path)
        frames = dataset._is_frame_field(path)
        candidates.append(Target(frames, root.removeprefix(FRAMES) if frames else root, is_list))
    for target in candidates:
        if target.collection(dataset).find_one({target.stored_path("tags"): TAG}, {"_id": 1}):
            yield target


def tagged_instances(dataset: fo.Dataset, label_fields: Sequence[str]) -> list[ObjectId]:
    """List the instances of the labels that are tagged for removal in some fields."""
    instances = []
    for field in label_fields:
        target = Target.of(dataset, field)
        group = {"$group": {"_id": f"${target.stored_path('instance._id')}"}}
        instances += [
            row["_id"]
            for row in target.collection(dataset).aggregate([*matching(target, {"tags": TAG}), group])
        ]
    return list(filter(None, instances))


def list_removed(samples: SampleCollection) -> Iterator[Removed]:
    """List what is tagged for removal in the samples behind a view."""
    dataset, shown = samples._root_dataset, Target.of(samples)
    reason, time = (field.name for field in _stamps(TAG))
    sample_ids = set(every_slice(samples).values("_sample_id" if samples._is_generated else "_id"))
    for target in tagged_targets(dataset):
        if shown.labels and target.labels not in (None, shown.labels):
            continue
        stored = {name: f"${target.stored_path(name)}" for name in ("_id", "label", reason, time)}
        pick = {
            "sample": "$_sample_id" if target.frames else "$_id",
            "filepath": 1,
            "frame_number": 1,
            **stored,
        }
        for row in target.collection(dataset).aggregate(
            [*matching(target, {"tags": TAG}), {"$project": pick}]
        ):
            if row["sample"] in sample_ids:
                yield Removed(
                    sample_id=str(row["sample"]),
                    filepath=row.get("filepath"),
                    frame_number=row.get("frame_number"),
                    label_field=target.label_field,
                    label_id=str(row["_id"]) if target.labels else None,
                    label=row.get("label") if target.labels else None,
                    reason=row.get(reason),
                    time=row.get(time),
                )


def ids_by_reason(dataset: fo.Dataset, target: Target) -> dict[str, list[str]]:
    """List the ids of the items that are tagged for removal, under each reason."""
    reason = _stamps(TAG)[0].name
    pick = {name: f"${target.stored_path(name)}" for name in ("_id", reason)}
    ids = defaultdict(list)
    for row in target.collection(dataset).aggregate([*matching(target, {"tags": TAG}), {"$project": pick}]):
        ids[str(row.get(reason) or "No reason given")].append(str(row["_id"]))
    return ids


def _stamped_targets(dataset: fo.Dataset, tag: str) -> list[Target]:
    # A generated view's copy of a field keeps its mark, so this finds those too.
    located = (locate(dataset, path) for path in fields.owned_paths(dataset, OWNER))
    return [target for target, name in located if name == _stamps(tag)[1].name]


def _tag(
    dataset: fo.Dataset,
    target: Target,
    ids: Sequence[ObjectId],
    owner_ids: Sequence[ObjectId],
    tag: str,
    reason: str | None,
    time: datetime,
) -> None:
    why, when = _stamps(tag)
    is_taggable = dataset.has_field(target.path("tags"))
    fields.declare(dataset, OWNER, {target: [why, when] if is_taggable else [why, when, FRAME_TAGS]})
    if not dataset._is_generated:
        indexes.add(dataset, [target.path(when.name)])  # Panels look for the latest tagging on every click.
    selections: list[tuple[dict[str, Any], dict[str, Any]]]
    if target.is_list:
        # Labels of different samples may share an id, so each is looked for in its own sample only.
        by_owner = defaultdict(list)
        for id_, owner_id in zip(ids, owner_ids, strict=True):
            by_owner[owner_id].append(id_)
        selections = [({"_id": owner_id}, {"_id": {"$in": labels}}) for owner_id, labels in by_owner.items()]
    else:
        selections = [({"_id": {"$in": batch}}, {}) for batch in iter_batches(owner_ids, IDS_AN_UPDATE)]
    changes: dict[str, Any] = {"$push": {"tags": tag}, "$set": {why.name: reason, when.name: time}}
    updates = []
    for owners, items in selections:
        updates.append(_update(target, owners, {**items, "tags": {"$type": "null"}}, {"$set": {"tags": []}}))
        updates.append(_update(target, owners, {**items, "tags": {"$ne": tag}}, changes))
    target.collection(dataset).bulk_write(updates)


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
