"""Where Eigenlens keeps the files it makes, away from the user's data."""

import os
from pathlib import Path

import platformdirs


def cache_folder(*parts: str) -> Path:
    """Return a folder inside EIGENLENS_CACHE_DIR, or else the user's cache folder, creating it if need be."""
    root = os.environ.get("EIGENLENS_CACHE_DIR") or platformdirs.user_cache_path("eigenlens")
    folder = Path(root, *parts).expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder
