"""Export a dataset without what is tagged for removal."""

from pathlib import Path
from typing import Annotated, Literal

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..analyses.previews import restore_previews
from ..core.errors import InputError
from ..core.runtime.progress import Report
from ..core.words import counted
from ..folders import convert
from ..folders.formats import fiftyone_dataset
from ..folders.load import check_finished
from ..folders.manifest import has_manifest
from ..folders.output import Output, check_outside, check_target, relative_names, staged
from ..folders.plan import plan_copy
from ..folders.removed import write_removed_list
from ..runs.declaration import Choices, Progress, Prominent, checked_by, declared, reporting
from ..store import origins, removals
from ..store.documents import read_documents
from ..store.internals import is_generated, root_dataset
from ..store.items import fields_of_type
from ..store.origins import Origin
from ..store.views import every_slice
from .decisions import without_removed

Format = Literal["source", "fiftyone", "images", "class-folders", "coco", "yolo", "voc"]


class Exported(str):
    """A sentence on what was written, with `notes` on what to know about it."""

    notes: list[str]


def _check(
    samples: SampleCollection, folder: Path, format: str | None, label_field: str | None
) -> tuple[str, str | None]:
    """Also give the format and the label field to write."""
    target, origin = folder.expanduser().resolve(), origins.origin_of(samples)
    check_target(target)
    check_finished(root_dataset(samples))
    if origin:
        check_outside(target, Path(origin.folder))
    has_source = _has_source(samples, origin)
    format = format or ("source" if has_source else "fiftyone")
    if format == "source" and not has_source:
        if origin is None or origin.options.get("labels") != fiftyone_dataset.NAME:
            raise InputError(
                "The format 'source' needs whole samples that came from a folder. Choose another format."
            )
        format = "fiftyone"
    field = convert.choose_field(samples, format, label_field)
    if not len(every_slice(without_removed(samples)).limit(1)):
        raise InputError("No samples are left to export. Loosen the view's filters, or undo a removal.")
    return format, field


@declared
@checked_by(_check)
def export_cleaned(
    samples: SampleCollection,
    folder: Annotated[Path, Prominent()],
    *,
    format: Annotated[Format | None, Prominent()] = None,
    label_field: Annotated[str | None, Choices(lambda samples: fields_of_type(samples, (fo.Label,)))] = None,
    link: bool = False,
    progress: Progress = None,
) -> str:
    """Copy the samples to a new folder without what is tagged "remove", and list what was left out and why.

    Args:
        samples: A dataset or view.
        folder: Where to write. It must be new or empty, so that nothing is overwritten.
        format: Source, the default for a dataset that came from a folder, gives that folder's own files.
            FiftyOne, the default for any other, keeps every field. The rest hold at most one label field.
        label_field: The labels to export, where the format takes one field and several would do.
        link: Link the images instead of copying them, which takes no space.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        A sentence on what was written.
    """
    written_format, field = _check(samples, folder, format, label_field)
    target, origin, kept = folder.expanduser().resolve(), origins.origin_of(samples), without_removed(samples)
    with reporting(progress) as report:
        report("Exporting", 0.0)
        copy, notes = None, list[str]()
        if origin and _has_source(samples, origin) and written_format not in ("fiftyone", "images"):
            copy, notes = plan_copy(kept, origin, written_format, field, target, report)
        with staged(target, link=link) as output:
            if copy:
                copy.write(output)
            else:
                notes += _write(kept, written_format, field, output, report)
            output.finish(report)
            removed = list(removals.list_removed(samples))
            list_name = write_removed_list(output.folder, removed, _listed_paths(samples, origin))
    exported = Exported(
        f"Exported {counted(_count(kept, written_format), 'sample')} to {target}. "
        f"{list_name} lists the {len(removed):,} left out."
    )
    exported.notes = [*notes, *output.notes]
    return exported


def _has_source(samples: SampleCollection, origin: Origin | None) -> bool:
    if origin is None or is_generated(samples) or origin.options.get("labels") == fiftyone_dataset.NAME:
        return False
    return has_manifest(root_dataset(samples)) or origins.own_origin(root_dataset(samples)) is not None


def _count(kept: SampleCollection, format: str) -> int:
    """Count what a format writes. One with labels takes a grouped dataset's active slice only."""
    if format == "images":
        return len(set(every_slice(kept).values("filepath")))
    return len(kept if format in convert.WRITERS else every_slice(kept))


def _write(
    kept: SampleCollection, format: str, field: str | None, output: Output, report: Report
) -> list[str]:
    if format == "fiftyone":
        restore_previews(kept, report)
        fiftyone_dataset.write(kept, output, report)
        return []
    if field is None:
        convert.write_images(kept, output)
        return []
    return convert.write_labelled(kept, format, field, output, report)


def _listed_paths(samples: SampleCollection, origin: Origin | None) -> dict[str, str]:
    """Name each sample's file without its absolute path. A frame goes by its video and its second."""
    root, fields = (origin.folder, origin.fields) if origin else (None, {})
    video, seconds = (fields.get(role, "_none") for role in ("video_path", "video_seconds"))
    documents = list(read_documents(every_slice(root_dataset(samples)), ["filepath", video, seconds]))
    names = relative_names((each.get(video) or each["filepath"] for each in documents), root)
    return {
        each["filepath"]: f"{names[each[video]]}#t={each.get(seconds)}"
        if each.get(video)
        else names[each["filepath"]]
        for each in documents
    }
