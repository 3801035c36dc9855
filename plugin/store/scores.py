"""Reading a field's values back, straight from the database and through its index where it has one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
from bson import ObjectId

from ..core.images import Source
from .items import box_around
from .targets import Target, locate

ANY_NUMBER = {"$gte": -1e308}
"""Matches finite scores. None and NaN sort below every number, and FiftyOne's `F() < x` matches them."""

CURVE_ROWS = 20_000


class Example(NamedTuple):
    """An item to show as a thumbnail."""

    id: str
    owner_id: str
    source: Source
    value: Any


def find_examples(
    dataset: fo.Dataset,
    path: str,
    descending: bool = False,
    count: int = 10,
    where: dict[str, Any] | None = None,
) -> list[Example]:
    """Find the items with the lowest or highest values at `path`, among those whose fields meet `where`."""
    target, name = locate(dataset, path)
    stored_path = target.stored_path(name)
    order: list[dict[str, Any]] = [{"$sort": {stored_path: -1 if descending else 1}}, {"$limit": count}]
    return _examples(dataset, target, name, [*matching(target, {name: ANY_NUMBER} | (where or {})), *order])


def spread_examples(dataset: fo.Dataset, path: str, count: int) -> list[Example]:
    """Pick up to `count` scored items from all over the dataset, the same ones each time."""
    target, name = locate(dataset, path)
    # FiftyOne gives each sample a fixed random number, a little below 1. Its last digits are uniform.
    share = 1 if target.frames else 1.2 * count / max(1, count_items(dataset, target, {name: ANY_NUMBER}))
    lucky = {"$expr": {"$lt": [{"$mod": [{"$multiply": [{"$ifNull": ["$_rand", 0]}, 1e8]}, 1]}, share]}}
    stages = [{"$match": lucky}, *matching(target, {name: ANY_NUMBER}), {"$sort": {"_id": 1}}]
    examples = _examples(dataset, target, name, stages)
    return [examples[index] for index in np.sort(np.random.default_rng(0).permutation(len(examples))[:count])]


def examples_by_id(
    dataset: fo.Dataset, target: Target, ids: Sequence[str], name: str = "_id"
) -> list[Example]:
    """Look up items and their field `name` in the order of `ids`, leaving out any that were deleted."""
    stages = matching(target, {"_id": {"$in": [ObjectId(id_) for id_ in ids]}})
    found = {example.id: example for example in _examples(dataset, target, name, stages)}
    return [found[id_] for id_ in ids if id_ in found]


def count_items(dataset: fo.Dataset, target: Target, conditions: dict[str, Any]) -> int:
    """Count the items whose fields meet `conditions`."""
    counted = target.collection(dataset).aggregate([*matching(target, conditions), {"$count": "count"}])
    return next(counted, {"count": 0})["count"]


def read_values(dataset: fo.Dataset, path: str) -> dict[ObjectId, float]:
    """Read every score at `path`, by item id."""
    target, name = locate(dataset, path)
    pick = {"$project": {"_id": f"${target.stored_path('_id')}", "value": f"${target.stored_path(name)}"}}
    rows = target.collection(dataset).aggregate([*matching(target, {name: ANY_NUMBER}), pick])
    return {row["_id"]: row["value"] for row in rows}


def sorted_values(dataset: fo.Dataset, path: str) -> np.ndarray:
    """Read every score at `path`, in ascending order."""
    target, name = locate(dataset, path)
    # Gathered into a few arrays by the database, as decoding a document for each is what takes the time.
    shards = math.ceil(target.collection(dataset).estimated_document_count() / CURVE_ROWS) * (
        1 + 9 * target.is_list
    )
    shard = {"$floor": {"$multiply": [{"$rand": {}}, shards]}}
    gather = {"$group": {"_id": shard, "values": {"$push": f"${target.stored_path(name)}"}}}
    rows = target.collection(dataset).aggregate(
        [*matching(target, {name: ANY_NUMBER}), gather], allowDiskUse=True
    )
    return np.sort(np.concatenate([np.empty(0), *(row["values"] for row in rows)]))


def matching(target: Target, conditions: dict[str, Any]) -> list[dict[str, Any]]:
    """Build the stages that give one row for each item whose fields meet `conditions`."""
    match = {"$match": {target.stored_path(name): condition for name, condition in conditions.items()}}
    if not target.is_list:
        return [match]
    holders = {"$match": {target.labels: {"$elemMatch": conditions}}}  # Spares unwinding all the others.
    return [holders, {"$unwind": f"${target.labels}"}, match]


def _examples(dataset: fo.Dataset, target: Target, name: str, stages: list[dict[str, Any]]) -> list[Example]:
    pick = {"filepath": 1, "value": f"${target.stored_path(name)}"}
    if target.labels:
        pick |= {
            f"label.{part}": f"${target.stored_path(part)}" for part in ("_id", "bounding_box", "points")
        }
    examples = []
    for row in target.collection(dataset).aggregate([*stages, {"$project": pick}]):
        label = row.get("label")
        source = Source(row.get("filepath", ""), box_around(label) if label else None)
        examples.append(Example(str((label or row)["_id"]), str(row["_id"]), source, row.get("value")))
    return examples
