"""The findings that a user has dismissed. They are kept in FiftyOne's execution store."""

from collections.abc import Sequence

import fiftyone as fo
from fiftyone.operators.store import ExecutionStore


class Dismissals:
    """The record of one dataset. A dismissal covers what the user saw, and not what joins it later."""

    def __init__(self, dataset: fo.Dataset) -> None:
        self._store = ExecutionStore.create("eigenlens_dismissals", dataset._doc.id)

    def add(self, name: str, count: int, ids: Sequence[str]) -> None:
        self._store.set(name, {"count": count, "newest": max(ids, default="")})

    def remove(self, name: str) -> None:
        self._store.delete(name)

    def covers(self, name: str, count: int, ids: Sequence[str]) -> bool:
        """Tell whether a finding was dismissed, and has neither grown nor gained a newer sample since."""
        seen = self._store.get(name)
        # An id starts with the time at which it was made.
        return bool(seen) and count <= seen["count"] and max(ids, default="") <= seen["newest"]
