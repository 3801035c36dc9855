"""Finding what is tagged for removal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from .scores import matching
from .stamps import stamps_of
from .tags import TAG
from .targets import FRAMES, Target
from .views import every_slice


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
    reason, time = (field.name for field in stamps_of(TAG))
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
    reason = stamps_of(TAG)[0].name
    pick = {name: f"${target.stored_path(name)}" for name in ("_id", reason)}
    ids = defaultdict(list)
    for row in target.collection(dataset).aggregate([*matching(target, {"tags": TAG}), {"$project": pick}]):
        ids[str(row.get(reason) or "No reason given")].append(str(row["_id"]))
    return ids
