"""Match COCO, YOLO and VOC annotations, and masks, to the images of a folder.

FiftyOne's importers parse them, one image at a time. Its whole-folder imports expect one layout, stop at the
first bad file and cannot add to a dataset, so the matching is done here.
"""

import operator
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

import fiftyone as fo
import yaml
from fiftyone.utils.coco import load_coco_detection_annotations
from fiftyone.utils.voc import load_voc_detection_annotations
from fiftyone.utils.yolo import load_yolo_annotations

from ..core.splits import is_split
from .listing import MASK_ENDING, Listing

Readers = dict[Path, Callable[[], fo.Detections]]
"""For each annotated image, the call that reads its objects."""

# A folder with more JSON files than this holds one for each image, which is not COCO.
MAX_COCO_FILES_A_FOLDER = 50


def find_annotations(listing: Listing) -> Readers:
    """Find the folder's boxes in whichever format it has them. Problems go to the listing's notes."""
    return _coco(listing) or _voc(listing) or _yolo(listing)


def find_masks(listing: Listing) -> dict[Path, Path]:
    """Give each image's semantic mask. Of several, such as VOC's two, it gets the first by path."""
    images = _ImageFinder(listing, listing.images if listing.masks else [])
    found = (
        (images.find(MASK_ENDING.sub("", mask.stem), named_in=mask), mask) for mask in reversed(listing.masks)
    )
    return {image: mask for image, mask in found if image}


def listed_splits(listing: Listing) -> dict[Path, str]:
    """Read split lists such as Darknet's train.txt and VOC's ImageSets/Main/val.txt."""
    lists = [path for path in _with_suffix(listing, ".txt") if is_split(path.stem)]
    images = _ImageFinder(listing, listing.images if lists else [])
    splits: dict[Path, str] = {}
    for path in lists:
        for line in _lines(path):
            if image := images.find(line, named_in=path):
                splits.setdefault(image, path.stem)
    return splits


class _ImageFinder:
    """Finds the image that an annotation file names, when several may share that name."""

    def __init__(self, listing: Listing, images: Iterable[Path]) -> None:
        self.listing = listing
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        for image in images:
            for name in {image.name, image.stem}:
                self.by_name[name].append(image)
                self.by_name[f"{image.parent.name}/{name}"].append(image)

    def find(self, name: str, named_in: Path) -> Path | None:
        """Return the one best match, and None rather than a guess."""
        named = PureWindowsPath(name)  # Reads both kinds of separator.
        places = {*self.listing.folders(named_in), *re.split(r"[-_.]", named_in.stem)}
        splits = {_split_kind(place) for place in places if is_split(place)}

        def closeness(image: Path) -> tuple[int, ...]:
            return (
                _shared_start(image.parent.parts[::-1], named.parent.parts[::-1]),
                _shared_start(image.parts, named_in.parts),
                len(places.intersection(self.listing.folders(image))),
            )

        def is_in_another_split(image: Path) -> bool:
            split = self.listing.split(image)
            return bool(splits and split and split not in named.parts and _split_kind(split) not in splits)

        # The folder's name comes first, as thousands of clips may each have a "0001.jpg".
        folder = named.parent.name or named_in.parent.name
        namesakes = self.by_name.get(f"{folder}/{named.name}") or self.by_name.get(named.name, [])
        candidates = [image for image in namesakes if not is_in_another_split(image)]
        if len(candidates) > 1:
            *_, second, best = sorted(candidates, key=closeness)
            return best if closeness(best) > closeness(second) else None
        return candidates[0] if candidates else None


def _shared_start(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def _split_kind(name: str) -> str:
    return name[:3].lower()  # "val", "valid" and "Validation2017" are one.


def _coco(listing: Listing) -> Readers:
    files = _with_suffix(listing, ".json")
    crowd = Counter(path.parent for path in files)
    files = [
        path
        for path in files
        if crowd[path.parent] <= MAX_COCO_FILES_A_FOLDER
        and _mentions(path, '"images"', '"categories"', '"bbox"')
    ]
    images = _ImageFinder(listing, listing.images if files else [])
    readers: Readers = {}
    # COCO's keypoint and stuff files cover the same images as its instance files, with fewer objects.
    for path in sorted(files, key=lambda path: not path.name.startswith("instances")):
        try:
            _, classes, _, entries, objects = load_coco_detection_annotations(str(path))
            found = {key: images.find(entry["file_name"], named_in=path) for key, entry in entries.items()}
        except Exception as error:  # The parser raises whatever a malformed file leads to.
            listing.notes.append(f"Left out the annotations in {path}, which is not valid COCO: {error!r}.")
            continue
        for key, image in found.items():
            if image:
                readers.setdefault(image, partial(_read_coco, entries[key], objects.get(key, []), classes))
        if missing := [entries[key]["file_name"] for key, image in found.items() if image is None]:
            listing.notes.append(
                f"{len(missing):,} images that {path} names match no one file here, such as {missing[0]}."
            )
    return readers


def _read_coco(entry: dict[str, Any], objects: list[Any], classes: dict[int, str]) -> fo.Detections:
    size = (entry["width"], entry["height"])
    detections = [item.to_detection(size, classes_map=classes, load_segmentation=True) for item in objects]
    return fo.Detections(detections=[detection for detection in detections if detection is not None])


def _voc(listing: Listing) -> Readers:
    files = [path for path in _with_suffix(listing, ".xml") if _mentions(path, "<annotation")]
    images = _ImageFinder(listing, listing.images if files else [])
    found = {path: images.find(path.stem, named_in=path) for path in files}
    return {image: partial(_read_voc, path) for path, image in found.items() if image}


def _read_voc(path: Path) -> fo.Detections:
    return load_voc_detection_annotations(str(path)).to_detections()


def _yolo(listing: Listing) -> Readers:
    files = set(_with_suffix(listing, ".txt"))
    if not files:
        return {}
    classes = _yolo_classes(listing)
    readers: Readers = {}
    for image in listing.images:
        above, images_folder, below = image.with_suffix(".txt").as_posix().rpartition("/images/")
        # Text beside an image may be its caption, so that counts only where class names are given too.
        beside = [image.with_suffix(".txt")] if classes else []
        apart = [Path(f"{above}/labels/{below}")] if images_folder else []
        if path := next(filter(files.__contains__, apart + beside), None):
            readers[image] = partial(load_yolo_annotations, str(path), classes)
    return readers


def _yolo_classes(listing: Listing) -> dict[int, str]:
    for path in sorted(listing.annotations, key=lambda path: len(path.parts)):
        if path.suffix == ".names" or path.name == "classes.txt":
            return dict(enumerate(_lines(path)))
        if path.suffix in {".yaml", ".yml"} and _mentions(path, "names:"):
            try:
                # BaseLoader keeps every name as text, "no" and "007" included.
                names = yaml.load(path.read_bytes(), yaml.BaseLoader)["names"]
                return (
                    dict(enumerate(names)) if isinstance(names, list) else {int(n): names[n] for n in names}
                )
            except (yaml.YAMLError, KeyError, TypeError, ValueError):
                listing.notes.append(f"The class names in {path} cannot be read, so they are not used.")
    return {}


def _with_suffix(listing: Listing, suffix: str) -> list[Path]:
    return [path for path in listing.annotations if path.suffix.lower() == suffix]


def _mentions(path: Path, *words: str) -> bool:
    content = _content(path)
    return all(word.encode() in content for word in words)


def _lines(path: Path) -> list[str]:
    lines = _content(path).decode("utf-8-sig", errors="replace").splitlines()
    return [line.strip() for line in lines if line.strip()]


def _content(path: Path) -> bytes:
    return path.read_bytes() if os.access(path, os.R_OK) else b""
