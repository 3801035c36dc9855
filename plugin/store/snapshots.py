"""What a run saw: for each sample or frame, a checksum of the labels it read and the score it wrote.

Comparing that with the dataset finds relabelled samples, and scores that were merged in from another model.
"""

import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches

from ..core.errors import InputError
from .attributes import find_attribute
from .ids import pack_ids, spell_ids
from .items import owner_id_field
from .tables import IDS_AN_UPDATE, last_modified
from .tags import KEEP, TAG
from .targets import Target

# The path of a mask is left out, as it changes whenever the dataset's folder is moved or exported.
LABEL_PARTS = ("_id", "label", "confidence", "bounding_box", "mask", "points")
ID = np.dtype("V12")


class Reading(NamedTuple):
    """A stored path that a run read, of "labels", of one "label", or of any other "value"."""

    kind: str
    path: str


class Changes(NamedTuple):
    """How a dataset differs from a snapshot.

    Attributes:
        edited: The samples or frames whose labels or scores are not what the run saw.
        deleted: How many of those that it saw are gone.
        total: How many the dataset had when this was found.
        newest: The latest modification that it had then.
    """

    edited: frozenset[str] = frozenset()
    deleted: int = 0
    total: int = 0
    newest: datetime | None = None


@dataclass(frozen=True)
class Snapshot:
    """The checksums of a run's samples or frames.

    Attributes:
        frames: Whether they are frames.
        readings: The labels and other fields that the run depends on.
        score: The stored path of one of its scores.
        count: How many rows its view had.
        ids: Sorted, twelve bytes each.
        checksums: One for each id.
    """

    frames: bool
    readings: Sequence[Reading]
    score: str | None
    count: int
    ids: np.ndarray
    checksums: np.ndarray

    @classmethod
    def take(
        cls, samples: SampleCollection, frames: bool, readings: Sequence[Reading], score: str | None
    ) -> Snapshot:
        """Record the rows that have a score, and also the others of a view whose labels were read."""
        empty = cls(frames, readings, score, len(samples), np.empty(0, ID), np.empty(0, np.uint32))
        if not readings and not score:
            return empty
        ids, checksums, is_seen = empty._scan(samples._root_dataset, {})
        if readings:
            in_view = pack_ids(samples.values(owner_id_field(samples)))
            is_seen |= np.isin(ids.view("S12"), in_view.view("S12"))
        return empty._with(ids[is_seen], checksums[is_seen])

    def updated(self, dataset: fo.Dataset, ids: Iterable[ObjectId]) -> Snapshot:
        """Record some rows anew, as they have just been scored."""
        scans = [
            self._scan(dataset, {"_id": {"$in": batch}}) for batch in iter_batches(set(ids), IDS_AN_UPDATE)
        ]
        return self._with(
            np.concatenate([*(scan[0] for scan in scans), self.ids]),
            np.concatenate([*(scan[1] for scan in scans), self.checksums]),
        )

    def compare(self, dataset: fo.Dataset, earlier: Changes | None = None) -> Changes:
        """Find what has changed. Given the last answer, this reads only what was modified since."""
        collection = Target(self.frames).collection(dataset)
        total = collection.estimated_document_count()
        newest = last_modified(collection).get("last_modified_at")
        if earlier is None or earlier.total != total or earlier.newest is None:
            earlier = None
        elif earlier.newest == newest:
            return earlier
        ids, checksums, has_score = self._scan(
            dataset, {"last_modified_at": {"$gte": earlier.newest}} if earlier else {}
        )
        positions, is_known = _find(self.ids, ids)
        is_edited = has_score.copy()
        is_edited[is_known] = self.checksums[positions[is_known]] != checksums[is_known]
        edited = frozenset(spell_ids(ids[is_edited]))
        if earlier is None:
            return Changes(edited, len(self.ids) - int(is_known.sum()), total, newest)
        still = earlier.edited and earlier.edited.difference(spell_ids(ids))
        return Changes(still | edited, earlier.deleted, total, newest)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Give its JSON and its arrays."""
        details = {"frames": self.frames, "readings": self.readings, "score": self.score, "count": self.count}
        return details, {"snapshot_ids": self.ids.view(np.uint8), "snapshot_checksums": self.checksums}

    @classmethod
    def from_stored(cls, details: dict[str, Any], arrays: dict[str, np.ndarray]) -> Snapshot:
        """Read it back, taking its arrays out of `arrays`."""
        readings = [Reading(*each) for each in details["readings"]]
        ids, checksums = arrays.pop("snapshot_ids").view(ID), arrays.pop("snapshot_checksums")
        return cls(details["frames"], readings, details["score"], details["count"], ids, checksums)

    def _with(self, ids: np.ndarray, checksums: np.ndarray) -> Snapshot:
        """Sort by id. Of two checksums for one id, the first counts."""
        _, firsts = np.unique(ids.view("S12"), return_index=True)
        return replace(self, ids=ids[firsts], checksums=checksums[firsts])

    def _scan(self, dataset: fo.Dataset, query: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the id and the checksum of each row, and whether it has a score."""
        score = f"${self.score}" if self.score else None
        pick = {"seen": [*map(_expression, self.readings), score], "scored": {"$gt": [{"$max": score}, None]}}
        ids, checksums, flags = [], [], []
        # Decoding the documents would take five times as long. Each starts with its length and its id,
        # and ends with `scored` and a zero.
        for batch in (
            Target(self.frames)
            .collection(dataset)
            .aggregate_raw_batches([{"$match": query}, {"$project": pick}])
        ):
            start = 0
            while start < len(batch):
                end = start + int.from_bytes(batch[start : start + 4], "little")
                ids.append(batch[start + 9 : start + 21])
                checksums.append(zlib.crc32(batch[start:end]))
                flags.append(batch[end - 2])
                start = end
        return np.frombuffer(b"".join(ids), ID), np.array(checksums, np.uint32), np.array(flags, bool)


def readings_of(
    samples: SampleCollection, target: Target, label_fields: Iterable[str], attributes: Iterable[str]
) -> list[Reading]:
    """Locate some label fields, and some paths that items are grouped by. Other names are passed over."""
    dataset, readings = samples._root_dataset, []
    for name in label_fields:
        field = dataset.get_field(target.in_dataset(name))
        if issubclass(getattr(field, "document_type", object), fo.Label):
            root, is_list = dataset._get_label_field_root(target.in_dataset(name))
            readings.append(Reading("labels" if is_list else "label", dataset._handle_frame_field(root)[0]))
        elif field is not None:
            readings.append(Reading("value", name))
    for path in attributes:
        with suppress(InputError):
            found = find_attribute(samples, target, path)
            stored = target.stored_path(found.stored_path) if found.on_label else found.stored_path
            readings.append(Reading("value", stored))
    return list(dict.fromkeys(readings))


def _expression(reading: Reading) -> Any:
    """Pick the parts in a fixed order, so that saving a label again, or tagging it, changes nothing."""
    kind, path = reading
    if kind == "labels":
        return {"$map": {"input": f"${path}", "in": [f"$$this.{part}" for part in LABEL_PARTS]}}
    if kind == "label":
        return [f"${path}.{part}" for part in LABEL_PARTS]
    if path.rpartition(".")[2] == "tags":
        return {"$filter": {"input": f"${path}", "cond": {"$not": {"$in": ["$$this", [TAG, KEEP]]}}}}
    return f"${path}"


def _find(known: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the position of each id among some sorted ones, and whether it is there."""
    if not len(known):
        return np.zeros(len(ids), int), np.zeros(len(ids), bool)
    positions = np.searchsorted(known.view("S12"), ids.view("S12")).clip(max=len(known) - 1)
    return positions, known[positions] == ids
