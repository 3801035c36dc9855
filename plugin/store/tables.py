"""Writing values in bulk, by id."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

import fiftyone as fo
import numpy as np
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches
from pymongo import UpdateOne
from pymongo.collection import Collection

from ..core.runtime.threads import map_in_threads
from .items import Items
from .locking import check_lease
from .targets import Target

Row = dict[str, Any]
Column = np.ndarray | Sequence[Any]

VALUES_A_WRITE = 40_000
IDS_AN_UPDATE = 100_000
CROWDED = 50
"""With more labels in one sample, finding each by its id costs more than reading all their ids first."""


@dataclass(frozen=True)
class Table:
    """Values for some fields of some samples, frames or labels.

    Attributes:
        target: What the rows are.
        ids: The id of each row.
        owner_ids: The id of the sample or frame that holds each label; without labels, `ids` again.
        columns: For each field's name, a value for each row. NaN and None are stored as no value.
    """

    target: Target
    ids: Sequence[ObjectId]
    owner_ids: Sequence[ObjectId]
    columns: Mapping[str, Column]

    @classmethod
    def of(cls, items: Items, columns: Mapping[str, Column]) -> Table:
        return cls(items.target, items.ids, items.owner_ids, columns)

    def copied_in(self, samples: SampleCollection) -> Table | None:
        """Address the same rows in the copy that a patches or frames view works on."""
        target = self.target.copied_in(samples)
        if target is None:
            return None
        return replace(self, target=target, owner_ids=self.ids if samples._is_patches else self.owner_ids)


def write(dataset: fo.Dataset, table: Table) -> None:
    """Store a table in fields that are already declared. Rows that were deleted meanwhile are passed over."""
    collection = table.target.collection(dataset)

    def write_batch(batch: slice) -> None:
        columns = {name: _storable(values[batch]) for name, values in table.columns.items()}
        check_lease(dataset)
        if table.target.labels:
            rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
            _write_labels(collection, table.target, table.ids[batch], table.owner_ids[batch], rows)
        else:
            _merge_into_documents(collection, table.ids[batch], columns)

    for _ in map_in_threads(write_batch, _batches(table)):
        pass


def _batches(table: Table) -> Iterator[slice]:
    """Cut a table between samples, as each write to a sample stores all of it again."""
    start, count = 0, len(table.ids)
    while start < count:
        stop = start + VALUES_A_WRITE // (len(table.columns) + 2)
        while stop < count and table.owner_ids[stop] == table.owner_ids[stop - 1]:
            stop += 1
        yield slice(start, stop)
        start = stop


def clear(dataset: fo.Dataset, target: Target, names: Sequence[str], spare: Sequence[ObjectId] = ()) -> None:
    """Remove the values of some fields, except from the samples or frames in `spare`."""
    paths = [target.stored_path(name) for name in names]
    collection = target.collection(dataset)
    holders = collection.find({"$or": [{path: {"$exists": True}} for path in paths]}, {"_id": 1})
    stale = {holder["_id"] for holder in holders}.difference(spare)
    for ids in iter_batches(stale, IDS_AN_UPDATE):
        check_lease(dataset)
        collection.update_many({"_id": {"$in": ids}}, [{"$unset": paths}, {"$set": modified_now()}])


def modified_now() -> dict[str, datetime]:
    """Give the update that FiftyOne's own writes add to every sample they change."""
    return {"last_modified_at": datetime.now(UTC)}


def last_modified(collection: Collection) -> dict[str, Any]:
    """Give the `_id` and `last_modified_at` of the document that was changed last, if there is any."""
    return collection.find_one({}, {"last_modified_at": 1}, sort=[("last_modified_at", -1)]) or {}


def _storable(values: Column) -> Sequence[Any]:
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
    return values.tolist()


def _merge_into_documents(
    collection: Collection, ids: Sequence[ObjectId], columns: Mapping[str, Sequence[Any]]
) -> None:
    # The database makes rows of the columns and merges them, for a tenth of what updates would cost Python.
    row = {
        name: {"$arrayElemAt": [{"$literal": values}, "$$this"]}
        for name, values in {"_id": ids, **columns}.items()
    }
    documents = {"$map": {"input": {"$range": [0, len(ids)]}, "in": row | modified_now()}}
    merge = {"into": collection.name, "whenMatched": "merge", "whenNotMatched": "discard"}
    collection.database.aggregate([{"$documents": documents}, {"$merge": merge}])


def _write_labels(
    collection: Collection,
    target: Target,
    ids: Sequence[ObjectId],
    owner_ids: Sequence[ObjectId],
    rows: list[Row],
) -> None:
    updates = []
    for owner_id, run in groupby(zip(owner_ids, ids, rows, strict=True), key=itemgetter(0)):
        by_id = {id_: row for _, id_, row in run}
        if len(by_id) > CROWDED:
            _merge_into_list(collection, str(target.labels), owner_id, by_id)
        else:
            updates.append(_label_update(target, owner_id, by_id))
    if updates:
        collection.bulk_write(updates, ordered=False)


def _label_update(target: Target, owner_id: ObjectId, rows: Mapping[ObjectId, Row]) -> UpdateOne:
    # Labels are found by id, never by position: a view may hide some, and a user may edit meanwhile.
    changes: Row = dict(modified_now())
    for number, row in enumerate(rows.values()):
        label = f"{target.labels}.$[n{number}]" if target.is_list else target.labels
        changes |= {f"{label}.{name}": value for name, value in row.items()}
    filters: list[Mapping[str, Any]] = [{f"n{number}._id": id_} for number, id_ in enumerate(rows)]
    owner = {"_id": owner_id, f"{target.labels}._id": {"$in": list(rows)}}
    return UpdateOne(owner, {"$set": changes}, array_filters=filters if target.is_list else None)


def _merge_into_list(
    collection: Collection, path: str, owner_id: ObjectId, rows: Mapping[ObjectId, Row]
) -> None:
    """Write to a sample's labels in one pass over them. If they are edited meanwhile, start again."""
    label_ids = {"$map": {"input": f"${path}", "in": "$$this._id"}}
    read_ids: list[dict[str, Any]] = [{"$match": {"_id": owner_id}}, {"$project": {"ids": label_ids}}]
    while (owner := next(collection.aggregate(read_ids), None)) and (stored := owner["ids"]):
        pairs = {"$zip": {"inputs": [f"${path}", {"$literal": [rows.get(id_) for id_ in stored]}]}}
        merged = {"$cond": [{"$last": "$$this"}, {"$mergeObjects": "$$this"}, {"$first": "$$this"}]}
        unchanged = {"_id": owner_id, "$expr": {"$eq": [label_ids, {"$literal": stored}]}}
        changes = {path: {"$map": {"input": pairs, "in": merged}}, **modified_now()}
        if collection.update_one(unchanged, [{"$set": changes}]).matched_count:
            return
