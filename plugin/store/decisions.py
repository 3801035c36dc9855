"""Deciding to remove or to keep samples, frames and labels, and undoing that.

Nothing is deleted. Each tagging stamps its time on the rows that it changed, so undoing it leaves alone
whatever was tagged before. A row gets one of the two tags only.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import EvaluationPatchesView

from ..core.errors import InputError
from . import fields, reversals
from .items import owner_id_field
from .locking import editing
from .scores import matching
from .stamps import (
    OWNER,
    Row,
    declare_stamps,
    find_tags,
    find_tags_by_id,
    give_tag,
    stamped_targets,
    stamps_of,
    take_tags,
)
from .tags import KEEP, OPPOSITE, TAG
from .targets import Target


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
    for row, tags in _read_tags(rows).items():
        if (decision := _decision(tags)) is None:
            undecided.append(row)
        elif decision == tag:
            unchanged += 1
        else:
            opposed.append(row)
    if overrule is None:
        is_ranked = any(isinstance(stage, fo.SortBy) for stage in rows.view()._all_stages)
        overrule = not (undecided or unchanged or is_ranked)
    reversed_ = opposed if overrule else []
    return Plan(undecided + reversed_, reversed_, len(opposed) - len(reversed_), unchanged)


def add_tag(
    rows: SampleCollection,
    tag: str,
    reason: str | Mapping[str, str] | None,
    overrule: bool | None = None,
    time: datetime | None = None,
) -> Tagging:
    """Tag the samples, frames or patches of a view, in their dataset. A `reason` may be given for each id.

    A removal and a keeping with the same `time` are one decision.
    """
    target, opposite = Target.of(rows), OPPOSITE[tag]
    stamps = [field.name for field in stamps_of(tag)]
    with editing(rows) as dataset:
        changed, reversed_, passed_over, _ = plan(rows, tag, overrule)
        time = time or datetime.now(UTC)
        if changed:
            fields.check_not_read_only(dataset, [target.path("tags")])
            fields.check_writable(dataset, OWNER, target, stamps, "Rename that field first.")
            if reversed_:
                reversals.record(dataset, time, _read_stamps(dataset, target, reversed_, opposite))
            by_reason = defaultdict(list)
            for row in changed:
                by_reason[reason.get(str(row.id)) if isinstance(reason, Mapping) else reason].append(row)
            for holder, its_target, locate_row in _holders(dataset, rows, target):
                declare_stamps(holder, its_target, tag)
                take_tags(holder, its_target, list(map(locate_row, reversed_)), [opposite, tag])
                for why, its_rows in by_reason.items():
                    give_tag(holder, its_target, list(map(locate_row, its_rows)), tag, why, time)
        return Tagging(time, len(changed), tag, len(reversed_), passed_over)


def undo(samples: SampleCollection, tagging: Tagging) -> tuple[Target, list[str], str | None]:
    """Take back one act of tagging, and restore what it reversed. Give its rows and its reason."""
    tag, opposite = tagging.tag, OPPOSITE[tagging.tag]
    time = stamps_of(tag)[1].name
    undone: tuple[Target, list[str], str | None] = Target(), [], None
    with editing(samples) as dataset:
        journal = reversals.recall(dataset, tagging.time)
        for target in stamped_targets(dataset, tag):
            if not (found := find_tags(dataset, target, {time: tagging.time}, tag)):
                continue
            tagged = [Row(each["id"], each["owner"]) for each in found]
            still = {Row(each["id"], each["owner"]) for each in found if tag in each["tags"]}
            earlier = defaultdict(list)
            for each in journal:
                if (row := Row(each["id"], each["owner"])) in still:
                    earlier[each.get("reason"), each.get("time")].append(row)
            for holder, its_target, locate_row in _holders(dataset, samples, target):
                take_tags(holder, its_target, list(map(locate_row, tagged)), [tag])
                if earlier:
                    declare_stamps(holder, its_target, opposite)
                for (reason, when), its_rows in earlier.items():
                    give_tag(holder, its_target, list(map(locate_row, its_rows)), opposite, reason, when)
            undone = target, [str(row.id) for row in tagged], found[0].get("reason")
        if journal:
            reversals.record(dataset, tagging.time, [])
    return undone


def read_decisions(dataset: fo.Dataset, target: Target, ids: Sequence[str]) -> dict[str, str | None]:
    """Give the tag of each item that is still there, or None if it is undecided."""
    found = find_tags_by_id(dataset, target, map(ObjectId, ids), TAG)
    return {str(each["id"]): _decision(each["tags"]) for each in found}


def read_decided(dataset: fo.Dataset, target: Target) -> dict[str, list[tuple[ObjectId, datetime | None]]]:
    """List for both tags the id of every item that has it, with the time if Eigenlens gave it."""
    times = {tag: f"${target.stored_path(stamps_of(tag)[1].name)}" for tag in (TAG, KEEP)}
    pick = {"_id": f"${target.stored_path('_id')}", "tags": f"${target.stored_path('tags')}", **times}
    stages = [*matching(target, {"tags": {"$in": [TAG, KEEP]}}), {"$project": pick}]
    decided: dict[str, list[tuple[ObjectId, datetime | None]]] = {TAG: [], KEEP: []}
    for row in target.collection(dataset).aggregate(stages):
        if tag := _decision(row["tags"]):
            decided[tag].append((row["_id"], row.get(tag)))
    return decided


def latest(dataset: fo.Dataset, tags: Sequence[str] = (TAG, KEEP)) -> list[Tagging]:
    """Find the most recent decision that still stands: a tagging, or a removal and a keeping made at once."""
    taggings = []
    for tag in tags:
        time = stamps_of(tag)[1].name
        for target in stamped_targets(dataset, tag):
            stages = [
                *matching(target, {time: {"$type": "date"}, "tags": tag}),
                {"$group": {"_id": f"${target.stored_path(time)}", "count": {"$sum": 1}}},
            ]
            taggings += [
                Tagging(row["_id"], row["count"], tag) for row in target.collection(dataset).aggregate(stages)
            ]
    last = max((each.time for each in taggings), default=None)
    return [each for each in taggings if each.time == last]


def _decision(tags: list[str]) -> str | None:
    """A row that was given both tags by hand counts as removed."""
    return next((tag for tag in (TAG, KEEP) if tag in tags), None)


def _holders(
    dataset: fo.Dataset, view: SampleCollection, target: Target
) -> list[tuple[fo.Dataset, Target, Callable[[Row], Row]]]:
    """List where some rows are stored: in their dataset, and in the copy that patches or frames work on."""
    holders: list[tuple[fo.Dataset, Target, Callable[[Row], Row]]] = [(dataset, target, lambda row: row)]
    if copy := target.copied_in(view):
        holders.append((view._dataset, copy, lambda row: Row(row.id, row.id) if view._is_patches else row))
    return holders


def _read_tags(rows: SampleCollection) -> dict[Row, list[str]]:
    ids, owner_ids, tags = rows.values(["_id", owner_id_field(rows), "tags"])
    found = {
        Row(id_, owner_id): its_tags or []
        for id_, owner_id, its_tags in zip(ids, owner_ids, tags, strict=True)
    }
    if not rows._is_generated:
        return found
    # A view of patches or frames works on a copy, whose tags may be out of date.
    stored = find_tags_by_id(rows._root_dataset, Target.of(rows), ids, TAG)
    return {row: each["tags"] for each in stored if (row := Row(each["id"], each["owner"])) in found}


def _read_stamps(dataset: fo.Dataset, target: Target, rows: list[Row], tag: str) -> reversals.Reversed:
    return [
        {name: each.get(name) for name in ("id", "owner", "reason", "time")}
        for each in find_tags_by_id(dataset, target, (row.id for row in rows), tag)
    ]
