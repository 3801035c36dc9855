"""Reading what may name a person in a dataset: its folders and files, and the values of some fields."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import fiftyone as fo
import pydash

from .attributes import CLASSIFIED
from .fields import owner_of
from .items import fields_of_type
from .sides import MOST_VALUES, UNIT_WORDS
from .targets import FRAMES, Target

NAMING = (fo.StringField, fo.IntField, fo.DateField, fo.DateTimeField)
PERSONAL_WORDS = re.compile(r"(?<![a-z])(folder|name|id|uid|mrn|user|author|owner)s?(?![a-z])", re.IGNORECASE)


def personal_values(dataset: fo.Dataset, units: Collection[str], shown: str) -> dict[str, list[Any]]:
    """Give the distinct values of each field that may tell people, or their data, apart.

    Args:
        dataset: All of its samples and frames are read.
        units: The fields that runs were told to take as the patient, drive or the like.
        shown: Text that is going to be shared. A field that it mentions may have its values there too.
    """
    classes = {
        dataset._get_label_field_path(path, "label")[1]: path for path in fields_of_type(dataset, CLASSIFIED)
    }
    found: dict[str, list[Any]] = {}
    for path, field, held in _own_fields(dataset):
        if not isinstance(held, NAMING) or path == f"{dataset.group_field}.name":
            continue
        name = classes.get(path, path).removeprefix(FRAMES)
        is_personal = (
            name in units or name == "filepath" or UNIT_WORDS.search(name) or PERSONAL_WORDS.search(name)
        )
        if not is_personal and field.name in ("tags", "label"):
            continue  # A report is about these.
        if is_personal or re.search(rf"\b{re.escape(field.name)}\b", shown):
            found.setdefault(name, []).extend(_distinct(dataset, path))
        elif isinstance(held, fo.StringField) and len(values := _distinct(dataset, path)) > MOST_VALUES:
            found.setdefault(name, []).extend(values)
    return found


def stored_texts(dataset: fo.Dataset) -> Iterator[str]:
    """Give the distinct values of each field of text, which is where paths are. Classes are left out."""
    for path, field, held in _own_fields(dataset):
        if isinstance(held, fo.StringField) and field.name != "label":
            yield from _distinct(dataset, path)


def _own_fields(dataset: fo.Dataset) -> Iterator[tuple[str, fo.Field, fo.Field]]:
    """Give the path and the field of all that no run wrote, and the field that a list holds."""
    frames = dataset.get_frame_field_schema(flat=True) or {}
    schema = dataset.get_field_schema(flat=True) | {FRAMES + path: field for path, field in frames.items()}
    for path, field in schema.items():
        if not owner_of(dataset, path):
            yield path, field, field.field if isinstance(field, fo.ListField) else field


def _distinct(dataset: fo.Dataset, path: str) -> list[Any]:
    """Stream a field's values, of which FiftyOne's `distinct` could return only 16 MB."""
    collection = Target(frames=path.startswith(FRAMES)).collection(dataset)
    rows = collection.aggregate([{"$group": {"_id": f"${path.removeprefix(FRAMES)}"}}], allowDiskUse=True)
    return list({value for row in rows for value in pydash.flatten_deep([row["_id"]])} - {None})
