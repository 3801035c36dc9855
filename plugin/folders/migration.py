"""Take over samples that no manifest lists: those of version 0.1.0, and those of an interrupted import."""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from typing import Any

import fiftyone as fo
from fiftyone.utils.voc import load_voc_detection_annotations
from fiftyone.utils.yolo import load_yolo_annotations

from ..core.runtime.cache import cache_root
from ..core.splits import is_split
from ..store.documents import Document
from ..store.origins import Origin
from .annotations import Annotation
from .contents import MediaFile
from .frames import Frame
from .manifest import Entry
from .pairing import differs, pair_labels
from .roles import GROUND_TRUTH, has_role
from .scan import Listing
from .values import LIST_KEYS, Values, fingerprint, labels_in

UNKNOWN = "?"
"""The fingerprint of labels that may or may not be as they were imported. No value has it."""


def migrate_origin(dataset: fo.Dataset, origin: Origin) -> None:
    """Complete, in place, the record of an import by version 0.1.0, whose fields had fixed names."""
    if origin.options:
        return
    fixed = {"class": GROUND_TRUTH, "objects": GROUND_TRUTH}
    fixed |= {role: role for role in ("segmentation", "series", "folder", "video_path", "video_seconds")}
    origin.fields = {role: name for role, name in fixed.items() if has_role(dataset.get_field(name), role)}
    # It took every folder for a class, and the user's runs and decisions rest on that.
    origin.options = {"labels": "folders" if "class" in origin.fields else "auto"}


def once_imported(origin: Origin) -> set[str]:
    """Give the files that version 0.1.0 had imported, from its list in the cache."""
    record = cache_root() / "imports" / f"{origin.dataset_id}.json"
    return set(json.loads(record.read_text())) if record.exists() else set()


def is_among(imported: Collection[str], full_path: str, frame: Frame | None) -> bool:
    """Tell whether `once_imported` lists an image, or a frame, which was then in the cache."""
    if frame is None or not imported:
        return full_path in imported
    status = Path(full_path).stat()
    identity = hashlib.sha256(f"{full_path}:{status.st_size}:{status.st_mtime_ns}".encode()).hexdigest()[:16]
    return str(cache_root() / "frames" / identity / Path(frame.filepath).name) in imported


def adopt(
    entry: Entry, file: MediaFile, read: Values, stored: Values, attributes: Collection[str], listing: Listing
) -> None:
    """Fill in an entry's split and fingerprints, so that imported values are updated and edits are kept."""
    folders = file.path.split("/")[:-1]
    splits = list(filter(is_split, stored["tags"]))
    entry.split = next((tag for tag in splits if tag in folders), file.split if splits else None)
    for role, value in stored.items():
        if role in ("tags", "created_at") or value is None:
            continue
        if role == "class":
            is_as_imported = value.get("label") in folders
        elif role in LIST_KEYS:
            is_as_imported = _are_same(role, read.get(role), value, attributes) or _were_misread(
                file.objects, value, listing
            )
        else:
            is_as_imported = role != "segmentation" or not value.get("mask")
        if is_as_imported:
            entry.fingerprints[role] = fingerprint(role, value, attributes)
        elif role in LIST_KEYS and file.objects and _is_newer(listing.full_path(file.objects.file), stored):
            entry.fingerprints[role] = UNKNOWN
        else:
            entry.fingerprints[role] = fingerprint(role, read.get(role), attributes)


def _are_same(role: str, read: Any, stored: Any, attributes: Collection[str]) -> bool:
    labels = labels_in(role, read)
    pairs, left = pair_labels(labels, labels_in(role, stored))
    return not left and all(
        other and other.get("label") == label["label"] and not differs(label, other, attributes)
        for label, other in zip(labels, pairs, strict=True)
    )


def _were_misread(objects: Annotation | None, stored: Document, listing: Listing) -> bool:
    """Tell whether boxes are as FiftyOne's parsers give them, which misread poses and truncate numbers."""
    if objects is None or objects.format not in ("yolo", "voc"):
        return False
    path = listing.full_path(objects.file)
    with suppress(Exception):  # The parsers raise whatever a malformed file leads to.
        if objects.format == "voc":
            parsed = load_voc_detection_annotations(path).to_detections()
        else:
            parsed = load_yolo_annotations(
                path, {category.id: category.name for category in objects.categories}
            )
        return _are_same("objects", parsed.to_dict(), stored, ())
    return False


def _is_newer(path: str, stored: Values) -> bool:
    return bool(Path(path).stat().st_mtime > stored["created_at"].replace(tzinfo=UTC).timestamp())
