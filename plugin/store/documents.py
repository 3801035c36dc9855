"""Samples as the documents that the database holds. A `Sample` object costs twenty times as much."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches
from pymongo import UpdateOne

from ..core.runtime.threads import map_in_threads
from .locking import check_lease
from .tables import IDS_AN_UPDATE, modified_now

Document = dict[str, Any]

BATCH_SIZE = 500


def insert_images(dataset: fo.Dataset, documents: Iterable[Document]) -> None:
    """Add image samples in order, as `add_samples` would. Their fields must have been declared."""
    now = datetime.now(UTC)
    common = {
        "_media_type": "image",
        "_dataset_id": dataset._doc.id,
        "created_at": now,
        "last_modified_at": now,
    }
    whole = ({**common, "_rand": random.uniform(0.999, 1), **document} for document in documents)

    def insert(batch: Sequence[Document]) -> None:
        check_lease(dataset)
        dataset._sample_collection.insert_many(batch)

    # The database stores one batch while the next is built.
    for _ in map_in_threads(insert, iter_batches(whole, BATCH_SIZE), threads=1):
        pass


def read_documents(samples: SampleCollection, names: Iterable[str] = ()) -> Iterator[Document]:
    """Read the id and some fields of each sample of a view, as the view shows them."""
    return samples._aggregate(post_pipeline=[{"$project": dict.fromkeys(["_id", *names], 1)}])


def find_documents(dataset: fo.Dataset, ids: Sequence[ObjectId], names: Iterable[str]) -> Iterator[Document]:
    """Read some fields of some samples."""
    wanted = list(names)
    for batch in iter_batches(ids, IDS_AN_UPDATE):
        yield from dataset._sample_collection.find({"_id": {"$in": batch}}, wanted)


def update_documents(dataset: fo.Dataset, changes: Iterable[tuple[ObjectId, Mapping[str, Any]]]) -> None:
    """Set some fields of some samples."""
    updates = (
        UpdateOne({"_id": id_}, {"$set": {**values, **modified_now()}}) for id_, values in changes if values
    )
    for batch in iter_batches(updates, BATCH_SIZE):
        check_lease(dataset)
        dataset._sample_collection.bulk_write(list(batch), ordered=False)


def attribute_names(samples: SampleCollection, path: str) -> set[str]:
    """Name the attributes that have a value in any label at `path`, whether or not the schema lists them."""
    stages = [
        {"$project": {"label": f"${path}"}},
        {"$unwind": "$label"},
        {"$project": {"attribute": {"$objectToArray": "$label"}}},
        {"$unwind": "$attribute"},
        {"$match": {"attribute.v": {"$ne": None}}},
        {"$group": {"_id": "$attribute.k"}},
    ]
    return {row["_id"] for row in samples._aggregate(post_pipeline=stages) if not row["_id"].startswith("_")}
