"""Turn a user's folder into a dataset, writing nothing in the folder."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import fiftyone as fo

from ..analyses.declaration import Progress, reporting
from ..core.errors import InputError, ResultWarning
from ..core.progress import Report
from ..core.threads import map_in_threads
from ..setup.mongod import ensure_mongod
from .annotations import Readers, find_annotations, find_masks, listed_splits
from .datasets import sync_dataset
from .frames import Frame, sample_frames
from .listing import Listing, list_folder


def load_folder(folder: str | Path, *, include_masks: bool = False, progress: Progress = None) -> fo.Dataset:
    """Give the dataset that `eigenlens open` keeps for a folder, with any files that are new.

    Args:
        folder: Of images or videos: flat, in class folders, or with COCO, YOLO or VOC annotations.
        include_masks: Import segmentation masks as images, rather than as labels.
        progress: Whether to show a progress bar, or a function to report to.
    """
    if not (path := Path(folder).expanduser()).is_dir():
        raise InputError(f"{str(folder)!r} is not a folder. Give the one that holds the images.")
    ensure_mongod()
    with reporting(progress) as report:
        dataset, (_, *notes) = import_folder(path, report, include_masks=include_masks)
    for note in notes:
        warnings.warn(note, ResultWarning, stacklevel=2)
    return dataset


def import_folder(
    folder: Path, report: Report, *, include_masks: bool = False
) -> tuple[fo.Dataset, list[str]]:
    """Bring the folder's dataset up to date with its images and videos.

    Returns:
        The dataset, and messages for the user.
    """
    listing = list_folder(folder.resolve(), include_masks=include_masks)
    frames = _sample_videos(listing, report)
    if not listing.images and not frames:
        problem = f"{listing.root} holds no images or readable videos. Give the folder that has them."
        raise InputError("\n".join([problem, *listing.notes]))

    describer = _Describer(listing, frames)
    dataset, added = sync_dataset(listing.root, [*listing.images, *frames], describer.describe, report)
    if failures := describer.failures:
        listing.notes.append(
            f"{len(failures):,} images have no labels because their annotations cannot be read, "
            f"such as {failures[0]}."
        )
    return dataset, [
        f"Dataset {dataset.name!r}: {len(dataset):,} images, {added:,} of them new.",
        *listing.notes,
    ]


def _sample_videos(listing: Listing, report: Report) -> dict[Path, Frame]:
    frames: dict[Path, Frame] = {}
    if listing.videos:
        report("Sampling videos", 0)
    for index, sampled in enumerate(map_in_threads(sample_frames, listing.videos)):
        report("Sampling videos", (index + 1) / len(listing.videos))
        frames.update({frame.path: frame for frame in sampled})
        if not sampled:
            listing.notes.append(f"Left out {listing.videos[index]}, which cannot be read as a video.")
    return frames


class _Describer:
    """Gives each file its fields. Annotations are parsed only once a new file needs them."""

    def __init__(self, listing: Listing, frames: dict[Path, Frame]) -> None:
        self.listing = listing
        self.frames = frames
        self.failures: list[str] = []

    @cached_property
    def readers(self) -> Readers:
        return find_annotations(self.listing)

    @cached_property
    def masks(self) -> dict[Path, Path]:
        return find_masks(self.listing)

    @cached_property
    def splits(self) -> dict[Path, str]:
        return listed_splits(self.listing)

    def describe(self, path: Path) -> dict[str, Any]:
        frame = self.frames.get(path)
        source = frame.video if frame else path
        split = self.listing.split(source) or self.splits.get(source)
        return {
            "tags": [split] if split else [],
            "ground_truth": self._objects(source) if self.readers else self._class(source),
            "segmentation": fo.Segmentation(mask_path=str(self.masks[path])) if path in self.masks else None,
            "series": self.listing.series(path),
            "folder": "/".join(self.listing.folders(source)) or None,
            "video_path": frame and str(frame.video),
            "video_seconds": frame and frame.seconds,
        }

    def _class(self, path: Path) -> fo.Classification | None:
        name = self.listing.class_name(path)
        return fo.Classification(label=name) if name else None

    def _objects(self, path: Path) -> fo.Detections | None:
        if path not in self.readers:
            return None
        try:
            objects = self.readers[path]()
            objects.validate()
        except Exception as error:  # The parsers raise whatever a malformed file leads to.
            self.failures.append(f"{path} ({error!r})")
            return None
        return objects
