"""Know an object again, among a sample's stored labels and those that its label file gives now."""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
from fiftyone.core.utils import deserialize_numpy_array

from ..store.documents import Document
from .values import LIST_KEYS, imported_part, labels_in

# Far finer than a pixel, and coarser than what a trip through the App does to a number.
DECIMALS = 7
# Pixels over a side of 640 often end in exactly 5, where the last bit would decide how they are rounded.
OFF_TIES = math.pi * 1e-9


def pair_labels(
    read: Sequence[Document], stored: Sequence[Document]
) -> tuple[list[Document | None], list[Document]]:
    """Give the stored label in the same place as each that was read, and the stored ones left over."""
    pairs: list[Document | None] = [None] * len(read)
    places = list(map(_place, read))
    left = [(_place(label), label) for label in stored]
    for by_class in (True, False):
        waiting: dict[Hashable, deque[tuple[bytes, Document]]] = defaultdict(deque)
        for place, label in left:
            waiting[place, by_class and label.get("label")].append((place, label))
        for position, label in enumerate(read):
            if pairs[position] is None and (
                queue := waiting.get((places[position], by_class and label["label"]))
            ):
                _, pairs[position] = queue.popleft()
        left = [each for queue in waiting.values() for each in queue]
    return pairs, [label for _, label in left]


def differs(read: Document, stored: Document, attributes: Collection[str]) -> bool:
    """Tell whether two labels in one place differ in their mask, or in an attribute that both have."""
    ours, theirs = imported_part(read, attributes), imported_part(stored, attributes)
    masks = ours.pop("mask", None), theirs.pop("mask", None)
    if masks[0] != masks[1] and not (all(masks) and np.array_equal(*map(deserialize_numpy_array, masks))):
        return True
    compared = (ours.keys() & theirs.keys()) - {"label", "bounding_box", "points", "instance"}
    # NaN equals nothing, not even itself.
    return "mask_path" in theirs or any(
        ours[key] != theirs[key] and ours[key] == ours[key] for key in compared
    )


def carried_over(role: str, read: Any, stored: Any, attributes: Collection[str]) -> Any:
    """Give a value that was read anew the ids, tags, scores and other additions of the stored one.

    A tagged object stays even if it was not read, as its file may be broken or away for a while.
    """
    if not stored or (role not in LIST_KEYS and not isinstance(read, dict)):
        return read
    if role not in LIST_KEYS:
        return stored | imported_part(read, ())
    labels = labels_in(role, read)
    pairs, left = pair_labels(labels, labels_in(role, stored))
    merged = [
        label | _additions(earlier or {}, attributes) for label, earlier in zip(labels, pairs, strict=True)
    ]
    tagged = [label for label in left if label.get("tags")]
    return stored | {LIST_KEYS[role]: merged + tagged} if read or tagged else None


def _additions(label: Document, attributes: Collection[str]) -> Document:
    imported = imported_part(label, attributes)
    return {key: value for key, value in label.items() if key not in imported and value is not None}


def _place(label: Document) -> bytes:
    points = label.get("points") or []
    is_nested = label.get("_cls") == "Polyline"
    numbers = label.get("bounding_box") or (
        [point for part in points for point in part] if is_nested else points
    )
    return ((np.nan_to_num(np.array(numbers, dtype=float), nan=-9) + OFF_TIES).round(DECIMALS) + 0).tobytes()
