"""The items that a run has neither scored nor skipped, such as new ones."""

from collections.abc import Collection
from typing import Any

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches

from .scores import count_items
from .tables import IDS_AN_UPDATE
from .targets import Target


def view(samples: SampleCollection, target: Target, name: str, skipped: Collection[str]) -> SampleCollection:
    """View the samples, frames or patches that have no value in the field `name`."""
    lacking = target.rows_of(samples).match({target.row_path(name): None})
    if len(skipped) <= IDS_AN_UPDATE:
        return lacking.exclude(list(skipped))
    # So many ids do not fit in a query. Ids rise with time, so nearly all new items come after them.
    last = ObjectId(max(skipped))
    older = lacking.match({"_id": {"$lte": last}})._aggregate(post_pipeline=[{"$project": {"_id": 1}}])
    others = [row["_id"] for row in older if str(row["_id"]) not in skipped]
    return lacking.match({"$or": [{"_id": {"$gt": last}}, {"_id": {"$in": others}}]})


def count(dataset: fo.Dataset, target: Target, name: str, skipped: Collection[str]) -> int:
    """Count what `view` would show of the whole dataset, without copying it to patches or frames."""
    lacking: dict[str, Any] = {name: None}
    if not target.labels:
        lacking |= {"filepath": {"$ne": None}} if target.frames else {"_media_type": "image"}
    batches = iter_batches(map(ObjectId, skipped), IDS_AN_UPDATE)
    excused = sum(count_items(dataset, target, lacking | {"_id": {"$in": ids}}) for ids in batches)
    return count_items(dataset, target, lacking | {"_id": {"$exists": True}}) - excused
