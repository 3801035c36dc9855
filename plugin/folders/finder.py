"""Find the image that a label belongs to, when several may share its name."""

import operator
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import takewhile

from ..core.images import IMAGE_SUFFIXES
from .names import (
    IMAGE_WORDS,
    ancestors,
    folded,
    folder_of,
    has_word,
    join,
    name_of,
    place_of,
    split_kinds_in,
    stem_of,
    suffix_of,
    without_image_suffix,
    words,
)

# Among more namesakes than this, such as the first frames of many clips, only the right folder can choose.
MOST_NAMESAKES = 64


class ImageFinder:
    """Gives the one best match among some images, and none rather than a guess."""

    def __init__(self, images: Iterable[str], stem: Callable[[str], str] = stem_of) -> None:
        self.images = dict.fromkeys(images)
        self._stem = stem

    def knows(self, name: str) -> bool:
        """Tell quickly whether any image has the name that ends a path."""
        return _key(without_image_suffix(name_of(name.replace("\\", "/")))) in self._by_stem

    def beside(self, file: str, stem: str | None = None) -> list[str]:
        """Find the images that have a file's stem, in its own folder or else in a parallel one.

        There are several where images differ only in their extensions.
        """
        name = stem_of(file) if stem is None else stem
        folder = folder_of(file)
        found = self._by_place.get((place_of(folder), _key(without_image_suffix(name))), [])

        def closeness(image: str) -> tuple[int, ...]:
            return (
                folder_of(image) == folder,
                _shared_start(image.split("/"), file.split("/")),
                has_word(folder_of(image), IMAGE_WORDS),
                name_of(image) == name,
                self._stem(image) == name,
            )

        best = _best(found, closeness)
        return best if len({folder_of(image) for image in best}) == 1 else []

    def partners(self, file: str, stem: str | None = None) -> list[str]:
        """Find the images that a file is named after: those `beside` it, or else the only one elsewhere."""
        if found := self.beside(file, stem):
            return found
        if place_of(folder_of(file)) in self._places:
            return []  # Its own image is missing, and a namesake elsewhere is another picture.
        image = self._named(stem_of(file) if stem is None else stem, file, split_kinds_in(folder_of(file)))
        return [image] if image else []

    def named(self, names: Iterable[str], file: str) -> dict[str, str]:
        """Find the images that a file lists, by path, name or stem. Names without a match are left out."""
        splits = split_kinds_in(join(folder_of(file), stem_of(file)))
        if splits == {"val"} and "val" not in self._splits:
            splits |= {"train"}  # A validation set is often a list of images in the training folder.
        found = {name: image for name in dict.fromkeys(names) if (image := self._named(name, file, splits))}
        # A row for "a.png" means a.jpg, as after a conversion, only if a.jpg has no row of its own.
        exact = {image for name, image in found.items() if not _other_suffix(name, image)}
        return {
            name: image
            for name, image in found.items()
            if image not in exact or not _other_suffix(name, image)
        }

    def _named(self, name: str, file: str, splits: frozenset[str]) -> str | None:
        path = posixpath.normpath(name.strip().replace("\\", "/"))
        for start in ancestors(folder_of(file)) if "/" in path else [folder_of(file)]:
            if (whole := posixpath.normpath(join(start, path))) in self.images:
                return whole
        key, parent = _key(without_image_suffix(name_of(path))), folded(name_of(folder_of(path)))
        namesakes = self._by_stem.get(key, [])
        if len(namesakes) > MOST_NAMESAKES or (place_of(parent) and parent in self._parents):
            namesakes = self._by_parent.get((parent or folded(name_of(folder_of(file))), key), [])
        splits = split_kinds_in(folder_of(path)) or splits
        hints = {*place_of(folder_of(file)), *words(stem_of(file))}

        def is_in_another_split(image: str) -> bool:
            its_splits = split_kinds_in(folder_of(image))
            return bool(splits and its_splits and splits.isdisjoint(its_splits))

        def closeness(image: str) -> tuple[int, ...]:
            return (
                _shared_start(
                    folded(folder_of(image)).split("/")[::-1], folded(folder_of(path)).split("/")[::-1]
                ),
                not _other_suffix(path, image),
                _shared_start(image.split("/"), file.split("/")),
                len(hints.intersection(place_of(folder_of(image)))),
                has_word(folder_of(image), IMAGE_WORDS),
                name_of(path) in (name_of(image), stem_of(image)),
            )

        best = _best([image for image in namesakes if not is_in_another_split(image)], closeness)
        return best[0] if len(best) == 1 else None

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return self._index(lambda image, key: key)

    @cached_property
    def _by_place(self) -> dict[tuple[tuple[str, ...], str], list[str]]:
        return self._index(lambda image, key: (place_of(folder_of(image)), key))

    @cached_property
    def _by_parent(self) -> dict[tuple[str, str], list[str]]:
        return self._index(lambda image, key: (folded(name_of(folder_of(image))), key))

    @cached_property
    def _folders(self) -> set[str]:
        return set(map(folder_of, self.images))

    @cached_property
    def _places(self) -> set[tuple[str, ...]]:
        """The places that have images. At the root, a stray image says nothing of where the others are."""
        return set(map(place_of, self._folders)) - {()}

    @cached_property
    def _parents(self) -> set[str]:
        return {folded(name_of(folder)) for folder in self._folders}

    @cached_property
    def _splits(self) -> set[str]:
        return {kind for folder in self._folders for kind in split_kinds_in(folder)}

    def _index(self, key_of: Callable[[str, str], object]) -> dict:
        index = defaultdict(list)
        for image in self.images:
            index[key_of(image, _key(self._stem(image)))].append(image)
        return dict(index)


def _key(stem: str) -> str:
    """Spell a stem for looking up. Spreadsheets write the number 0012 as 12, and pandas as 12.0."""
    number = stem.removesuffix(".0")
    return number.lstrip("0") or "0" if number.isdigit() else folded(stem)


def _other_suffix(name: str, image: str) -> bool:
    return suffix_of(name) in IMAGE_SUFFIXES and suffix_of(name) != suffix_of(image)


def _best(images: list[str], closeness: Callable[[str], tuple[int, ...]]) -> list[str]:
    if len(images) < 2:
        return images
    scores = [closeness(image) for image in images]
    highest = max(scores)
    return [image for image, score in zip(images, scores, strict=True) if score == highest]


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other, strict=False)))
