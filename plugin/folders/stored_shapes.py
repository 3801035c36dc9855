"""Read a sample's stored labels as the objects that the formats write."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.density.masks import read_instance
from ..core.density.rectangles import MalformedLabel
from ..core.errors import InputError
from ..store.documents import Document
from .annotations import NO_POINT, Shape, Size, box_around
from .values import labels_in

# A stored label has these beside its attributes. A class's supercategory is written with the class.
NOT_ATTRIBUTES = frozenset(
    {
        "label",
        "tags",
        "attributes",
        "instance",
        "bounding_box",
        "mask",
        "mask_path",
        "points",
        "closed",
        "filled",
    }
    | {"visible", "supercategory"}
)


def joined_shapes(
    stored: Mapping[str, Document | None], role: str, edited: Collection[str], ours: Collection[str]
) -> tuple[list[Shape], int]:
    """Join the box, polygon and keypoints of each imported object, so that an edit of any part counts.

    Args:
        stored: The value in each role.
        role: The one that is exported.
        edited: The roles that the user has edited.
        ours: The names of Eigenlens's own scores, which are not attributes.

    Returns:
        The objects, and how many lines and points are left out because they belong to no box.
    """
    others = {
        other: {_instance(label): label for label in labels_in(other, stored[other]) if _instance(label)}
        for other in stored
        if other != role
    }
    shapes = []
    for label in labels_in(role, stored[role]):
        parts = {
            other: labels[_instance(label)] for other, labels in others.items() if _instance(label) in labels
        }
        if _instance(label) and "objects" in others and "objects" not in parts:
            continue  # Its box was deleted.
        shape = shape_of(label, ours)
        for other, part in parts.items():
            its = shape_of(part, ours)
            if other in edited and role not in edited:
                shape.label = its.label
            if role == "keypoints" and other == "objects":
                shape.box = its.box
            elif role == "objects":
                shape.outline = shape.outline or its.outline
                shape.keypoints, shape.visibility = (
                    shape.keypoints or its.keypoints,
                    shape.visibility or its.visibility,
                )
        shapes.append(shape)
    unjoined = (
        label for other in others for label in labels_in(other, stored[other]) if not _instance(label)
    )
    return shapes, sum(1 for _ in unjoined) if role == "objects" else 0


def _attributes(label: Document, ours: Collection[str]) -> dict[str, Any]:
    """Give the plain values that a stored label has beside its class and its shape."""
    declared = {name: each.get("value") for name, each in (label.get("attributes") or {}).items()}
    return {
        name: value
        for name, value in (declared | label).items()
        if name not in NOT_ATTRIBUTES
        and name not in ours
        and not name.startswith("_")
        and isinstance(value, str | int | float)
    }


def _instance(label: Mapping[str, Any]) -> Any:
    return (label.get("instance") or {}).get("_id")


def shape_of(label: Document, ours: Collection[str]) -> Shape:
    """Read a detection, a polyline or a keypoint."""
    shape = Shape(label.get("label") or "unlabeled", attributes=_attributes(label, ours))
    points = label.get("points") or []
    if label["_cls"] == "Polyline":
        shape.outline = [[(x, y) for x, y in part] for part in points if part]
        shape.closed = bool(label.get("closed") or label.get("filled"))
        shape.box = box_around(shape.points()) if shape.outline and shape.closed else None
    elif label["_cls"] == "Keypoint":
        shape.keypoints = [
            (x, y) if x is not None and np.isfinite([x, y]).all() else NO_POINT for x, y in points
        ]
        stated = label.get("visible") or []
        stated = stated if len(stated) == len(points) else [2] * len(points)
        shape.visibility = [
            0 if point is NO_POINT else seen for point, seen in zip(shape.keypoints, stated, strict=True)
        ]
    elif len(box := label.get("bounding_box") or ()) == 4 and np.isfinite(np.array(box, float)).all():
        shape.box = tuple(box)
        if stored := label.get("mask") or label.get("mask_path"):
            shape.mask = partial(_read_mask, stored)
    return shape


def _read_mask(stored: bytes | str, _: Size) -> np.ndarray:
    try:
        return read_instance(stored)
    except MalformedLabel as error:
        raise InputError(f"An object's mask cannot be exported. {error}") from None
