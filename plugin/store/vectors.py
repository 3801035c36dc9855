"""Reading an embeddings field in batches."""

from collections.abc import Iterator

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import deserialize_numpy_array, iter_batches

from .items import Items
from .scores import matching
from .targets import Target

ITEMS_A_READ = 2000


def vector_fields(samples: SampleCollection, target: Target) -> list[str]:
    """Name the fields of a target that can hold a vector."""
    dataset = samples._root_dataset
    schema = (
        dataset.get_frame_field_schema(flat=True) if target.frames else dataset.get_field_schema(flat=True)
    )
    return [
        path.rpartition(".")[2]
        for path, field in schema.items()
        if path == target.stored_path(path.rpartition(".")[2]) and _holds_vectors(field)
    ]


def has_attribute(dataset: fo.Dataset, target: Target, name: str) -> bool:
    """Tell whether any label has the attribute `name`, which the schema need not list."""
    query = {target.stored_path(name): {"$exists": True}}
    return bool(
        target.labels and name.isidentifier() and target.collection(dataset).find_one(query, {"_id": 1})
    )


def read_vectors(dataset: fo.Dataset, items: Items, name: str) -> Iterator[np.ndarray | None]:
    """Yield the vector of each item in order, flattened, or None where it has none."""
    target = items.target
    pick = {"$project": {"item": f"${target.stored_path('_id')}", "vector": f"${target.stored_path(name)}"}}
    for batch in iter_batches(zip(items.owner_ids, items.ids, strict=True), ITEMS_A_READ):
        owners = {"$match": {"_id": {"$in": [owner_id for owner_id, _ in batch]}}}
        rows = target.collection(dataset).aggregate([owners, *matching(target, {name: {"$ne": None}}), pick])
        stored = {(row["_id"], row["item"]): row["vector"] for row in rows}
        for key in batch:
            vector = stored.get(key)
            if isinstance(vector, bytes):
                vector = deserialize_numpy_array(vector)
            yield None if vector is None else np.asarray(vector, np.float32).ravel()


def _holds_vectors(field: fo.Field) -> bool:
    is_list = isinstance(field, fo.ListField) and isinstance(field.field, fo.FloatField | fo.IntField)
    return isinstance(field, fo.VectorField | fo.ArrayField) or (is_list and field.name != "bounding_box")
