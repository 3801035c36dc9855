"""What the names of folders say about their images: the split, the class, and the patient or recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from ..core.splits import SPLIT_KINDS, is_split, split_kind
from ..core.words import first_few
from .account import Account
from .names import (
    CONTAINER_WORDS,
    IMAGE_WORDS,
    ancestors,
    folder_of,
    has_word,
    join,
    name_of,
    split_in,
    suffix_of,
    words,
)

NO_CLASS = "_unlabeled"
NO_SPLIT = "unsplit"
NEVER_CLASSES = IMAGE_WORDS | {"unlabeled", "unlabelled", NO_SPLIT}
BATCH_WORDS = frozenset({"batch", "chunk", "fold", "part", "shard", "v", "version"})
PERSON_WORDS = frozenset({"case", "p", "participant", "pat", "patient", "pt", "sub", "subj", "subject"})
RECORDING_WORDS = frozenset(
    {"cam", "camera", "clip", "day", "drive", "exam", "scan", "scene", "seq", "sequence", "series", "ses"}
    | {"session", "slide", "study", "vid", "video", "vol", "volume"}
)
CLASS_WORDS = frozenset({"c", "category", "class", "grade", "label", "n"})
# Folders that are numbered up to this may be classes, as ImageNet's often are.
MOST_NUMBERED_CLASSES = 1000
MOST = 0.8
NEARLY_ALL = 0.95
DATA_WORDS = frozenset({"data", "dataset", "datasets"})

_ID = re.compile(r"\d{3}|\d[-_.]\d\d[-_.]\d")
_SHORT_CODE = re.compile(r"[a-zA-Z]{1,2}_?\d{1,3}")
_HEXADECIMAL = re.compile(r"(?=.*\d)[0-9a-f-]{8,}")


class Role(Enum):
    """What a folder stands for."""

    CONTAINER = auto()
    SPLIT = auto()
    UNIT = auto()
    CLASS = auto()


class Meaning(NamedTuple):
    """What a folder and those above it say of its images."""

    split: str | None = None
    label: str | None = None
    series: str | None = None
    class_folder: str = ""


class Layout:
    """Gives each folder its role, judged by its name, its siblings and what it holds."""

    def __init__(self, media: Collection[str], *, has_objects: bool, has_masks: bool, choice: str) -> None:
        """With the `labels` option, the user may have said that all folders are classes, or that none is."""
        self._has_objects, self._has_masks = has_objects, has_masks
        self._all_classes, self._no_classes = choice == "folders", choice == "none"
        self._a_file_in = {folder_of(path): path for path in media}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._sizes: Counter[str] = Counter()
        for folder, count in Counter(map(folder_of, media)).items():
            for each in ancestors(folder):
                self._sizes[each] += count
                if each:
                    self._children[folder_of(each)].add(name_of(each))
        self._roles: dict[str, Role] = {}
        self._assign("", is_wrapper=True, is_in_split=False)
        if not self._all_classes:
            self._pass_over_strays("")
        self._settle_by_splits()
        self._labels = self._class_names()
        self.meanings = {folder: self._meaning(folder) for folder in self._a_file_in}

    def explain(self, account: Account, labelled: Collection[str]) -> None:
        """Say which reading was taken where there are two. `labelled` are the folders that no file labels."""
        classes = {self._class_folder(folder) for folder in labelled} - {""}
        names = sorted({name_of(folder) for folder in classes})
        unclassed = (folder for folder in labelled if not self.meanings[folder].label)
        skipped = sorted(
            {name_of(each) for folder in unclassed for each in ancestors(folder) if self._may_be_class(each)}
        )
        qualified = sorted({self._labels[folder] for folder in classes} - set(names))
        if skipped and not self._no_classes:
            account.add_reading(
                f"Took the folders {first_few(skipped, 3)} for patients, recordings or mere containers, "
                "and not for classes. labels='folders' takes them for classes."
            )
        if qualified:
            account.add_reading(
                f"Folders of one name in different places are different classes: {first_few(qualified, 4)}. "
                "labels='folders' makes them one."
            )
        doubtful = [name for name in names if is_split(name) or _SHORT_CODE.fullmatch(name)]
        if doubtful and not self._all_classes:
            account.add_reading(
                f"Took the folders {first_few(doubtful, 3)} for classes, and not for splits or patients. "
                "labels='none' takes the other reading."
            )

    def _may_be_class(self, folder: str) -> bool:
        return bool(folder) and self._roles[folder] is not Role.SPLIT and not _is_container(name_of(folder))

    def _assign(self, parent: str, *, is_wrapper: bool, is_in_split: bool) -> None:
        """Give roles to the folders in `parent`. A wrapper holds all the images, and is in no split."""
        names = self._children.get(parent, set())
        plain = [name for name in names if not split_in(name) and not _is_container(name, CONTAINER_WORDS)]
        is_wrapper = is_wrapper and len(names) == 1 and parent not in self._a_file_in
        splits = self._splits_among(parent, names, plain)
        has_kinds = len({split_kind(split_in(name) or "") for name in splits}) > 1
        are_ids = self._are_ids(parent, plain)
        for name in names:
            if name in splits:
                # Archives repeat their name: "train/train" is one split.
                role = Role.SPLIT if has_kinds or not is_in_split else Role.CONTAINER
            elif _is_container(name):
                role = Role.CONTAINER
            elif self._all_classes:
                role = Role.CLASS
            elif _is_numbered(name, PERSON_WORDS | RECORDING_WORDS) or (are_ids and name in plain):
                role = Role.UNIT
            elif is_wrapper or _is_numbered(name, BATCH_WORDS) or self._is_mere_step(parent, name):
                role = Role.CONTAINER
            elif self._no_classes:
                role = Role.UNIT if _SHORT_CODE.fullmatch(name) else Role.CONTAINER
            else:
                role = Role.CONTAINER if not plain and not split_in(name) else Role.CLASS
            self._roles[join(parent, name)] = role
            is_split_folder = role is Role.SPLIT
            self._assign(
                join(parent, name),
                is_wrapper=is_wrapper and not is_split_folder,
                is_in_split=is_in_split or is_split_folder,
            )

    def _is_mere_step(self, parent: str, name: str) -> bool:
        """Tell an only child that leads to the splits, or that repeats its parent as "case07/07" does."""
        leads_to_splits = any(map(is_split, self._children.get(join(parent, name), ())))
        repeats = len(name) > 1 and name in words(name_of(parent))
        return len(self._children[parent]) == 1 and (leads_to_splits or repeats)

    def _pass_over_strays(self, parent: str) -> None:
        """In a repository, the folders beside the one that is named after its data hold figures and logos."""
        for name in self._children.get(parent, ()):
            folder, held = join(parent, name), self._children.get(join(parent, name), set())
            if self._sizes[folder] < NEARLY_ALL * self._sizes[parent] or self._roles[folder] is Role.SPLIT:
                continue
            if held and (has_word(name, DATA_WORDS) or any(map(is_split, held))):
                for other, role in self._roles.items():
                    is_beside = parent in ancestors(folder_of(other)) and folder not in ancestors(
                        folder_of(other)
                    )
                    if is_beside and role is Role.CLASS:
                        self._roles[other] = Role.CONTAINER
            self._pass_over_strays(folder)

    def _splits_among(self, parent: str, names: set[str], plain: list[str]) -> set[str]:
        """Tell splits from classes such as "train" and "test_tube", which are built like their siblings."""
        named = {name for name in names if split_in(name)}
        kinds = {split_kind(split_in(name) or "") for name in named}
        splits = set()
        for name in named:
            held = self._children.get(join(parent, name), set())
            alike = [
                other for other in plain if _are_alike(held, self._children.get(join(parent, other), set()))
            ]
            is_outnumbered = len(alike) > len(named) or (
                len(alike) == len(kinds) == 1 and not self._has_objects
            )
            # "cars_train" needs a "cars_test" to be a split, where "train_images" needs nothing.
            is_only_a_split = _is_container(name, CONTAINER_WORDS | set(SPLIT_KINDS))
            if (self._no_classes or not is_outnumbered) and (is_only_a_split or len(kinds) > 1 or held):
                splits.add(name)
        return splits

    def _are_ids(self, parent: str, names: list[str]) -> bool:
        """Tell whether sibling folders are named by a pattern of numbers, as people and recordings are."""
        if not names or any(_is_numbered(name, CLASS_WORDS) for name in names):
            return False
        if all(name.isdecimal() for name in names):
            return max(map(int, names)) > max(MOST_NUMBERED_CLASSES, 2 * len(names))
        if all(map(_HEXADECIMAL.fullmatch, names)):
            return True
        file = self._a_file_in.get(join(parent, names[0]))
        if file and suffix_of(file) in ("", ".dcm") and all(re.search(r"\d", name) for name in names):
            return True
        # "001.Albatross" and "002.Auklet" have numbers too, but each has words of its own.
        wordings = {re.sub(r"[^a-z]", "", name) for name in names}
        return 4 * (len(wordings) - 1) < len(names) and sum(map(bool, map(_ID.search, names))) >= MOST * len(
            names
        )

    def _settle_by_splits(self) -> None:
        """Classes come again in every split, and patients, cities and videos do not."""
        by_split: dict[str, set[str]] = defaultdict(set)
        for folder, role in self._roles.items():
            if role is Role.CLASS and folder in self._a_file_in and (split := self._split(folder)):
                by_split[split].add(folder)
        folders = [folder for each in by_split.values() for folder in each]
        names = {name_of(folder) for folder in folders}
        are_apart = len(by_split) > 1 and len(names) == len(folders) > len(by_split)
        are_numbered = all(re.search(r"\d", name) and not _is_numbered(name, CLASS_WORDS) for name in names)
        if are_apart and not self._all_classes and (self._has_masks or are_numbered):
            self._roles |= dict.fromkeys(folders, Role.UNIT)

    def _class_names(self) -> dict[str, str]:
        """Name the class folders. "crane" under "birds" and under "machines" are two classes."""
        folders = set(map(self._class_folder, self._a_file_in)) - {""}
        groups: dict[str, set[str]] = defaultdict(set)
        group_of = {folder: name_of(self._class_folder(folder_of(folder))) for folder in folders}
        for folder, group in group_of.items():
            groups[name_of(folder)].add(group)
        repeated = {name for name, among in groups.items() if len(among) > 1}
        # Where most names come again, the folders above are sites or batches of one set of classes.
        if self._all_classes or 2 * len(repeated) > len(groups):
            repeated = set()
        return {
            folder: f"{name_of(folder)} ({group})"
            if group and name_of(folder) in repeated
            else name_of(folder)
            for folder, group in group_of.items()
        }

    def _meaning(self, folder: str) -> Meaning:
        series, class_folder = None, self._class_folder(folder)
        if units := self._with_role(folder, Role.UNIT):
            # A patient is the same in every split and class, but each of those may have its own "video1".
            name = name_of(units[-1])
            series = units[-1] if _is_numbered(name, RECORDING_WORDS) else name
        return Meaning(self._split(folder), self._labels.get(class_folder), series, class_folder)

    def _split(self, folder: str) -> str | None:
        return next((split_in(name_of(each)) for each in self._with_role(folder, Role.SPLIT)), None)

    def _class_folder(self, folder: str) -> str:
        return next(iter(self._with_role(folder, Role.CLASS)), "")

    def _with_role(self, folder: str, role: Role) -> list[str]:
        """List a folder and those above it that have a role, the nearest first."""
        return [each for each in ancestors(folder) if self._roles.get(each) is role]


def _is_container(name: str, vocabulary: frozenset[str] = NEVER_CLASSES) -> bool:
    named = [word for word in words(name) if not word.isdecimal()]
    return bool(named) and (vocabulary | NEVER_CLASSES).issuperset(named)


def _is_numbered(name: str, vocabulary: frozenset[str]) -> bool:
    """Tell whether a name has one of some words with a number after it, such as "patient_07"."""
    found = [word for word in words(name) if word not in ("id", "no")]
    return any(word in vocabulary and after.isdecimal() for word, after in pairwise(found))


def _are_alike(held: set[str], held_by_other: set[str]) -> bool:
    return not held.isdisjoint(held_by_other) or not (held or held_by_other)
