"""Exporting a dataset without what is tagged for removal."""

import csv
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import fiftyone as fo
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import SetAttributes

from ..core.errors import InputError
from ..core.splits import is_split
from ..store import removals
from ..store.items import check_label_field, fields_of_type
from ..store.views import every_slice
from .cleaning import without_removed
from .declaration import Choices, Progress, Prominent, declared, reporting

LIST_NAME = "removed.csv"
FORMATS: dict[str, tuple[type, tuple[type, ...]]] = {
    "fiftyone": (fo.types.FiftyOneDataset, ()),
    "images": (fo.types.MediaDirectory, ()),
    "class-folders": (fo.types.ImageClassificationDirectoryTree, (fo.Classification,)),
    "coco": (fo.types.COCODetectionDataset, (fo.Detections, fo.Polylines, fo.Keypoints)),
    "yolo": (fo.types.YOLOv5Dataset, (fo.Detections, fo.Polylines)),
    "voc": (fo.types.VOCDetectionDataset, (fo.Detections,)),
}
"""FiftyOne's type for each format, and the labels that it can hold. The first two need no label field."""


@declared
def export_cleaned(
    samples: SampleCollection,
    folder: Annotated[Path, Prominent()],
    *,
    format: Annotated[
        Literal["fiftyone", "images", "class-folders", "coco", "yolo", "voc"], Prominent()
    ] = "fiftyone",
    label_field: Annotated[str | None, Choices(lambda samples: fields_of_type(samples, (fo.Label,)))] = None,
    progress: Progress = None,
) -> str:
    """Copy the samples to a new folder without what is tagged "remove", and list what was left out and why.

    Args:
        samples: A dataset or view.
        folder: Where to write. It must be new or empty, so that nothing is overwritten.
        format: FiftyOne keeps every field. The others hold the images and at most one label field.
        label_field: The labels to export, where the format takes one field and several would do.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        A sentence on what was written.
    """
    folder = folder.expanduser().resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"'{folder}' already exists and is not empty. Choose a new folder.")
    dataset_type, label_types = FORMATS[format]
    labels = _choose_labels(samples, label_field, label_types, format) if label_types else None
    kept = without_removed(samples)
    paths = _existing_files(kept)
    settings: dict[str, Any] = {"dataset_type": dataset_type, "label_field": labels}
    if format in ("fiftyone", "images"):
        # FiftyOne would write a file that is outside this folder to where it is, and not into the export.
        copied = [*paths, *_attached_files(kept)] if format == "fiftyone" else paths
        settings["rel_dir"] = os.path.commonpath([Path(path).parent for path in copied])
    if labels:
        classes = kept.distinct(kept._get_label_field_path(labels, "label")[1])
        if format == "class-folders":
            _check_folder_names(classes)
        elif format != "voc":
            settings["classes"] = classes  # Numbered alike in every split.

    # FiftyOne draws bars of its own even when it is given a function to report to.
    with reporting(progress) as report, SetAttributes(fo.config, show_progress_bars=False):
        report("Exporting", 0.0)
        existed = folder.exists()
        try:
            for split, part in (_splits(kept) if labels else {"": kept}).items():
                place = {"export_dir": str(folder / split)}
                if format == "yolo" and split:
                    place = {"export_dir": str(folder), "split": split}
                part.export(
                    **place, **settings, progress=lambda bar: report("Exporting", bar.progress or 0.0)
                )
            n_removed = _write_list(folder / LIST_NAME, removals.list_removed(samples))
        except BaseException:
            # It was empty, and half an export must not pass for a whole one.
            shutil.rmtree(folder, ignore_errors=True)
            if existed:
                folder.mkdir(exist_ok=True)
            raise
    return f"Exported {len(paths):,} samples to {folder}. {LIST_NAME} lists the {n_removed:,} left out."


def _choose_labels(
    samples: SampleCollection, field: str | None, label_types: tuple[type, ...], format: str
) -> str:
    suitable = fields_of_type(samples, label_types)
    if field is None and len(suitable) != 1 and "ground_truth" not in suitable:
        remedy = (
            f"Set label_field to one of: {', '.join(suitable)}." if suitable else "Choose another format."
        )
        raise InputError(f"The format '{format}' needs one {label_types[0].__name__} field. {remedy}")
    field = field or ("ground_truth" if "ground_truth" in suitable else suitable[0])
    check_label_field(samples, field, label_types)
    return field


def _existing_files(samples: SampleCollection) -> list[str]:
    paths = every_slice(samples).values("filepath")
    if not paths:
        raise InputError("No samples are left to export. Loosen the view's filters, or undo a removal.")
    return _present(paths)


def _attached_files(samples: SampleCollection) -> list[str]:
    """List the masks, heatmaps and previews that the samples keep on disk."""
    rows = every_slice(samples)
    fields = [
        f"{field}.{key}" if key else field
        for field, key in rows._get_media_fields(blacklist="filepath").items()
    ]
    return _present([path for field in fields for path in rows.values(field, unwind=True) if path])


def _present(paths: list[str]) -> list[str]:
    if missing := [path for path in paths if not Path(path).exists()]:
        raise InputError(
            f"{len(missing):,} files are missing, such as {missing[0]}. Restore them, or tag them 'remove'."
        )
    return paths


def _check_folder_names(classes: list[str]) -> None:
    for name in classes:
        if name in ("", ".", "..") or Path(name).name != name:
            raise InputError(f"The class '{name}' cannot name a folder. Rename it, or choose another format.")


def _splits(samples: SampleCollection) -> dict[str, SampleCollection]:
    """Divide samples by their split tags, if each has exactly one."""
    counts = samples.count_sample_tags()
    parts = {split: samples.match_tags(split) for split in sorted(filter(is_split, filter(None, counts)))}
    tagged = samples.match_tags(list(parts)).count()
    return parts if tagged == sum(counts[split] for split in parts) == samples.count() else {"": samples}


def _write_list(path: Path, removed: Iterable[removals.Removed]) -> int:
    # The byte order mark lets spreadsheets recognise UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        rows = [[_as_text(cell) for cell in row] for row in removed]
        csv.writer(file).writerows([removals.Removed._fields, *rows])
    return len(rows)


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
