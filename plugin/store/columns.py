"""A view as a table: its rows, and the fields of theirs that can be counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import fiftyone as fo
import pydash
from bson import json_util
from fiftyone.core.collections import SampleCollection
from pymongo.collection import Collection

from .attributes import Attribute, find_attribute, groupable_fields
from .tables import last_modified
from .targets import Target

ANY_VALUE = {"$type": ["string", "number", "bool", "date"]}

Stage = dict[str, Any]
Kind = Literal["values", "integers", "numbers", "dates"]
KINDS: dict[type, Kind] = {
    fo.IntField: "integers",
    fo.FloatField: "numbers",
    fo.DateField: "dates",
    fo.DateTimeField: "dates",
}


def revision_of(collection: Collection) -> str:
    """Give text that changes whenever a sample or frame is added, changed or deleted."""
    return str(json_util.dumps([last_modified(collection), collection.estimated_document_count()]))


@dataclass(frozen=True)
class Rows:
    """A view's samples, frames or patches. Two are equal until the data changes, so one can key a cache.

    It holds no FiftyOne object, so another thread can use it while the App reloads the dataset.
    """

    collection: Collection
    stages: list[Stage] = field(compare=False)
    revision: str

    @classmethod
    def of(cls, samples: SampleCollection) -> Rows:
        collection, stages = samples._dataset._sample_collection, samples._pipeline()
        state = [stages, revision_of(collection), samples._dataset.last_modified_at]
        return cls(collection, stages, json_util.dumps(state))

    def first(self, count: int) -> Rows:
        """Keep the first rows."""
        return Rows(self.collection, [*self.stages, {"$limit": count}], f"{self.revision} {count}")

    def aggregate(self, *stages: Stage) -> list[dict[str, Any]]:
        return list(self.collection.aggregate([*self.stages, *stages], allowDiskUse=True))

    def count(self) -> int:
        if not self.stages:
            return self.collection.estimated_document_count()
        return sum(row["count"] for row in self.aggregate({"$count": "count"}))


class Column(NamedTuple):
    """A field of some rows.

    Attributes:
        attribute: Where it is. Its stored path starts from the row.
        kind: What it holds.
        is_class: Whether it is the class of a label.
        owner: The run that wrote it, or None if it is the user's.
    """

    attribute: Attribute
    kind: Kind
    is_class: bool
    owner: str | None

    @property
    def path(self) -> str:
        return self.attribute.path


def list_columns(samples: SampleCollection) -> list[Column]:
    """List the fields that can be counted, label fields first. This reads the schema only."""
    target, columns = Target.of(samples), []
    for path in groupable_fields(samples):
        declared = samples.get_field(path)
        if isinstance(declared, fo.ObjectIdField):
            continue
        attribute = find_attribute(samples, target, path)
        if attribute.on_label:
            attribute = replace(attribute, stored_path=target.row_path(attribute.stored_path))
        kind: Kind = next((kind for type_, kind in KINDS.items() if isinstance(declared, type_)), "values")
        is_class = isinstance(declared, fo.EmbeddedDocumentField)
        owner = pydash.get(declared.info, "eigenlens.owner")
        columns.append(Column(attribute, "values" if attribute.is_list else kind, is_class, owner))
    return sorted(columns, key=lambda column: column.path == "created_at")  # It seldom says much.


def filled_columns(rows: Rows, columns: Sequence[Column]) -> list[Column]:
    """Keep the columns that have a value anywhere. One scan proves that all the others have none."""
    empty = list(columns)
    while empty:
        any_value = {"$or": [{column.attribute.stored_path: ANY_VALUE} for column in empty]}
        found = rows.aggregate({"$match": any_value}, {"$limit": 100}, pick([c.attribute for c in empty]))
        seen = {int(index) for row in found for index, value in row.items() if value not in (None, [])}
        if not seen:
            break
        empty = [column for index, column in enumerate(empty) if index not in seen]
    return [column for column in columns if column not in empty]


def sample_values(rows: Rows, attributes: Sequence[Attribute], most: int) -> list[list[list[Any]]]:
    """Read each attribute's distinct values in each row, for an even sample of at most about `most` rows."""
    one_in = max(1, -(-rows.count() // most))
    lucky = {"$expr": {"$eq": [{"$mod": [{"$toHashedIndexKey": "$_id"}, one_in]}, 0]}}
    found = rows.aggregate({"$match": lucky}, pick(attributes))
    cells = ([row.get(str(index)) for row in found] for index in range(len(attributes)))
    return [
        column if attribute.is_list else [[] if value is None else [value] for value in column]  # type: ignore[misc]
        for attribute, column in zip(attributes, cells, strict=True)
    ]


def pick(attributes: Sequence[Attribute]) -> Stage:
    """Keep each attribute under its position. Lists, and lists within lists, become sets."""

    def distinct(path: str) -> Any:
        entries = {"$cond": [{"$isArray": "$$this"}, "$$this", ["$$this"]]}
        union = {
            "input": {"$ifNull": [path, []]},
            "initialValue": [],
            "in": {"$setUnion": ["$$value", entries]},
        }
        return {"$setDifference": [{"$reduce": union}, [None]]}

    values = {
        str(index): distinct(f"${attribute.stored_path}")
        if attribute.is_list
        else f"${attribute.stored_path}"
        for index, attribute in enumerate(attributes)
    }
    return {"$project": {"_id": 0, **values}}
