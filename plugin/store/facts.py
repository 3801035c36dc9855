"""Reading a few items with everything that the user's own fields say about them."""

from collections.abc import Iterator, Sequence
from typing import Any

import fiftyone as fo
import pydash
from bson import ObjectId

from .fields import owner_of
from .scores import Example, matching
from .targets import Target

PLAIN = (fo.FloatField, fo.IntField, fo.StringField, fo.BooleanField)
UNINFORMATIVE = ("filepath", "mask_path", "map_path")


def plain_fields(dataset: fo.Dataset, target: Target) -> dict[str, fo.Field]:
    """List the user's fields that hold one number or category for each item, by their stored paths."""
    schema = (
        dataset.get_frame_field_schema(flat=True) if target.frames else dataset.get_field_schema(flat=True)
    )
    lists = [
        path for path, field in schema.items() if isinstance(field, fo.ListField) and path != target.labels
    ]
    return {
        path: field
        for path, field in schema.items()
        if isinstance(field, PLAIN)
        and field.name not in UNINFORMATIVE
        and not any(path.startswith(f"{parent}.") for parent in lists)
        and not owner_of(dataset, target.in_dataset(path))
    }


def read_facts(
    dataset: fo.Dataset, target: Target, examples: Sequence[Example], paths: Sequence[str]
) -> Iterator[list[Any]]:
    """Yield, for each stored path, its value for each example."""
    owners = {"$match": {"_id": {"$in": [ObjectId(example.owner_id) for example in examples]}}}
    pick = {"$project": dict.fromkeys([target.stored_path("_id"), *paths], 1)}
    rows = target.collection(dataset).aggregate([owners, pick, *matching(target, {})])
    found = {(str(row["_id"]), str(pydash.get(row, target.stored_path("_id")))): row for row in rows}
    for path in paths:
        yield [pydash.get(found.get((example.owner_id, example.id)), path) for example in examples]
