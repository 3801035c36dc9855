"""One writer at a time for each dataset, across threads, processes and machines.

FiftyOne saves a dataset's schema as a whole, so of two writers that add fields at once, one loses them.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.odm import get_db_conn
from pymongo.errors import ConnectionFailure, DuplicateKeyError

from ..core.errors import InputError

LEASE_SECONDS = 10  # How long the lock outlives a holder that was killed.

_renewers: dict[int, Callable[[], bool]] = {}
"""Renews the lease under which each copy of a dataset was lent, by the copy's identity."""


class LeaseLost(InputError):
    """A writer was paused for so long that another took its place."""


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
        with lease(samples._root_dataset._doc.id) as renew:
            dataset = fresh_copy(samples)
            _renewers[id(dataset)] = renew
            try:
                yield dataset
            finally:
                del _renewers[id(dataset)]
    finally:
        samples._root_dataset.reload()
        if samples._dataset is not samples._root_dataset:
            samples._dataset.reload()


def check_lease(dataset: fo.Dataset) -> None:
    """Call this before each write to a copy that `editing` lent."""
    if id(dataset) in _renewers and not _renewers[id(dataset)]():
        raise LeaseLost(
            f"This process was paused for more than {LEASE_SECONDS} seconds while it was writing to "
            f"'{dataset.name}', and another one wrote meanwhile. Run it again."
        )


@contextmanager
def lease(key: ObjectId | str) -> Iterator[Callable[[], bool]]:
    """Wait for the lock with this key, and hold it. Lend a function that tells whether it is still held."""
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

    def renew() -> bool:
        return bool(locks.update_one(mine, renewal).matched_count)

    def keep_renewing() -> None:
        while not released.wait(LEASE_SECONDS / 10):
            with suppress(ConnectionFailure):  # The holder meets that too, and reports it.
                renew()

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield renew
    finally:
        released.set()
        locks.delete_one(mine)
