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
LABELS_AN_UPDATE = 200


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
    def of(cls, items: Items, columns: Mapping[str, Column]) -> "Table":
        return cls(items.target, items.ids, items.owner_ids, columns)

    def copied_in(self, samples: SampleCollection) -> "Table | None":
        """Address the same rows in the copy that a patches or frames view works on."""
        target = self.target.copied_in(samples)
        if target is None:
            return None
        return replace(self, target=target, owner_ids=self.ids if samples._is_patches else self.owner_ids)


def write(dataset: fo.Dataset, table: Table) -> None:
    """Store a table in fields that are already declared. Rows that were deleted meanwhile are passed over."""
    collection = table.target.collection(dataset)
    step = VALUES_A_WRITE // (len(table.columns) + 2)

    def write_batch(start: int) -> None:
        batch = slice(start, start + step)
        columns = [_storable(values[batch]) for values in table.columns.values()]
        rows = [dict(zip(table.columns, values, strict=True)) for values in zip(*columns, strict=True)]
        check_lease(dataset)
        if table.target.labels:
            updates = _label_updates(table.target, table.ids[batch], table.owner_ids[batch], rows)
            collection.bulk_write(list(updates), ordered=False)
        else:
            _merge_into_documents(collection, table.ids[batch], rows)

    for _ in map_in_threads(write_batch, range(0, len(table.ids), step)):
        pass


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


def _merge_into_documents(collection: Collection, ids: Sequence[ObjectId], rows: list[Row]) -> None:
    # One $merge costs Python a quarter of what an update for each document does.
    modified = modified_now()
    documents = [{"_id": id_, **row, **modified} for id_, row in zip(ids, rows, strict=True)]
    merge = {"into": collection.name, "whenMatched": "merge", "whenNotMatched": "discard"}
    collection.database.aggregate([{"$documents": {"$literal": documents}}, {"$merge": merge}])


def _label_updates(
    target: Target, ids: Sequence[ObjectId], owner_ids: Sequence[ObjectId], rows: list[Row]
) -> Iterator[UpdateOne]:
    # Labels are found by id, never by position: a view may hide some, and a user may edit meanwhile.
    modified = modified_now()
    for owner_id, run in groupby(zip(owner_ids, ids, rows, strict=True), key=itemgetter(0)):
        for labels in iter_batches({id_: row for _, id_, row in run}.items(), LABELS_AN_UPDATE):
            changes: Row = dict(modified)
            for number, (_, row) in enumerate(labels):
                label = f"{target.labels}.$[n{number}]" if target.is_list else target.labels
                changes |= {f"{label}.{name}": value for name, value in row.items()}
            filters: list[Mapping[str, Any]] = [
                {f"n{number}._id": id_} for number, (id_, _) in enumerate(labels)
            ]
            owner = {"_id": owner_id, f"{target.labels}._id": {"$in": [id_ for id_, _ in labels]}}
            yield UpdateOne(owner, {"$set": changes}, array_filters=filters if target.is_list else None)
