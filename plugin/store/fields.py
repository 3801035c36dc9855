"""The fields that Eigenlens owns: declaring them, and keeping clear of everyone else's.

A field is ours when its `info` names both its owner and its own name. A field that a user recreates,
renames or clones therefore is theirs.
"""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import fiftyone as fo
from fiftyone.core.odm import create_field

from ..core.errors import InputError
from .locking import check_lease
from .targets import FRAMES, Target, locate


class Field(NamedTuple):
    """A field to write. A list holds strings, and an embedded document is a `document_type`."""

    name: str
    description: str
    type: Any = fo.FloatField
    document_type: Any = None


Schema = Mapping[Target, Sequence[Field]]


def by_path(schema: Schema) -> dict[str, Field]:
    """List the fields of a schema by their paths in the dataset."""
    return {target.path(field.name): field for target, fields in schema.items() for field in fields}


def owner_of(dataset: fo.Dataset, path: str) -> str | None:
    """Name the run that owns the field at `path`, if it exists and is ours."""
    field = dataset.get_field(path)
    mark = (getattr(field, "info", None) or {}).get("eigenlens")
    return mark["owner"] if isinstance(mark, dict) and mark.get("name") == field.name else None


def owned_paths(dataset: fo.Dataset, owner: str) -> list[str]:
    """List the paths of the fields that `owner` has in the dataset now."""
    frame_schema = dataset.get_frame_field_schema(flat=True) or {}
    paths = [*dataset.get_field_schema(flat=True), *(FRAMES + path for path in frame_schema)]
    return [path for path in paths if owner_of(dataset, path) == owner]


def check_writable(
    dataset: fo.Dataset, owner: str, target: Target, names: Iterable[str], remedy: str
) -> None:
    """Refuse to write where that would overwrite someone else's data or ignore a read-only mark."""
    undeclared = []
    for name in names:
        path = target.path(name)
        if not dataset.has_field(path):
            undeclared.append(name)
        elif owner_of(dataset, path) != owner:
            raise InputError(f"The field '{path}' already exists, and will not be overwritten. {remedy}")
        parts = path.split(".")
        check_not_read_only(dataset, (".".join(parts[:end]) for end in range(1, len(parts) + 1)))
    # Labels may carry attributes that the schema does not list.
    if target.labels and undeclared:
        in_use = [{target.stored_path(name): {"$exists": True}} for name in undeclared]
        if target.collection(dataset).find_one({"$or": in_use}, {"_id": 1}):
            raise InputError(
                f"Labels in '{target.label_field}' already have an attribute such as '{undeclared[0]}', "
                f"which will not be overwritten. {remedy}"
            )


def check_not_read_only(dataset: fo.Dataset, paths: Iterable[str]) -> None:
    """Refuse to change a field that is marked read-only."""
    for path in paths:
        if getattr(dataset.get_field(path), "read_only", False):
            raise InputError(
                f"The field '{path}' is read-only. Set its read_only to False and save it first."
            )


def declare(dataset: fo.Dataset, owner: str, schema: Schema) -> None:
    """Add fields to the dataset. This must precede writing them, or their samples could not be loaded."""
    for target, fields in schema.items():
        created = {
            target.stored_path(name): create_field(
                name,
                field_type,
                embedded_doc_type=document_type,
                subfield=fo.StringField if field_type is fo.ListField else None,
                description=html.escape(description, quote=False),  # The App shows it as HTML.
                info={"eigenlens": {"owner": owner, "name": name}},
            )
            for name, description, field_type, document_type in fields
        }
        documents = dataset._frame_doc_cls if target.frames else dataset._sample_doc_cls
        check_lease(dataset)
        documents.merge_field_schema(created, overwrite=True)
        dataset._reload(hard=True)


def schema_of(dataset: fo.Dataset, paths: Iterable[str]) -> Schema:
    """Read back how fields were declared."""
    schema: dict[Target, list[Field]] = {}
    for path in paths:
        target, name = locate(dataset, path)
        field = dataset.get_field(path)
        description, document_type = (
            html.unescape(field.description or ""),
            getattr(field, "document_type", None),
        )
        schema.setdefault(target, []).append(Field(name, description, type(field), document_type))
    return schema


def delete(dataset: fo.Dataset, paths: Sequence[str]) -> None:
    """Delete fields with their values. Drop their indexes first, or this takes several times as long."""
    check_lease(dataset)
    on_frames = [path for path in paths if locate(dataset, path)[0].frames]
    if on_samples := [path for path in paths if path not in on_frames]:
        dataset.delete_sample_fields(on_samples)
    if on_frames:
        dataset.delete_frame_fields([path.removeprefix(FRAMES) for path in on_frames])
