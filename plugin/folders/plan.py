"""Decide whether an export can be the source's own files, given what the user has done to the dataset."""

from pathlib import Path

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from ..core.runtime.progress import Report
from ..core.words import first_few
from ..store import origins
from ..store.documents import attribute_names
from ..store.fields import owner_of
from ..store.internals import root_dataset
from ..store.items import fields_of_type
from ..store.origins import Origin
from . import convert
from .contents import Contents, Options, read_folder
from .edits import Unwritable
from .formats import class_folders
from .load import import_folder
from .manifest import Manifest, has_manifest, load_manifest
from .output import check_outside
from .roles import GROUND_TRUTH, has_role, present_fields
from .scan import scan
from .selection import select
from .source import SourceCopy
from .stored_shapes import NOT_ATTRIBUTES
from .values import LABEL_TYPES, LIST_KEYS


def plan_copy(
    kept: SampleCollection, origin: Origin, format: str, field: str | None, target: Path, report: Report
) -> tuple[SourceCopy | None, list[str]]:
    """Plan a copy of the source, if the format is "source" or the source's own. Give notes too."""
    dataset, root = root_dataset(kept), Path(origin.folder)
    if not root.is_dir():
        if format != "source":
            return None, []
        raise InputError(f"The folder {root} is gone. If it has moved, open it again where it is now.")
    if not has_manifest(dataset):
        import_folder(root, report)  # Version 0.1.0 kept none.
        origin = origins.origin_of(dataset) or origin
    listing = scan(root, report)
    for link in filter(Path.is_symlink, map(root.joinpath, listing.folders)):
        check_outside(target, link.resolve())
    contents = read_folder(listing, Options(**origin.options), report)
    role = "class" if format == class_folders.NAME else "objects"
    if format != "source" and (_formats_of(contents, role), origin.fields.get(role)) != ({format}, field):
        return None, []
    if unreadable := next(iter(listing.unreadable), None):
        raise InputError(f"{root / unreadable} cannot be read. Mend its permissions, or move it away.")
    manifest = load_manifest(dataset) or Manifest()
    try:
        _check_fields(kept, origin)
        selection = select(kept, present_fields(dataset, origin.fields), manifest, contents, report)
        copy = SourceCopy(contents, selection)
    except Unwritable as edit:
        problem = f"{edit}. The source's own files cannot hold that."
        if format == "source":
            raise InputError(f"{problem} {_remedy(kept, contents)}") from None
        return None, [f"{problem} So the dataset was written anew, in the usual layout of its format."]
    return copy, [*selection.notes, *copy.notes(), *_note_additions(kept, origin, manifest)]


def _formats_of(contents: Contents, role: str) -> set[str]:
    """Name the formats that give a folder's objects, or its classes. None holds the frames of videos."""
    media = [] if contents.listing.videos else contents.media.values()
    if role == "objects":
        return {each.objects.format for each in media if each.objects}
    return {
        each.labelled_by.format if each.labelled_by else class_folders.NAME for each in media if each.label
    }


def _check_fields(kept: SampleCollection, origin: Origin) -> None:
    for role, name in origin.fields.items():
        is_needed = name == GROUND_TRUTH or root_dataset(kept).has_field(name)
        if role in LABEL_TYPES and is_needed and not has_role(kept.get_field(name), role):
            raise Unwritable(f"The field {name!r} was hidden, renamed or deleted")
    if GROUND_TRUTH in convert.other_label_fields(kept, origin.fields.values()):
        raise Unwritable(f"The field {GROUND_TRUTH!r} was added")


def _note_additions(kept: SampleCollection, origin: Origin, manifest: Manifest) -> list[str]:
    """Name the label fields and attributes that are no part of the source, such as a model's predictions."""
    dataset = root_dataset(kept)
    added = convert.other_label_fields(kept, origin.fields.values())
    for role, name in present_fields(dataset, origin.fields).items():
        if role in LABEL_TYPES:
            path = f"{name}.{LIST_KEYS[role]}" if role in LIST_KEYS else name
            names = attribute_names(kept, path).difference(NOT_ATTRIBUTES, manifest.attributes)
            added += [f"{path}.{each}" for each in sorted(names) if not owner_of(dataset, f"{path}.{each}")]
    note = (
        f"These were added in FiftyOne, and have no place in the source's files: {first_few(added, 8)}. "
        "format='fiftyone' keeps them."
    )
    return [note] if added else []


def _remedy(kept: SampleCollection, contents: Contents) -> str:
    if fields_of_type(kept, (fo.Detections,)):
        format = min(_formats_of(contents, "objects") & convert.WRITERS.keys(), default="coco")
    elif fields_of_type(kept, (fo.Classification,)):
        format = class_folders.NAME
    else:
        return "format='fiftyone' writes the samples as they are in FiftyOne."
    return f"format={format!r} and format='fiftyone' write the labels as they are in FiftyOne."
