"""List the files of a folder."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..core.images import IMAGE_SUFFIXES
from ..core.runtime.progress import Report, silent
from .names import join, suffix_of

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
# What archivers, file servers and Windows leave behind, besides hidden names.
CLUTTER = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "#recycle", "DICOMDIR"}
_FILES_A_REPORT = 5000


class Status(NamedTuple):
    """A file's size, and a number that changes whenever it is written or replaced."""

    size: int
    stamp: int


BROKEN_LINK = Status(0, 0)


@dataclass
class Listing:
    """All that is under a folder and not in a hidden one, in the order of the paths.

    Attributes:
        root: The folder.
        files: Every file. Each is in one of the next four lists too.
        images: By their names, so that a corrupt image is listed like any other. Masks are among them.
        videos: By their names.
        others: Any of which may hold labels.
        clutter: Hidden files and the like, which are copied by an export but never read.
        folders: Every folder below the root.
        unreadable: Why each folder that cannot be listed cannot.
        misnamed: The paths that are not UTF-8. They count as clutter.
    """

    root: Path
    files: dict[str, Status] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)
    videos: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    clutter: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    misnamed: list[str] = field(default_factory=list)

    def full_path(self, path: str) -> str:
        """Give the absolute path of a file, as the samples hold it."""
        return os.path.join(self.root, path.replace("/", os.sep))  # noqa: PTH118 - ten times as fast

    def relative_path(self, full_path: str) -> str | None:
        """Give the path of a file that is listed here, from its absolute path."""
        path = full_path.removeprefix(self.full_path("")).replace(os.sep, "/")
        return path if path in self.files else None

    def state(self) -> str:
        """Give a digest that changes when any file that an import reads does."""
        paths = [*self.images, *self.videos, *self.others]
        stamps = [self.files[path] for path in paths]
        summary = (paths, hash(tuple(stamps)), self.unreadable, self.misnamed)
        return hashlib.sha256(ascii(summary).encode()).hexdigest()


def scan(root: Path, report: Report = silent) -> Listing:
    """List a folder. Links are followed, unless they lead in a circle."""
    listing = Listing(root)
    _scan(listing, "", {root}, report, is_clutter=False)
    return listing


def _scan(listing: Listing, folder: str, above: set[Path], report: Report, *, is_clutter: bool) -> None:
    try:
        entries = sorted(os.scandir(listing.full_path(folder)), key=lambda entry: entry.name)
    except OSError as error:
        listing.unreadable[folder or "."] = str(error.strerror)
        return
    for entry in entries:
        name, path = entry.name, join(folder, entry.name)
        is_ignored = is_clutter or name.startswith(".") or name in CLUTTER
        if not is_ignored and not name.isascii() and name.encode(errors="replace").decode() != name:
            listing.misnamed.append(path)
            is_ignored = True
        try:
            is_folder, is_file, status = entry.is_dir(), entry.is_file(), entry.stat()
            # Archives and `cp -p` set the time of modification to whatever they like, but not that of change.
            found = Status(status.st_size, status.st_mtime_ns + status.st_ctime_ns)
        except OSError:
            is_folder, is_file, found = False, True, BROKEN_LINK
        if is_folder and not name.startswith("."):
            target = Path(entry.path).resolve()
            if not any(ancestor.is_relative_to(target) for ancestor in above):
                listing.folders.append(path)
                _scan(listing, path, above | {target}, report, is_clutter=is_ignored)
        elif is_file:
            listing.files[path] = found
            (listing.clutter if is_ignored else _list_for(listing, entry)).append(path)
            if len(listing.files) % _FILES_A_REPORT == 0:
                report("Listing files", 0.0)


def _list_for(listing: Listing, entry: os.DirEntry[str]) -> list[str]:
    suffix = suffix_of(entry.name)
    if suffix in IMAGE_SUFFIXES or (not suffix and _is_dicom(entry.path)):
        return listing.images
    return listing.videos if suffix in VIDEO_SUFFIXES else listing.others


def _is_dicom(path: str) -> bool:
    """Scanners name their files "IM0001" or "1.2.840.10008.5", with no extension."""
    try:
        with Path(path).open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False
