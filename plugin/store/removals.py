"""The tags that mark samples, frames and labels to be removed or kept, with their reasons and their undo.

Nothing is deleted. Each tagging stamps its time on the rows that it changed, so undoing it leaves alone
whatever was tagged before. A row gets one of the two tags only.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import EvaluationPatchesView
from fiftyone.core.utils import iter_batches
from pymongo import UpdateMany

from ..core.errors import InputError
from . import fields, indexes, reversals
from .fields import Field
from .items import owner_id_field
from .locking import check_lease, editing
from .scores import matching
from .tables import IDS_AN_UPDATE, modified_now
from .tags import KEEP, OPPOSITE, TAG
from .targets import FRAMES, Target, locate
from .views import every_slice

OWNER = "removal tags"  # Not an identifier, so no run's key can equal it.
FRAME_TAGS = Field("tags", "The tags of this frame", fo.ListField)


def _stamps(tag: str) -> tuple[Field, Field]:
    return (
        Field(f"{tag}_reason", f"Why this got the tag '{tag}'", fo.StringField),
        Field(f"{tag}_time", f"When this got the tag '{tag}'", fo.DateTimeField),
    )


class Row(NamedTuple):
    """A sample, frame or label, with the id of the sample or frame that it is stored in."""

    id: ObjectId
    owner_id: ObjectId


class Tagging(NamedTuple):
    """One act of tagging."""

    time: datetime
    tagged: int
    """How many rows it tagged that were not tagged before."""
    tag: str
    reversed: int = 0
    """How many of those had the opposite tag, and lost it."""
    passed_over: int = 0
    """How many rows it left alone, because they have the opposite tag."""

    def __str__(self) -> str:
        opposite = OPPOSITE[self.tag]
        sentences = [f"Gave {self.tagged:,} the tag '{self.tag}'."]
        if self.reversed:
            sentences.append(f"Took the tag '{opposite}' off {self.reversed:,}.")
        if self.passed_over:
            sentences.append(f"Passed over {self.passed_over:,} with the tag '{opposite}'.")
        return " ".join(sentences)


class Plan(NamedTuple):
    """What giving a tag to the rows of a view would do.

    Attributes:
        changed: The rows that it would change.
        reversed: The rows among those that have the opposite tag.
        passed_over: How many it would leave alone, because they have the opposite tag.
        unchanged: How many have the tag already.
    """

    changed: list[Row]
    reversed: list[Row]
    passed_over: int
    unchanged: int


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


def plan(rows: SampleCollection, tag: str, overrule: bool | None = None) -> Plan:
    """Decide which rows of a view get a tag. This is the one policy for every interface.

    Args:
        rows: Samples, frames or patches.
        tag: "remove" or "keep".
        overrule: Whether to reverse the opposite decision. By default a sweep passes over it, and reverses it
            only if all the rows have it and no ranking chose them, as nothing else can then be meant.
    """
    if isinstance(rows, EvaluationPatchesView) or rows._is_clips:
        raise InputError("Clips and evaluation patches cannot be tagged. Tag samples or patches.")
    undecided, opposed, unchanged = [], [], 0
    # A view of patches or frames works on a copy, whose tags may be out of date.
    for row, tags in _read_tags(rows).items():
        if OPPOSITE[tag] in tags and not (tag == TAG and tag in tags and not overrule):
            opposed.append(row)
        elif tag in tags:
            unchanged += 1
        else:
            undecided.append(row)
    if overrule is None:
        is_ranked = any(isinstance(stage, fo.SortBy) for stage in rows.view()._all_stages)
        overrule = not (undecided or unchanged or is_ranked)
    reversed_ = opposed if overrule else []
    return Plan(undecided + reversed_, reversed_, len(opposed) - len(reversed_), unchanged)


def add_tag(
    rows: SampleCollection, tag: str, reason: str | Mapping[str, str] | None, overrule: bool | None = None
) -> Tagging:
    """Tag the samples, frames or patches of a view, in their dataset. A `reason` may be given for each id."""
    target, opposite = Target.of(rows), OPPOSITE[tag]
    stamps = [field.name for field in _stamps(tag)]
    with editing(rows) as dataset:
        changed, reversed_, passed_over, _ = plan(rows, tag, overrule)
        time = datetime.now(UTC)
        if changed:
            fields.check_not_read_only(dataset, [target.path("tags")])
            fields.check_writable(dataset, OWNER, target, stamps, "Rename that field first.")
            if reversed_:
                reversals.record(dataset, time, _read_stamps(dataset, target, reversed_, opposite))
            by_reason = defaultdict(list)
            for row in changed:
                by_reason[reason.get(str(row.id)) if isinstance(reason, Mapping) else reason].append(row)
            for holder, its_target, locate_row in _holders(dataset, rows, target):
                _declare_stamps(holder, its_target, tag)
                _untag(holder, its_target, list(map(locate_row, reversed_)), [opposite, tag])
                for why, its_rows in by_reason.items():
                    _tag(holder, its_target, list(map(locate_row, its_rows)), tag, why, time)
        return Tagging(time, len(changed), tag, len(reversed_), passed_over)


def undo(samples: SampleCollection, tagging: Tagging) -> tuple[Target, list[str], str | None]:
    """Take back one act of tagging, and restore what it reversed. Give its rows and its reason."""
    tag, opposite = tagging.tag, OPPOSITE[tagging.tag]
    time = _stamps(tag)[1].name
    undone: tuple[Target, list[str], str | None] = Target(), [], None
    with editing(samples) as dataset:
        journal = reversals.recall(dataset, tagging.time)
        for target in _stamped_targets(dataset, tag):
            if not (found := _find(dataset, target, {time: tagging.time}, tag)):
                continue
            tagged = [Row(each["id"], each["owner"]) for each in found]
            still = {Row(each["id"], each["owner"]) for each in found if tag in each["tags"]}
            earlier = defaultdict(list)
            for each in journal:
                if (row := Row(each["id"], each["owner"])) in still:
                    earlier[each.get("reason"), each.get("time")].append(row)
            for holder, its_target, locate_row in _holders(dataset, samples, target):
                _untag(holder, its_target, list(map(locate_row, tagged)), [tag])
                if earlier:
                    _declare_stamps(holder, its_target, opposite)
                for (reason, when), its_rows in earlier.items():
                    _tag(holder, its_target, list(map(locate_row, its_rows)), opposite, reason, when)
            undone = target, [str(row.id) for row in tagged], found[0].get("reason")
        if journal:
            reversals.record(dataset, tagging.time, [])
    return undone


def read_decisions(
    dataset: fo.Dataset, target: Target, ids: Sequence[str]
) -> dict[str, tuple[str | None, datetime]]:
    """Give the tag of each item that is still there, if it has one, and when its sample was added."""
    decisions = {}
    for batch in iter_batches(map(ObjectId, ids), IDS_AN_UPDATE):
        for each in _find(dataset, target, {"_id": {"$in": batch}}, TAG):
            decision = next((tag for tag in (TAG, KEEP) if tag in each["tags"]), None)
            added = each.get("added") or each["owner"].generation_time
            decisions[str(each["id"])] = decision, added.replace(tzinfo=added.tzinfo or UTC)
    return decisions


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


def _holders(
    dataset: fo.Dataset, view: SampleCollection, target: Target
) -> list[tuple[fo.Dataset, Target, Callable[[Row], Row]]]:
    """List where some rows are stored: in their dataset, and in the copy that patches or frames work on."""
    holders: list[tuple[fo.Dataset, Target, Callable[[Row], Row]]] = [(dataset, target, lambda row: row)]
    if copy := target.copied_in(view):
        holders.append((view._dataset, copy, lambda row: Row(row.id, row.id) if view._is_patches else row))
    return holders


def _find(dataset: fo.Dataset, target: Target, conditions: dict[str, Any], tag: str) -> list[dict[str, Any]]:
    """Read the ids and tags of some items, with the reason and time of one tag."""
    reason, time = (f"${target.stored_path(field.name)}" for field in _stamps(tag))
    pick = {
        "id": f"${target.stored_path('_id')}",
        "owner": "$_id",
        "added": "$created_at",
        "tags": {"$ifNull": [f"${target.stored_path('tags')}", []]},
    }
    stages = [*matching(target, conditions), {"$project": {"_id": 0, **pick, "reason": reason, "time": time}}]
    return list(target.collection(dataset).aggregate(stages))


def _read_tags(rows: SampleCollection) -> dict[Row, list[str]]:
    ids, owner_ids, tags = rows.values(["_id", owner_id_field(rows), "tags"])
    found = {
        Row(id_, owner_id): its_tags or []
        for id_, owner_id, its_tags in zip(ids, owner_ids, tags, strict=True)
    }
    if not rows._is_generated:
        return found
    batches = ({"_id": {"$in": batch}} for batch in iter_batches(ids, IDS_AN_UPDATE))
    stored = (each for batch in batches for each in _find(rows._root_dataset, Target.of(rows), batch, TAG))
    return {row: each["tags"] for each in stored if (row := Row(each["id"], each["owner"])) in found}


def _read_stamps(dataset: fo.Dataset, target: Target, rows: list[Row], tag: str) -> reversals.Reversed:
    batches = ({"_id": {"$in": [row.id for row in batch]}} for batch in iter_batches(rows, IDS_AN_UPDATE))
    return [
        {name: each.get(name) for name in ("id", "owner", "reason", "time")}
        for batch in batches
        for each in _find(dataset, target, batch, tag)
    ]


def _declare_stamps(dataset: fo.Dataset, target: Target, tag: str) -> None:
    why, when = _stamps(tag)
    is_taggable = dataset.has_field(target.path("tags"))
    fields.declare(dataset, OWNER, {target: [why, when] if is_taggable else [why, when, FRAME_TAGS]})
    if not dataset._is_generated:
        indexes.add(dataset, [target.path(when.name)])  # Panels look for the latest tagging on every click.


def _tag(
    dataset: fo.Dataset,
    target: Target,
    rows: Sequence[Row],
    tag: str,
    reason: str | None,
    time: datetime | None,
) -> None:
    why, when = _stamps(tag)
    changes: dict[str, Any] = {"$push": {"tags": tag}, "$set": {why.name: reason, when.name: time}}
    updates = []
    for owners, items in _selections(target, rows):
        updates.append(_update(target, owners, {**items, "tags": {"$type": "null"}}, {"$set": {"tags": []}}))
        updates.append(_update(target, owners, {**items, "tags": {"$ne": tag}}, changes))
    check_lease(dataset)
    target.collection(dataset).bulk_write(updates)


def _untag(dataset: fo.Dataset, target: Target, rows: Sequence[Row], tags: list[str]) -> None:
    """Take some tags off, with those of their stamps that are ours."""
    names = [field.name for tag in tags for field in _stamps(tag)]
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
