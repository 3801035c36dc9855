"""Give the dataset that stands for a folder, writing nothing in the folder."""

import difflib
import os
import shlex
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError, ResultWarning
from ..core.runtime.progress import Report
from ..runs.declaration import Progress, declared, reporting
from ..setup.connection import explaining_database_errors
from ..setup.mongod import ensure_mongod
from ..store import origins
from ..store.internals import root_dataset
from ..store.locking import lease
from ..store.origins import Origin
from .account import Account
from .audit import audit
from .contents import Options, read_folder
from .formats import fiftyone_dataset
from .frames import sample_videos
from .manifest import load_manifest
from .matching import is_same_folder
from .migration import migrate_origin
from .scan import Listing, scan
from .sync import Outcome, sync

Known = tuple[fo.Dataset, Origin]


class Imported(NamedTuple):
    """A folder's dataset, with lines on what it holds, and sentences on what to know about it."""

    dataset: fo.Dataset
    summary: list[str]
    notes: list[str]


def load_folder(
    folder: str | Path,
    *,
    labels: str | None = None,
    include_masks: bool | None = None,
    progress: Progress = None,
) -> fo.Dataset:
    """Give the dataset that `eigenlens open` keeps for a folder, in agreement with what is there now.

    Whatever was not read, or could be read in two ways, gives a `ResultWarning`. The dataset remembers both
    options.

    Args:
        folder: Of images or videos, with any labels in folder names, label files or masks.
        labels: Settles an ambiguous layout. "folders" takes all folder names for classes, and "none" takes
            none. A format's name prefers that format, and a column's name takes the classes from it. "auto"
            decides by the evidence.
        include_masks: Import segmentation masks as images, rather than as labels.
        progress: Whether to show a progress bar, or a function to report to.
    """
    if not (path := Path(folder).expanduser()).is_dir():
        raise InputError(f"{str(folder)!r} is not a folder. Give the one that holds the images.")
    ensure_mongod()
    with explaining_database_errors(), reporting(progress) as report:
        imported = import_folder(path, report, labels=labels, include_masks=include_masks)
    for note in imported.notes:
        warnings.warn(note, ResultWarning, stacklevel=2)
    return imported.dataset


@declared
def load_account(dataset: SampleCollection) -> Account:
    """Give the whole account of a folder's latest import: its counts, and every file that has a problem.

    Args:
        dataset: A dataset that came from a folder, or a view of it.
    """
    root = root_dataset(dataset)
    if (manifest := load_manifest(root)) is None:
        raise InputError(f"{root.name!r} has no account of an import. `eigenlens open FOLDER` makes one.")
    return manifest.account


def load_dataset(name: str) -> fo.Dataset:
    """Load a dataset by its name or its folder, unless its import did not finish."""
    names = fo.list_datasets()
    if name not in names and name:
        by_folder = {origin.folder: its_name for its_name, origin in origins.list_origins().items()}
        name = by_folder.get(os.path.realpath(os.path.expanduser(name)), name)  # noqa: PTH111 - never raises
    if name not in names:
        nearest = ", ".join(map(repr, difflib.get_close_matches(name, names, n=5, cutoff=0)))
        hint = f"The nearest names are {nearest}." if names else "The database holds none yet."
        raise InputError(f"There is no dataset named {name!r}. {hint} `eigenlens open FOLDER` makes one.")
    dataset = fo.load_dataset(name)
    check_finished(dataset)
    return dataset


def check_finished(dataset: fo.Dataset) -> None:
    """Refuse a dataset whose import was interrupted."""
    if (origin := origins.own_origin(dataset)) and not origin.finished:
        raise InputError(
            f"The import of {dataset.name!r} has not finished, so it lacks images. "
            f"To finish it, run: eigenlens open {shlex.quote(origin.folder)}"
        )


def import_folder(
    folder: Path, report: Report, *, labels: str | None = None, include_masks: bool | None = None
) -> Imported:
    """Find or make a folder's dataset, and bring it up to date."""
    root = folder.resolve()
    given = {"labels": labels, "include_masks": include_masks}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with lease(f"import of {root!a}"):
        listing = scan(root, report)
        known = _find(listing)
        if fiftyone_dataset.is_export(listing):
            return _import_export(root, known, report)
        if known is None:
            return _import(listing, None, Options(**chosen), report)
        dataset, origin = known
        migrate_origin(dataset, origin)
        options = Options(**origin.options | chosen)
        is_same = origin.folder == str(root) and origin.options == options._asdict()
        if origin.finished and is_same and origin.state == listing.state() and len(dataset):
            return _described(dataset, origin, Outcome())
        return _import(listing, known, options, report)


def _find(listing: Listing) -> Known | None:
    """Find a folder's dataset by its path, or else among those whose own folder is gone."""
    imported = origins.list_origins()
    for name, origin in imported.items():
        if origin.folder == str(listing.root):
            return fo.load_dataset(name, reload=True), origin
    for name, origin in imported.items():
        is_there = os.path.isdir(origin.folder)  # noqa: PTH112 - never raises, whatever the permissions
        if not is_there or Path(origin.folder).resolve() == listing.root:
            dataset = fo.load_dataset(name, reload=True)
            if (manifest := load_manifest(dataset)) and is_same_folder(listing, manifest.entries):
                return dataset, origin
    return None


def _import(listing: Listing, known: Known | None, options: Options, report: Report) -> Imported:
    contents = read_folder(listing, options, report)
    frames = sample_videos(listing, report)
    audit(contents, {video: len(its_frames) for video, its_frames in frames.items()})
    if not contents.account.images:
        problem = f"{listing.root} holds no images or readable videos. Give the folder that has them."
        raise InputError("\n".join([problem, *contents.account.notes()]))
    dataset, origin = known or _create(listing.root, options)
    former_folder = origin.folder
    origin.folder, origin.options = str(listing.root), options._asdict()
    imported = _described(dataset, origin, sync(dataset, origin, contents, frames, report))
    if former_folder != origin.folder:
        imported.notes.insert(
            0, f"Took this for the folder that was at {former_folder}, and kept its dataset."
        )
    return imported


def _import_export(root: Path, known: Known | None, report: Report) -> Imported:
    """Import a FiftyOne export. It is a snapshot of a database, so it is read once and not followed."""
    dataset, origin = known or _create(root, Options())
    if origin.finished and len(dataset):
        return _described(dataset, origin, Outcome())
    origin.options, origin.finished = {"labels": fiftyone_dataset.NAME}, False
    fiftyone_dataset.read(root, dataset, origin, report)
    origin.finished = True
    origins.save_origin(dataset, origin)
    return _described(dataset, origin, Outcome(new=len(dataset)))


def _create(root: Path, options: Options) -> Known:
    dataset = origins.create_dataset(root.name)
    origin = Origin(str(root), origins.dataset_id(dataset), options=options._asdict())
    origins.save_origin(dataset, origin)
    return dataset, origin


def _described(dataset: fo.Dataset, origin: Origin, outcome: Outcome) -> Imported:
    changes = "".join(
        f", {count:,} {change}" for change, count in outcome._asdict().items() if count and change != "new"
    )
    headline = f"Dataset {dataset.name!r}: {len(dataset):,} images, {outcome.new:,} of them new{changes}."
    return Imported(dataset, [headline, *origin.counts], list(origin.notes))
