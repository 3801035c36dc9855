"""What a folder says about an image, as the values of a sample's fields in their stored form."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from itertools import compress
from typing import Any

import bson
import fiftyone as fo
from bson import Binary, ObjectId
from fiftyone.core.utils import serialize_numpy_array

from ..store.documents import Document
from ..store.origins import OBJECT_ROLES
from .annotations import Shape
from .contents import MediaFile
from .frames import Frame
from .names import folder_of
from .scan import Listing

Values = dict[str, Any]
"""The value of the field that has each role. Roles without a value are left out."""

LABEL_TYPES = {
    "class": fo.Classification,
    "objects": fo.Detections,
    "polygons": fo.Polylines,
    "keypoints": fo.Keypoints,
    "segmentation": fo.Segmentation,
}
FIELD_TYPES = {
    "series": fo.StringField,
    "folder": fo.StringField,
    "video_path": fo.StringField,
    "video_seconds": fo.FloatField,
}
LIST_KEYS = {"objects": "detections", "polygons": "polylines", "keypoints": "keypoints"}
# MongoDB holds 16 MB for a sample, and the objects' scores need room too.
MOST_BYTES = 8 << 20
OWN_KEYS = frozenset(
    {"label", "bounding_box", "mask", "mask_path", "points", "closed", "visible", "instance"}
)


def plain_values(file: MediaFile, frame: Frame | None, listing: Listing) -> dict[str, Any]:
    """Give all values but the objects, each as its own fingerprint."""
    values = {
        "filepath": frame.filepath if frame else listing.full_path(file.path),
        "class": file.label,
        "segmentation": file.mask and listing.full_path(file.mask),
        "series": file.series,
        "folder": folder_of(file.path) or None,
        "video_path": frame and listing.full_path(file.path),
        "video_seconds": frame and frame.seconds,
    }
    return {role: value for role, value in values.items() if value is not None}


def sample_values(file: MediaFile, plain: dict[str, Any], sample_id: str) -> Values:
    """Give every value."""
    values = dict(plain)
    if "class" in plain:
        values["class"] = _label("Classification", label=plain["class"])
    if "segmentation" in plain:
        values["segmentation"] = _label("Segmentation", mask_path=plain["segmentation"])
    if file.objects:
        labels: dict[str, list[Document]] = {"objects": []}
        for _, by_role in object_labels(file.objects.shapes or [], sample_id):
            for role, label in by_role.items():
                labels.setdefault(role, []).append(label)
        values |= {
            role: {"_cls": LABEL_TYPES[role].__name__, LIST_KEYS[role]: labels[role]} for role in labels
        }
    return values


def fits_in_a_sample(values: Values) -> bool:
    """Tell whether the database can hold an image's objects."""
    return "objects" not in values or len(bson.encode(values)) <= MOST_BYTES


def object_labels(shapes: list[Shape], sample_id: str) -> Iterator[tuple[Shape, dict[str, Document]]]:
    """Give each object with its labels by role. The first is the one that has its attributes."""
    seen: Counter[Any] = Counter()
    for shape in shapes:
        labels = {}
        if shape.box:
            labels["objects"] = _label("Detection", attributes={}, bounding_box=list(map(float, shape.box)))
            # The mask has been tied to its image's size already.
            if shape.mask and (mask := shape.mask((0, 0))) is not None:
                labels["objects"]["mask"] = Binary(serialize_numpy_array(mask))
        if shape.outline:
            labels["polygons"] = _label(
                "Polyline", attributes={}, points=shape.outline, closed=shape.closed, filled=shape.closed
            )
        if shape.keypoints:
            visible = list(map(round, shape.visibility or []))
            labels["keypoints"] = _label("Keypoint", attributes={}, points=shape.keypoints, visible=visible)
        shared: Document = {"label": shape.label}
        if len(labels) > 1:
            # The same whenever the file is read, so that the fields can be rewritten one without the other.
            seen[shape.box] += 1
            shared["instance"] = {
                "_id": ObjectId(_digest([sample_id, shape.box, seen[shape.box]])),
                "_cls": "Instance",
            }
        for label in labels.values():
            label |= shared
        if labels:
            next(iter(labels.values())).update(storable_attributes(shape))
            yield shape, labels


def storable_attributes(shape: Shape) -> dict[str, Any]:
    """Give those attributes of an object that are plain values, under names that a label can take."""
    attributes = {
        name: value
        for name, value in shape.attributes.items()
        if _is_free(name)
        and (isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63))
    }
    if isinstance(confidence := shape.attributes.get("confidence"), int | float) and (
        shape.box or shape.outline
    ):
        attributes["confidence"] = float(confidence)
    return attributes


def labels_in(role: str, value: Document | None) -> list[Document]:
    """List the labels in the value of a field of objects."""
    return (value or {}).get(LIST_KEYS[role]) or []


def fingerprint(role: str, value: Any, attributes: Collection[str]) -> Any:
    """Reduce a value to what an edit would change. Ids, tags, scores and added attributes do not count."""
    if value is None or role not in LABEL_TYPES:
        return value
    if role == "class":
        return value.get("label")
    if role == "segmentation":
        return _digest([value["mask"]]) if value.get("mask") else value.get("mask_path")
    return objects_fingerprint(labels_in(role, value), attributes)


def objects_fingerprint(labels: list[Document], attributes: Collection[str]) -> str:
    """Give the fingerprint of a list of objects."""
    return _digest([sorted(imported_part(label, attributes).items()) for label in labels])


def imported_part(label: Document, attributes: Collection[str]) -> Document:
    """Keep what a label file could have said of an object."""
    return {
        key: value["_id"] if key == "instance" else value
        for key, value in label.items()
        if value is not None and (key in OWN_KEYS or key in attributes)
    }


def reading_of(file: MediaFile, plain: dict[str, Any], listing: Listing) -> str:
    """Give a digest of all that the folder says about an image, without drawing its objects' masks."""
    said: list[Any] = [plain, file.split]
    if file.objects:
        shapes = file.objects.shapes or []
        said.append(
            [
                (s.label, s.box, s.outline, s.closed, s.keypoints, s.visibility, storable_attributes(s))
                for s in shapes
            ]
        )
        if any(shape.mask and not shape.outline for shape in shapes):
            said.append(listing.files[file.objects.file].stamp)
    return _digest(said)


def roles_of(file: MediaFile) -> set[str]:
    """Give the roles of objects that an image has values for."""
    if not file.objects:
        return set()
    shapes = file.objects.shapes or []
    is_present = [True, any(shape.outline for shape in shapes), any(shape.keypoints for shape in shapes)]
    return set(compress(OBJECT_ROLES, is_present))


def _label(type_name: str, **values: Any) -> Document:
    return {"_id": ObjectId(), "_cls": type_name, "tags": [], **values}


def _digest(values: list[Any]) -> str:
    # BSON gives the same bytes for a value before and after it was stored.
    return hashlib.sha256(bson.encode({"": values})).hexdigest()[:24]


@cache
def _is_free(name: str) -> bool:
    is_taken = name in OWN_KEYS or any(
        hasattr(kind, name) for kind in (fo.Detection, fo.Polyline, fo.Keypoint)
    )
    return name.isprintable() and name[:1] not in "_$" and "." not in name and not is_taken
