"""Tell segmentation masks from images. Left among the images, masks would pass for the oddest of all.

A name is no proof, as "mask" may be a class. So its image must be there too, and a few files are opened.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.density.masks import read_mask
from ..core.density.rectangles import MalformedLabel
from .finder import ImageFinder
from .names import IMAGE_WORDS, MASK_WORDS, folded, folder_of, has_word, place_of, stem_of, suffix_of
from .scan import Listing

LOSSLESS = {".bmp", ".gif", ".pbm", ".pgm", ".png", ".tif", ".tiff"}
LOSSY = {".jpeg", ".jpg", ".webp"}
FILES_OPENED = 5
PROBED_SIDE = 128
MOST_COLOURS = 8
JPEG_NOISE = 4

_MARKS = (
    r"masks?|seg|segm|segmentation|labels?|gt(?:fine|coarse)?|ground_?truth|annotation|anno|manual|trimap"
)
MASK_MARK = re.compile(
    rf"[-_. ](?:(?:binary|pixel|road|train)[-_])?(?:{_MARKS}|lab|l|m|1stho|2ndho)"
    r"(?:[-_]?(?:\d+|\w*ids|color))?$"
    rf"|(?<=\d)(?:{_MARKS})$|^(?:{_MARKS})(?:[-_. ]|(?=\d))",
    re.IGNORECASE,
)
IMAGE_MARK = re.compile(
    r"[-_. ](?:image|img|leftimg8bit|rgb|sat|raw|training|test)$|^(?:image|img)(?:[-_. ]|(?=\d))",
    re.IGNORECASE,
)
PLAIN_MARK = re.compile(r"[-_.](?:mask|seg|segmentation|label)$", re.IGNORECASE)
PLAIN_FOLDER = re.compile(r"masks?|labels?|annotations?|\w+annot|segmentation(?:class|object)", re.IGNORECASE)
# Of an image's several masks, these are not the one that gives classes by number.
SECOND_CHOICE = re.compile(r"object|instance|color", re.IGNORECASE)


class Masks(NamedTuple):
    """The masks of a folder.

    Attributes:
        of_image: Each image's masks, with the one to show first.
        orphans: The masks whose image is not there.
    """

    of_image: dict[str, list[str]]
    orphans: list[str]

    def paths(self) -> set[str]:
        return {*self.orphans, *(mask for masks in self.of_image.values() for mask in masks)}


def find_masks(listing: Listing) -> Masks:
    """Find which of a folder's image files are masks, and of which images."""
    groups = _groups_named_like_masks(listing)
    seen = {group: paths for group, paths in groups.items() if _are_masks(listing, paths)}
    found = _pair(listing.images, list(seen.values()), anywhere=True)
    # Soft mattes and masks of many colours look like photos, so there the name has to be beyond doubt.
    in_use = {image for images in found.values() for image in images}
    named = [
        paths
        for group, paths in groups.items()
        if group.is_plain and group not in seen and in_use.isdisjoint(paths)
    ]
    found |= _pair([path for path in listing.images if path not in found], named, anywhere=False)
    found |= _masks_of_the_same_name(listing, [path for path in listing.images if path not in found])

    of_image = defaultdict(list)
    for mask in sorted(found, key=lambda path: (bool(SECOND_CHOICE.search(path)), path)):
        for image in found[mask]:
            of_image[image].append(mask)
    return Masks(dict(of_image), [mask for mask, images in found.items() if not images])


def looks_like_a_mask(path: str) -> bool:
    """Tell whether a few colours fill a picture, or flat areas of numbered classes do."""
    try:
        mask = read_mask(path)
    except MalformedLabel:
        return False
    is_lossy = suffix_of(path) in LOSSY
    step = 1 + max(mask.shape[:2]) // PROBED_SIDE
    if mask.ndim == 2 and not is_lossy and (mask[::step, 1:] == mask[::step, :-1]).mean() > 0.85:
        return True
    rest = np.atleast_3d(mask)[::step, ::step].astype(np.int64)
    rest = rest.reshape(-1, rest.shape[2])
    allowed = len(rest) // 10
    for _ in range(MOST_COLOURS):
        _, first, counts = np.unique(
            rest @ 256 ** np.arange(rest.shape[1]), return_index=True, return_counts=True
        )
        rest = rest[abs(rest - rest[first[counts.argmax()]]).max(axis=1) > JPEG_NOISE * is_lossy]
        if len(rest) <= allowed:
            return True
    return False


class _Group(NamedTuple):
    """Files that are named in one way, so that they are all masks or none."""

    folder_name: str
    mark: str
    suffix: str

    @property
    def is_plain(self) -> bool:
        is_named = PLAIN_MARK.search(self.mark) or PLAIN_FOLDER.fullmatch(self.folder_name)
        return bool(is_named) and self.suffix in LOSSLESS


def _groups_named_like_masks(listing: Listing) -> dict[_Group, list[str]]:
    folder_names = {folder: _mask_folder_name(folder) for folder in ["", *listing.folders]}
    groups = defaultdict(list)
    for path in listing.images:
        mark, folder_name = MASK_MARK.search(stem_of(path)), folder_names[folder_of(path)]
        if (mark or folder_name) and suffix_of(path) in LOSSLESS | LOSSY:
            spelling = re.sub(r"[-_]?\d+$", "", mark[0]) if mark else ""
            groups[_Group(folder_name, spelling, suffix_of(path))].append(path)
    return groups


def _mask_folder_name(folder: str) -> str:
    """Name the nearest folder that is called after masks, unless one called after images is nearer."""
    for name in reversed(folder.split("/")):
        if has_word(name, MASK_WORDS):
            return name
        if has_word(name, IMAGE_WORDS):
            break
    return ""


def _pair(files: list[str], groups: list[list[str]], *, anywhere: bool) -> dict[str, list[str]]:
    """Give the images of each mask. A group of which nothing has an image is taken for images itself."""
    if not groups:
        return {}
    suspects = {path for paths in groups for path in paths}
    partners = _Partners([path for path in files if path not in suspects])
    found: dict[str, list[str]] = {}
    for paths in groups:
        images = {path: partners.find(path, anywhere=False) for path in paths}
        if anywhere and not any(images.values()):
            images = {path: partners.find(path, anywhere=True) for path in paths}
        # Among masks, one that has lost its image is still no photo.
        are_all_masks = 2 * sum(map(bool, images.values())) >= len(paths)
        found |= {path: its_images for path, its_images in images.items() if its_images or are_all_masks}
    return found


def _are_masks(listing: Listing, paths: list[str]) -> bool:
    opened = paths[:: 1 + (len(paths) - 1) // FILES_OPENED]
    return 2 * sum(looks_like_a_mask(listing.full_path(path)) for path in opened) > len(opened)


class _Partners:
    """Finds a mask's image, by ever less of the two names."""

    def __init__(self, images: list[str]) -> None:
        self.by_stem = ImageFinder(images)
        self.by_core = ImageFinder(images, stem=lambda path: IMAGE_MARK.sub("", stem_of(path)))
        self.at_place: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for image in images:
            self.at_place[place_of(folder_of(image))].append(image)

    def find(self, mask: str, *, anywhere: bool) -> list[str]:
        for stem in _stems(mask):
            for finder in (self.by_stem, self.by_core):
                if images := finder.partners(mask, stem) if anywhere else finder.beside(mask, stem):
                    return images
        # One image may have a folder to itself, with a mask for each object.
        place = place_of(folder_of(mask))
        neighbours = self.at_place.get(place, [])
        is_alone = anywhere and place and len(neighbours) == 1 and folder_of(neighbours[0]) != folder_of(mask)
        return neighbours if is_alone else []


def _stems(mask: str) -> Iterator[str]:
    """Give the names that a mask's image may have."""
    stem = stem_of(mask)
    yield stem
    if (unmarked := MASK_MARK.sub("", stem)) != stem:
        yield unmarked
    elif ending := re.search(r"[-_][^\W\d_]+$", stem):
        yield stem[: ending.start()]


def _masks_of_the_same_name(listing: Listing, images: list[str]) -> dict[str, list[str]]:
    """Find masks that differ from their images only in the extension, as "a.png" from "a.jpg"."""
    namesakes = defaultdict(list)
    for image in images:
        namesakes[folded(image.rpartition(".")[0] or image)].append(image)
    groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for paths in namesakes.values():
        for path in paths if len(paths) > 1 else []:
            if suffix_of(path) in LOSSLESS:
                groups[folder_of(path), suffix_of(path)][path] = [other for other in paths if other != path]
    found: dict[str, list[str]] = {}
    for group in groups.values():
        # Two formats of one drawing or scanned page both look like masks.
        if _are_masks(listing, list(group)) and not _are_masks(
            listing, [others[0] for others in group.values()]
        ):
            found |= group
    return found
