"""The names that people give to the splits of a dataset."""

import re
from collections.abc import Iterable
from functools import lru_cache

SPLIT_KINDS = {
    **dict.fromkeys(["train", "training", "trainval"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev", "eval", "evaluation"], "val"),
    **dict.fromkeys(["test", "testing", "holdout"], "test"),
}
SPLIT_ORDER = ("train", "val", "test")
_SPLIT = re.compile(rf"({'|'.join(SPLIT_KINDS)})[-_]?\d*", re.IGNORECASE | re.ASCII)


@lru_cache(4096)
def split_kind(name: str) -> str | None:
    """Give "train", "val" or "test" for a tag that names a split, such as "Validation" or "val2017"."""
    match = _SPLIT.fullmatch(name)
    return SPLIT_KINDS[match[1].lower()] if match else None


def is_split(name: str) -> bool:
    """Tell whether a tag names a split."""
    return split_kind(name) is not None


def split_rank(split: str) -> int:
    """Give 0 for a training split, 1 for a validation split and 2 for a test split."""
    return SPLIT_ORDER.index(split_kind(split))


def latest_split(tags: Iterable[str]) -> str | None:
    """Give the tag that names a sample's split. Of several, the most held out counts."""
    return max(filter(is_split, tags), key=split_rank, default=None)
