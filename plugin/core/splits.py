"""The names that people give to the splits of a dataset."""

import re

SPLIT_KINDS = {
    **dict.fromkeys(["train", "training", "trainval"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev", "eval", "evaluation"], "val"),
    **dict.fromkeys(["test", "testing", "holdout"], "test"),
}
_SPLIT = re.compile(rf"({'|'.join(SPLIT_KINDS)})[-_]?\d*", re.IGNORECASE | re.ASCII)


def split_kind(name: str) -> str | None:
    """Give "train", "val" or "test" for a tag that names a split, such as "Validation" or "val2017"."""
    match = _SPLIT.fullmatch(name)
    return SPLIT_KINDS[match[1].lower()] if match else None


def is_split(name: str) -> bool:
    """Tell whether a tag names a split."""
    return split_kind(name) is not None
