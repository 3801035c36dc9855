"""Export a dataset in a format other than its source's."""

from collections.abc import Collection
from typing import Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from ..core.runtime.progress import Report
from ..core.splits import is_split
from ..core.words import counted, first_few
from ..store import origins
from ..store.documents import read_documents
from ..store.fields import owner_of
from ..store.internals import root_dataset
from ..store.items import check_images, check_label_field, fields_of_type
from ..store.views import every_slice
from .annotations import Category, categories_of
from .conversion import Conversion, Item, split_of
from .edits import edited_roles
from .formats import class_folders, coco, voc, yolo
from .manifest import load_manifest
from .output import Output, check_present, relative_names
from .roles import GROUND_TRUTH
from .stored_shapes import joined_shapes, shape_of

WRITERS = {each.NAME: each for each in (class_folders, coco, yolo, voc)}
LABEL_TYPES: dict[str, tuple[type, ...]] = {
    "class-folders": (fo.Classification,),
    "coco": (fo.Detections, fo.Polylines, fo.Keypoints),
    "yolo": (fo.Detections, fo.Polylines, fo.Keypoints),
    "voc": (fo.Detections,),
}


def choose_field(samples: SampleCollection, format: str, field: str | None) -> str | None:
    """Name the label field that a format is to hold, if it takes one."""
    if format not in LABEL_TYPES:
        return None
    check_images(samples)
    label_types = LABEL_TYPES[format]
    suitable = fields_of_type(samples, label_types)
    origin = origins.origin_of(samples)
    usual = [GROUND_TRUTH, *(origin.fields.get(role) for role in ("class", "objects") if origin)]
    field = field or next(
        (name for name in usual if name in suitable), suitable[0] if len(suitable) == 1 else None
    )
    if field is None:
        remedy = (
            f"Set label_field to one of: {', '.join(suitable)}." if suitable else "Choose another format."
        )
        raise InputError(f"The format '{format}' needs one {label_types[0].__name__} field. {remedy}")
    check_label_field(samples, field, label_types)
    return field


def write_images(kept: SampleCollection, output: Output) -> None:
    """Write the media alone, in the folders that they are in."""
    names = relative_names(every_slice(kept).values("filepath"), root=None)
    check_present(names)
    for path, name in names.items():
        output.copy_image(path, name)


def write_labelled(
    kept: SampleCollection, format: str, field: str, output: Output, report: Report
) -> list[str]:
    """Write the images with one label field. Give notes on what that leaves out."""
    dataset, parts = root_dataset(kept), _parts(kept, field)
    documents = list(read_documents(kept, {"filepath", "tags", field, *parts.values()}))
    check_present(document["filepath"] for document in documents)
    schema = dataset.get_field_schema(flat=True)
    ours = {path.rpartition(".")[2] for path in schema if "." in path and owner_of(dataset, path)}
    list_key = getattr(kept.get_field(field).document_type, "_LABEL_LIST_FIELD", None)
    manifest = load_manifest(dataset)
    entries = {entry.id: entry for entry in manifest.entries} if manifest else {}
    items, lone = [], 0
    for document in documents:
        item = Item(document["filepath"], split_of(document))
        value: Any = document
        for key in field.split("."):
            value = (value or {}).get(key)
        if value and parts:
            stored = {role: document.get(name) for role, name in parts.items()}
            entry = entries.get(str(document["_id"]))
            edited = edited_roles(stored, entry, manifest.attributes) if entry and manifest else set()
            item.shapes, others = joined_shapes(stored, _role_of(field, parts), edited, ours)
            lone += others
        elif value and list_key:
            item.shapes = [shape_of(label, ours) for label in value.get(list_key) or []]
        elif value:
            item.label = value.get("label")
        items.append(item)

    writer, declared = WRITERS[format], kept.get_classes(field) or []
    conversion = Conversion(
        items, manifest.categories if manifest else _recorded_categories(dataset), declared, output, report
    )
    writer.write(conversion)
    notes = [*conversion.notes, *conversion.losses(writer.TITLE)]
    if doubled := sum(sum(map(is_split, document.get("tags") or [])) > 1 for document in documents):
        notes.append(
            f"{counted(doubled, 'sample')} had several split tags, and went into the split of the last."
        )
    if lone:
        notes.append(
            f"{lone:,} lines and points belong to no box, and were left out. label_field chooses their field."
        )
    if left := other_label_fields(kept, [field, *parts.values()]):
        notes.append(f"The format holds only {field!r}, and not {first_few(left, 8)}.")
    return notes


def other_label_fields(samples: SampleCollection, written: Collection[str]) -> list[str]:
    """Name the user's label fields that an export does not write."""
    paths = (path for path in fields_of_type(samples, (fo.Label,)) if "." not in path and path not in written)
    return [path for path in paths if not owner_of(root_dataset(samples), path)]


def _parts(kept: SampleCollection, field: str) -> dict[str, str]:
    """Name the fields of the boxes, polygons and keypoints of imported objects, if `field` is one."""
    origin = origins.origin_of(kept)
    names = {role: origin.fields.get(role, "") for role in origins.OBJECT_ROLES} if origin else {}
    return (
        {role: name for role, name in names.items() if name and kept.has_field(name)}
        if field in names.values()
        else {}
    )


def _role_of(field: str, parts: dict[str, str]) -> str:
    return next(role for role, name in parts.items() if name == field)


def _recorded_categories(dataset: fo.Dataset) -> list[Category]:
    """Give the classes that FiftyOne's COCO import, or our FiftyOne export, left in a dataset's `info`."""
    listed = dataset.info.get("categories")
    entries = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    details = {
        each["id"]: dict(each) for each in entries if isinstance(each.get("id"), int) and "name" in each
    }
    return list(categories_of({id_: str(each["name"]) for id_, each in details.items()}, details))
