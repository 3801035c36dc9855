"""YOLO's lists of classes: a YAML file's `names`, or a text file with a name on each line."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import yaml

from ..annotations import Category, categories_of, whole_number
from ..names import ancestors, folder_of, join, name_of, place_of, split_kinds_in
from .label_file import LabelFile, Unused
from .text import lines_of

LIST_NAME = re.compile(
    r"_?(classes|class_?names|class_?list|labels|names|obj)\.txt|.*\.(names|labels)", re.IGNORECASE
)
USUAL_NAMES = ("data.yaml", "dataset.yaml", "classes.txt")
_NUMBERED_LINE = re.compile(r"(\d+)\s*[\s:,]\s*(\S.*)")
_IMAGE_OR_DECIMAL = re.compile(r"\.\d|\.(jpe?g|png)\b", re.IGNORECASE)


class ClassList(NamedTuple):
    """The classes of some YOLO label files.

    Attributes:
        file: Where the list is.
        categories: The classes, by id.
        keypoint_shape: How many keypoints an object has, and how many numbers each of those.
        folders: The split of each folder of images that the file names.
    """

    file: str
    categories: Mapping[int, Category]
    keypoint_shape: tuple[int, ...] = ()
    folders: Mapping[str, str] = {}

    @property
    def names(self) -> dict[int, str]:
        return {class_id: category.name for class_id, category in self.categories.items()}


class _Rank(NamedTuple):
    """The evidence that a list is the one for a folder of label files, the strongest first."""

    depth: int
    names_the_folder: bool
    is_of_a_split: bool
    is_nearby: bool
    is_parallel: bool
    has_usual_name: bool
    names_any_folder: bool

    @property
    def applies(self) -> bool:
        return bool(self.depth) or self.names_the_folder or self.is_nearby


class ClassLists:
    """All the lists of a folder, which may hold several datasets."""

    def __init__(self, images: Iterable[str]) -> None:
        folders = set(map(folder_of, images))
        self._with_images = {above for folder in folders for above in ancestors(folder)}
        self._nearest: dict[str, ClassList | None] = {}
        self.lists: list[ClassList] = []

    def take(self, file: LabelFile) -> bool:
        """Keep a file if it is a list of classes, and tell whether it is."""
        if file.suffix in (".yaml", ".yml") and re.search(r"(^|[\r\n])\W*names\W*:", file.text):
            self.lists.append(self._from_yaml(file))
        elif LIST_NAME.fullmatch(name_of(file.path)) and (names := _names_on_lines(file)):
            self.lists.append(ClassList(file.path, _by_id(names)))
        else:
            return False
        return True

    def nearest(self, folder: str) -> ClassList | None:
        """Find the list for the label files in a folder. None if there is none, or no telling which."""
        if folder not in self._nearest:
            ranks = [(self._rank(each, folder), each) for each in self.lists]
            ranks = [(rank, each) for rank, each in ranks if rank.applies]
            highest = max((rank for rank, _ in ranks), default=None)
            best = [each for rank, each in ranks if rank == highest]
            agree = all(each.names == best[0].names for each in best)
            self._nearest[folder] = best[0] if best and agree else None
        return self._nearest[folder]

    def disagreements(self, folder: str) -> list[str]:
        """Name the other lists that could be meant for some label files, and that give other classes."""
        chosen = self.nearest(folder)
        rivals = (each for each in self.lists if self._rank(each, folder).applies)
        taken = f"{folder or '.'} takes {chosen.file if chosen else 'no list'}"
        return [f"{each.file} ({taken})" for each in rivals if not chosen or each.names != chosen.names]

    def split_of(self, folder: str) -> str | None:
        """Give the split that a YAML file puts a folder of images in."""
        splits = {
            each.folders[above] for each in self.lists for above in ancestors(folder) if above in each.folders
        }
        return splits.pop() if len(splits) == 1 else None

    def _rank(self, candidate: ClassList, folder: str) -> _Rank:
        home, place = folder_of(candidate.file), place_of(folder)
        # A list among another dataset's images is that dataset's, unless the two are splits of one.
        is_shared = home not in self._with_images and len(place_of(home)) < 2
        is_parallel = _without_splits(place_of(home)) == _without_splits(place)
        # The splits of one dataset share their classes, so another split's list beats one above both.
        is_other_split = is_parallel and bool(split_kinds_in(home) and split_kinds_in(folder))
        shared_depth = len(set(ancestors(home)) & set(ancestors(folder)))
        return _Rank(
            depth=len(ancestors(home)) if home in ancestors(folder) else shared_depth * is_other_split,
            names_the_folder=any(place[: len(each)] == each for each in map(place_of, candidate.folders)),
            is_of_a_split=bool(split_kinds_in(home)) and (is_other_split or home in ancestors(folder)),
            is_nearby=is_parallel or is_shared,
            is_parallel=is_parallel,
            has_usual_name=name_of(candidate.file) in USUAL_NAMES,
            names_any_folder=bool(candidate.folders),
        )

    def _from_yaml(self, file: LabelFile) -> ClassList:
        try:
            # BaseLoader keeps every name as text, "no" and "007" included.
            settings = yaml.load(file.text.expandtabs(2), yaml.BaseLoader)
            listed = settings["names"]
            numbered = enumerate(listed) if isinstance(listed, list) else listed.items()
            names = {whole_number(class_id): name.strip() or str(class_id) for class_id, name in numbered}
            keypoint_shape = tuple(map(whole_number, settings.get("kpt_shape") or ()))
            flips = (
                {"flip_idx": list(map(whole_number, settings["flip_idx"]))}
                if settings.get("flip_idx")
                else {}
            )
            return ClassList(file.path, _by_id(names, flips), keypoint_shape, self._folders(file, settings))
        except yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError:
            raise Unused("Lists of classes whose `names` cannot be read as YAML") from None

    def _folders(self, file: LabelFile, settings: dict[str, Any]) -> dict[str, str]:
        """Find the folders that `train`, `val` and `test` mean."""
        found: dict[str, str] = {}
        for split in ("test", "val", "train"):
            paths = settings.get(split) or []
            for path in paths if isinstance(paths, list) else [paths]:
                if folder := self._find_folder(f"{settings.get('path', '')}/{path}", file):
                    found[folder] = (
                        "" if folder in found else split
                    )  # One folder for two splits is in neither.
        return found

    def _find_folder(self, path: str, file: LabelFile) -> str | None:
        """Try ever shorter ends of a path, which is often another machine's."""
        parts = [part for part in re.split(r"[/\\]", path) if part.strip(".")]
        for start in range(len(parts)):
            for above in ancestors(folder_of(file.path)):
                if (folder := join(above, *parts[start:])) in self._with_images:
                    return folder
        return None


def _names_on_lines(file: LabelFile) -> dict[int, str]:
    lines = [line.strip() for line in lines_of(file.text) if line.strip()]
    # "labels.txt" may as well list images, or be the labels of "labels.jpg".
    if not lines or (file.suffix == ".txt" and _IMAGE_OR_DECIMAL.search(lines[0])):
        return {}
    numbered = {int(match[1]): match[2] for line in lines if (match := _NUMBERED_LINE.fullmatch(line))}
    if len(numbered) == len(lines) and min(numbered) <= 1 and max(numbered) <= len(lines):
        return numbered
    return dict(enumerate(lines))


def _by_id(names: dict[int, str], details: Mapping[str, Any] | None = None) -> dict[int, Category]:
    categories = categories_of(dict(sorted(names.items())), dict.fromkeys(names, details or {}))
    return {category.id: category for category in categories}


def _without_splits(place: tuple[str, ...]) -> list[str]:
    return [word for word in place if word not in ("train", "val", "test") and not word.isdecimal()]
