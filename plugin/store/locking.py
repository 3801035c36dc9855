"""One writer at a time for each dataset, across threads, processes and machines.

FiftyOne saves a dataset's schema as a whole, so of two writers that add fields at once, one loses them.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.odm import get_db_conn
from pymongo.errors import DuplicateKeyError

LEASE_SECONDS = 10  # How long the lock outlives a holder that was killed.


def fresh_copy(samples: SampleCollection) -> fo.Dataset:
    """Load the dataset of `samples` as it is stored now, as an object that no other code shares.

    FiftyOne keeps one object for each dataset, and the App reloads it on every request, which would drop
    a change that was made but not yet saved.
    """
    return fo.Dataset._make_instance(samples._root_dataset.name, False, _virtual=True)


@contextmanager
def editing(samples: SampleCollection) -> Iterator[fo.Dataset]:
    """Lock the dataset of `samples` and lend a fresh copy of it. The caller's objects are updated after."""
    try:
        with lease(samples._root_dataset._doc.id):
            yield fresh_copy(samples)
    finally:
        samples._root_dataset.reload()
        if samples._dataset is not samples._root_dataset:
            samples._dataset.reload()


@contextmanager
def lease(key: ObjectId | str) -> Iterator[None]:
    """Wait until nobody else holds the lock with this key, and hold it."""
    locks = get_db_conn().eigenlens_locks
    mine = {"_id": key, "holder": ObjectId()}
    # The database's clock is the only one that all holders share.
    renewal = [{"$set": {"until": {"$add": ["$$NOW", LEASE_SECONDS * 1000]}}}]
    while True:
        try:
            locks.update_one(mine, renewal, upsert=True)
            break
        except DuplicateKeyError:
            locks.delete_one({"_id": key, "$expr": {"$lt": ["$until", "$$NOW"]}})
            time.sleep(0.05)

    released = threading.Event()

    def keep_renewing() -> None:
        while not released.wait(LEASE_SECONDS / 10):
            locks.update_one(mine, renewal)

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        locks.delete_one(mine)
