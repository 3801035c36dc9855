"""Ids as a run keeps them: twelve bytes each, in an array."""

from collections.abc import Iterable

import numpy as np
from bson import ObjectId


def pack_ids(ids: Iterable[ObjectId | str]) -> np.ndarray:
    """Give uint8 of shape (n, 12)."""
    return np.frombuffer(b"".join(ObjectId(id_).binary for id_ in ids), np.uint8).reshape(-1, 12)


def spell_ids(packed: np.ndarray) -> list[str]:
    """Give packed ids as text."""
    return [id_.tobytes().hex() for id_ in packed]
