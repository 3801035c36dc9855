"""What the names of files and folders say.

A path in this package is text with forward slashes, from the root of the dataset's folder. `pathlib`
would take most of the time of an import.
"""

import re
import unicodedata
from functools import lru_cache

from ..core.images import IMAGE_SUFFIXES
from ..core.splits import SPLIT_KINDS, split_kind

IMAGE_WORDS = frozenset({"image", "images", "img", "imgs", "data", "jpegimages", "leftimg8bit"})
"""A folder that is named with these alone holds images, and says nothing about them."""

CONTAINER_WORDS = IMAGE_WORDS | {
    *("all", "archive", "dataset", "datasets", "dir", "download", "downloads", "export", "files", "folder"),
    *("set", "dcm", "dicom", "jpeg", "jpg", "png", "rgb", "tif", "tiff", "frames", "input", "inputs"),
    *(
        "aug",
        "augmented",
        "original",
        "originals",
        "photo",
        "photos",
        "pics",
        "pictures",
        "raw",
        "resized",
        "samples",
        "videos",
    ),
}
"""These say as little, unless classes stand beside them: "photo" may be one class and "sketch" another."""

MASK_WORDS = frozenset(
    {
        *("mask", "masks", "seg", "segs", "segmentation", "segmentations", "panoptic", "trimap", "trimaps"),
        *("label", "labels", "annotation", "annotations", "annot", "anno", "ann", "anns"),
        *("gt", "gts", "groundtruth", "truth", "manual"),
    }
)
LABEL_WORDS = MASK_WORDS | {
    *("xml", "xmls", "txt", "json", "jsons", "yolo", "voc", "coco", "box", "boxes", "bbox", "bboxes"),
    *("class", "object", "instance", "semantic", "ground", "fine", "coarse", "binary", "pixel", "maps"),
}
"""A folder that is named with these holds labels for the images of a folder beside it."""

_VOCABULARY = sorted({*CONTAINER_WORDS, *LABEL_WORDS, *SPLIT_KINDS}, key=len, reverse=True)
_KNOWN_WORD = re.compile("|".join(_VOCABULARY))
_WORD = re.compile(r"leftImg8bit|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_CACHED_NAMES = 1 << 16


def folder_of(path: str) -> str:
    """Give the folder that holds a path. The root is the empty text."""
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    """Give the last part of a path."""
    return path.rpartition("/")[2]


def join(*parts: str) -> str:
    """Join the parts of a path, of which some may be empty."""
    return "/".join(filter(None, parts))


def ancestors(folder: str) -> list[str]:
    """List a folder and those above it, up to the root."""
    return [folder, *ancestors(folder_of(folder))] if folder else [""]


def suffix_of(path: str) -> str:
    """Give a file's extension in lower case, with its dot. The end of "1.2.840.5" is not one."""
    stem, _, suffix = name_of(path).rpartition(".")
    return f".{suffix.lower()}" if stem and not suffix.isdigit() else ""


def stem_of(path: str) -> str:
    """Give a file's name without its extension."""
    name = name_of(path)
    return name[: len(name) - len(suffix_of(name))]


def without_image_suffix(name: str) -> str:
    """Give the stem of a name that may come with or without its extension, and may have other dots."""
    return stem_of(name) if suffix_of(name) in IMAGE_SUFFIXES else name


def folded(name: str) -> str:
    """Spell a name so that it compares as on Windows and macOS, where most label files are written."""
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(_CACHED_NAMES)
def words(name: str) -> tuple[str, ...]:
    """Divide "train_images", "TrainImages" and "trainimages" alike, into words in lower case."""
    found: list[str] = []
    for word in map(str.casefold, _WORD.findall(name)):
        parts = _KNOWN_WORD.findall(word)
        found += parts if "".join(parts) == word else [word]
    return tuple(found)


@lru_cache(_CACHED_NAMES)
def split_in(name: str) -> str | None:
    """Give the split in a name such as "val2017", "seg_train" or "Test Set", as it is spelled there."""
    if split_kind(name):
        return name
    splits = [word for word in words(name) if word in SPLIT_KINDS]
    match = len(splits) == 1 and re.search(rf"{splits[0]}\d*", name, re.IGNORECASE)
    return match[0] if match else None


@lru_cache(_CACHED_NAMES)
def split_kinds_in(path: str) -> frozenset[str]:
    """Give the kinds of split that the parts of a path are named after."""
    splits = (split_in(name) for name in path.split("/"))
    return frozenset(kind for split in splits if split and (kind := split_kind(split)))


@lru_cache(_CACHED_NAMES)
def place_of(folder: str) -> tuple[str, ...]:
    """Reduce a folder to what it has in common with its parallel folders.

    "train/images/cat", "masks/train/cat" and "train_labels/cat" all give ("train", "cat").
    """
    return tuple(
        SPLIT_KINDS.get(word, word)
        for name in folder.split("/")
        for word in words(name)
        if word not in CONTAINER_WORDS and word not in LABEL_WORDS
    )


def has_word(folder: str, vocabulary: frozenset[str]) -> bool:
    """Tell whether any part of a path is named with one of some words."""
    return any(not vocabulary.isdisjoint(words(name)) for name in folder.split("/"))
