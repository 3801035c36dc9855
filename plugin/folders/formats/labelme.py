"""LabelMe: a JSON file for each image, with shapes in pixels and flags for the whole image."""

import base64
import io
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from ..annotations import Annotation, Category, Changes, Row, Shape, box_around, pairs, polygon, stated_size
from .label_file import LabelFile
from .text import json_cuts, json_members, splice

NAME, TITLE, SUFFIXES = "labelme", "LabelMe", (".json",)


def read(file: LabelFile) -> list[Annotation] | None:
    """Read the shapes and the flags of one image."""
    content = file.json
    if not isinstance(content, dict) or not isinstance(content.get("shapes"), list):
        return None
    flags = _flags(content)
    label = ", ".join(name for name, is_set in flags.items() if is_set is True) or None
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    annotations = []
    for image in file.own_images(content.get("imagePath")):
        shapes = []
        for position, entry in enumerate(content["shapes"]):
            with file.row(f"shapes[{position}]"):
                shapes.append(_shape(entry, (position,)))
        # With flags alone, the task was to classify.
        annotations.append(
            Annotation(image, shapes=shapes if shapes or not flags else None, label=label, size=size)
        )
    return annotations


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some shapes, and give others another class."""
    shapes = json_members(text, json_members(text)["shapes"].start)
    edits = json_cuts(shapes, {position for (position,), label in changes.items() if label is None})
    edits += [
        (json_members(text, shapes[position].start)["label"], json.dumps(label))
        for (position,), label in changes.items()
        if label is not None
    ]
    return splice(text, edits)


def _flags(entry: dict[str, Any]) -> dict[str, Any]:
    return entry["flags"] if isinstance(entry.get("flags"), dict) else {}


def _shape(entry: dict[str, Any], row: Row) -> Shape:
    label, kind = str(entry["label"]), entry.get("shape_type") or "polygon"
    points = pairs(value for point in entry["points"] for value in point[:2])
    shape = Shape(label, row, box_around(points))
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        shape.box = (x - radius, y - radius, 2 * radius, 2 * radius)
    elif kind in ("line", "linestrip"):
        shape = Shape(label, row, outline=[points], closed=False)
    elif kind in ("point", "points"):
        shape = Shape(label, row, keypoints=points, visibility=[2] * len(points))
    elif kind == "mask":
        mask = _read_mask(entry["mask"])
        shape.box = (*points[0], mask.shape[1], mask.shape[0])
        shape.mask = lambda size: mask
    elif kind != "rectangle":
        shape = polygon(label, row, points)
    extra = {key: entry[key] for key in ("group_id", "description") if entry.get(key) not in (None, "")}
    shape.attributes = _flags(entry) | extra
    return shape


def _read_mask(encoded: str) -> np.ndarray:
    try:
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("L")) > 0
    except OSError as error:
        raise ValueError("The mask is not an image.") from error
