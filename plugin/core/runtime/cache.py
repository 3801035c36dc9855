"""Where Eigenlens keeps the files it makes, away from the user's data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from ..errors import InputError


def cache_folder(*parts: str) -> Path:
    """Return a folder inside EIGENLENS_CACHE_DIR, or else the user's cache folder, creating it if need be."""
    folder = cache_root().joinpath(*parts)
    with writing_to_cache():
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def writing_to_cache() -> Iterator[None]:
    """Explain a cache folder that is full or read-only."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Eigenlens cannot write its working files to {cache_root()} ({error.strerror}). "
            "Free some space there, or set EIGENLENS_CACHE_DIR to another folder."
        ) from error


def cache_root() -> Path:
    """Give the cache folder, whether or not it exists."""
    root = os.environ.get("EIGENLENS_CACHE_DIR") or platformdirs.user_cache_path("eigenlens")
    return Path(root).expanduser().resolve()
