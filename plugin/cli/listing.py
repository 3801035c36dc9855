"""Find the media in a folder, and read what the folder names say about it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..core.images import IMAGE_SUFFIXES
from ..core.splits import is_split

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
ANNOTATION_SUFFIXES = {".json", ".names", ".txt", ".xml", ".yaml", ".yml"}
# What archivers, file servers and Windows leave behind, besides hidden names.
CLUTTER = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "#recycle", "DICOMDIR"}

IMAGE_FOLDER = re.compile(r"data|images?|imgs?|jpegimages", re.IGNORECASE)

MASK_SUFFIXES = {".bmp", ".gif", ".png", ".tif", ".tiff"}
MASK_FOLDER = re.compile(r"masks?|labels?|annotations?|\w+annot|segmentation(class|object)", re.IGNORECASE)
MASK_ENDING = re.compile(r"[-_.](mask|seg|segmentation|label|gt)$", re.IGNORECASE)

NUMBERED = re.compile(r"(.+)[-_. ][a-z]{0,5}\d+", re.IGNORECASE)
SHORTEST_SERIES = 5
SERIES_SHARE = 0.9


@dataclass
class Listing:
    """The files under a folder, in the order of their paths, and what to tell the user about the others."""

    root: Path
    images: list[Path] = field(default_factory=list)
    videos: list[Path] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)
    annotations: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def folders(self, path: Path) -> tuple[str, ...]:
        """Name the folders between the root and a file."""
        return path.parts[len(self.root.parts) : -1]

    def split(self, path: Path) -> str | None:
        """Name the split folder that a file is in, such as "train" or "val2017"."""
        return next(filter(is_split, self.folders(path)), None)

    def series(self, path: Path) -> str | None:
        """Give what a file's name has before its number, where that sorts the images into drives or scans."""
        return self._prefix(path) if self._has_series else None

    def _prefix(self, path: Path) -> str | None:
        """Give that part of a name, unless it only repeats a split or a folder, which may be a class."""
        match = NUMBERED.fullmatch(path.stem)
        known = {name.casefold() for name in self.folders(path)}
        return match[1] if match and not is_split(match[1]) and match[1].casefold() not in known else None

    @cached_property
    def _has_series(self) -> bool:
        sizes = Counter(filter(None, map(self._prefix, self.images)))
        long = [size for size in sizes.values() if size >= SHORTEST_SERIES]
        return len(long) > 1 and sum(long) >= SERIES_SHARE * len(self.images)

    def class_name(self, path: Path) -> str | None:
        """Name the nearest folder that is neither a split nor a mere container of images."""
        for name in reversed(self.folders(path)):
            if not IMAGE_FOLDER.fullmatch(name) and not is_split(name):
                return name
        return None


def list_folder(root: Path, *, include_masks: bool = False) -> Listing:
    """List a folder by its files' names, so that a corrupt image is listed like any other."""
    listing = Listing(root)
    for path in _walk(root, {root}, listing.notes):
        suffix = path.suffix.lower()
        if suffix in VIDEO_SUFFIXES:
            listing.videos.append(path)
        elif suffix in ANNOTATION_SUFFIXES:
            listing.annotations.append(path)
        elif suffix in IMAGE_SUFFIXES or _is_bare_dicom(path):
            listing.images.append(path)

    if not include_masks and (masks := _masks(listing)):
        listing.images = [path for path in listing.images if path not in masks]
        listing.masks = sorted(masks)
        listing.notes.append(
            f"Took {len(masks):,} files for masks of other images, such as {min(masks).relative_to(root)}. "
            "The option to include masks opens them as images."
        )
    return listing


def _walk(folder: Path, ancestors: set[Path], notes: list[str]) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        notes.append(f"Left out {folder}, which cannot be read: {error.strerror}.")
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in CLUTTER:
            continue
        path = folder / entry.name
        if entry.name.encode(errors="replace").decode() != entry.name:
            notes.append(f"Left out {entry.path!a}: the database takes only UTF-8 names. Rename it.")
        elif path.is_dir():
            target = path.resolve()  # Links are followed, unless they lead in a circle.
            if not any(ancestor.is_relative_to(target) for ancestor in ancestors):
                yield from _walk(path, ancestors | {target}, notes)
        elif entry.is_symlink() or entry.is_file():  # A broken link is a missing image.
            yield path


def _is_bare_dicom(path: Path) -> bool:
    """Scanners name their files "IM0001" or "1.2.840.10008.5", with no extension."""
    if path.suffix and not path.suffix[1:].isdigit():
        return False
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def _masks(listing: Listing) -> set[Path]:
    """Find the segmentation masks, which would pass for the oddest images of all.

    A name is not proof, as "mask" may be a class. The image that the mask belongs to must be there too.
    """
    lossless = (path for path in listing.images if path.suffix.lower() in MASK_SUFFIXES)
    suspects = {
        path
        for path in lossless
        if MASK_ENDING.search(path.stem) or any(map(MASK_FOLDER.fullmatch, listing.folders(path)))
    }
    if not suspects:
        return suspects
    others = [path for path in listing.images if path not in suspects]
    unclassed = {path.stem for path in others if listing.class_name(path) is None}
    places = {place for path in others for place in _places(listing, path, IMAGE_FOLDER, path.stem)}

    def has_its_image(mask: Path) -> bool:
        stem = MASK_ENDING.sub("", mask.stem)
        return stem in unclassed or not places.isdisjoint(_places(listing, mask, MASK_FOLDER, stem))

    return set(filter(has_its_image, suspects))


def _places(listing: Listing, path: Path, tree: re.Pattern[str], stem: str) -> list[tuple[str, ...]]:
    """Name the places where a file can meet its partner: its own folder, or above parallel trees."""
    folders = listing.folders(path)
    forks = [(*folders[:depth], "*", stem) for depth, name in enumerate(folders) if tree.fullmatch(name)]
    return [(*folders, stem), *forks]
