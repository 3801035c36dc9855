"""Finding and reading the fields that items can be grouped by."""

import math
import re
from dataclasses import dataclass
from typing import Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import PatchesView

from ..core.errors import InputError
from .items import Items, fields_of_type, owner_id_field
from .targets import Target

CLASSIFIED = (
    *(fo.Classification, fo.Detection, fo.Polyline, fo.Keypoint),
    *(fo.Classifications, fo.Detections, fo.Polylines, fo.Keypoints),
)
LISTED = (fo.StringField, fo.BooleanField, fo.IntField)
SINGLE = (*LISTED, fo.FloatField, fo.DateField, fo.DateTimeField, fo.ObjectIdField)
BOOKKEEPING = {"id", "filepath", "last_modified_at", "mask_path", "map_path"}
MOST_SUGGESTED = 12


@dataclass(frozen=True)
class Attribute:
    """A field of the items, or of the samples that hold them.

    Attributes:
        path: As the user gave it.
        stored_path: Its path in the database, from the label if `on_label`, or else from the sample or frame.
        on_label: Whether the items are objects, and it is theirs rather than their sample's.
        is_list: Whether an item may have several values.
    """

    path: str
    stored_path: str
    on_label: bool
    is_list: bool


def groupable_fields(samples: SampleCollection) -> list[str]:
    """List the paths worth offering in a form, label fields first. This reads the schema only."""
    labels = fields_of_type(samples, CLASSIFIED)
    others = [
        path
        for path, field in samples.get_field_schema(flat=True).items()
        if field.name not in BOOKKEEPING
        and not (field.name == "label" and path.startswith(tuple(f"{label}." for label in labels)))
        and _suits(field, _is_list(samples, path))
    ]
    ours = {path for path in others if "eigenlens" in (samples.get_field(path).info or {})}
    return [*labels, *sorted(others, key=lambda path: (path in ours, "." in path))]


def find_attribute(samples: SampleCollection, target: Target, path: str) -> Attribute:
    """Work out what `path` means for items at `target`, or refuse it. This reads the schema only."""
    holder = _holder(samples)
    is_bare = target.labels and not holder.has_field(path.partition(".")[0])
    full, root = _through_labels(holder, f"{target.label_field}.{path}" if is_bare else path)
    on_label = root is not None and root == target.labels
    inner = full.removeprefix(f"{root}.")
    field = holder.get_field(full)
    is_list = _is_list(holder, full, below=root if on_label else None)
    # Labels may carry attributes that the schema does not list.
    if field is None and not (root and re.fullmatch(r"[^$.\0]+(\.[^$.\0]+)*", inner)):
        problem = "does not exist"
    elif field is not None and not _suits(field, is_list):
        problem = "holds no classes, text, booleans, or single numbers, dates or ids"
    else:
        stored = holder._handle_id_fields(full)[0] if field else full
        return Attribute(path, stored.removeprefix(f"{root}.") if on_label else stored, on_label, is_list)
    suitable = ", ".join(groupable_fields(holder)[:MOST_SUGGESTED])
    raise InputError(f"The field '{path}' {problem}. Choose one such as: {suitable}.")


def read_attribute(samples: SampleCollection, items: Items, attribute: Attribute) -> list[list[Any]]:
    """Read each item's values as the view shows them: none, one or several."""
    if not attribute.on_label:
        rows = _holder(samples)._aggregate(
            post_pipeline=[{"$project": {"value": f"${attribute.stored_path}"}}]
        )
        by_owner = {row["_id"].binary: row.get("value") for row in rows}  # Bytes hash quicker than ids.
        return [_flatten(by_owner.get(owner_id.binary)) for owner_id in items.owner_ids]
    root, _ = samples._get_label_field_root(items.target.label_field)
    pick = {
        "owner": f"${owner_id_field(samples)}",
        "_id": f"${root}._id",
        "value": f"${root}.{attribute.stored_path}",
    }
    rows = samples._aggregate(post_pipeline=[{"$unwind": f"${root}"}, {"$project": pick}])
    by_label = {(row["owner"], row["_id"]): row.get("value") for row in rows}
    return [_flatten(by_label.get(key)) for key in zip(items.owner_ids, items.ids, strict=True)]


def _holder(samples: SampleCollection) -> SampleCollection:
    """Give the samples behind a patches view, which itself leaves most of their fields out."""
    return samples._source_collection if isinstance(samples, PatchesView) else samples


def _through_labels(samples: SampleCollection, path: str) -> tuple[str, str | None]:
    """Spell out "objects" or "objects.pose" as "objects.detections.…", and give the path to those labels."""
    for field in fields_of_type(samples, CLASSIFIED):
        if f"{path}.".startswith(f"{field}."):
            root, _ = samples._get_label_field_root(field)
            inner = path.removeprefix(root if f"{path}.".startswith(f"{root}.") else field)
            return root + (inner or ".label"), root
    return path, None


def _is_list(samples: SampleCollection, path: str, below: str | None = None) -> bool:
    parts = path.split(".")
    first = len(below.split(".")) + 1 if below else 1
    paths = (".".join(parts[:end]) for end in range(first, len(parts) + 1))
    return any(isinstance(samples.get_field(path), fo.ListField) for path in paths)


def _suits(field: fo.Field, is_list: bool) -> bool:
    return isinstance(
        field.field if isinstance(field, fo.ListField) else field, LISTED if is_list else SINGLE
    )


def _flatten(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [leaf for part in value for leaf in _flatten(part)]
    is_missing = (
        value is None or isinstance(value, dict) or (isinstance(value, float) and not math.isfinite(value))
    )
    return [] if is_missing else [value]
