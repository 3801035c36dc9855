"""The names that people give to the splits of a dataset."""

import re

_SPLIT = re.compile(r"(train|training|val|valid|validation|test|testing)[-_]?\d*", re.IGNORECASE)


def is_split(name: str) -> bool:
    """Tell whether a tag or a folder, such as "train" or "val2017", names a split."""
    return bool(_SPLIT.fullmatch(name))
