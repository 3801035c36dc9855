"""Find the drives, videos or scans that the names of files sort images into."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from .names import folded, folder_of, split_in, stem_of

NUMBERED = re.compile(r"(.+)[-_. ][a-z]{0,5}\d+", re.IGNORECASE)
SHORTEST_SERIES = 5
NEARLY_ALL = 0.9


def series_by_name(classes: Mapping[str, str | None]) -> dict[str, str]:
    """Give what each name has before its number, if that sorts nearly all images into several series.

    A part that repeats a split, a folder or a class is no series: it would make every split look like a leak.

    Args:
        classes: The class of each image, or of most of its objects.
    """
    prefixes = {}
    for image in classes:
        match = NUMBERED.fullmatch(stem_of(image))
        if match and not split_in(match[1]) and folded(match[1]) not in folded(folder_of(image)).split("/"):
            prefixes[image] = match[1]
    repeated = _prefixes_of_classes(prefixes, classes)
    prefixes = {image: prefix for image, prefix in prefixes.items() if prefix not in repeated}
    long = [size for size in Counter(prefixes.values()).values() if size >= SHORTEST_SERIES]
    return prefixes if len(long) > 1 and sum(long) >= NEARLY_ALL * len(classes) else {}


def _prefixes_of_classes(prefixes: Mapping[str, str], classes: Mapping[str, str | None]) -> set[str]:
    """Find the prefixes that are a class's name, or that most of the images of one class have."""
    by_class: dict[str, Counter[str]] = defaultdict(Counter)
    for image, prefix in prefixes.items():
        if label := classes[image]:
            by_class[label][prefix] += 1
    names = set(map(_letters, by_class))
    found = {prefix for prefix in set(prefixes.values()) if _letters(prefix) in names}
    for counts in by_class.values() if len(by_class) > 1 else []:
        [(prefix, count)] = counts.most_common(1)
        if count >= NEARLY_ALL * counts.total() and count >= NEARLY_ALL * sum(
            each[prefix] for each in by_class.values()
        ):
            found.add(prefix)
    return found


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))
