"""Where Eigenlens keeps the files it makes, and the cache of what is costly to measure.

The cache holds only what can be measured again. So whatever goes wrong with it counts as a miss.
"""

import hashlib
import math
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Self, get_args

import platformdirs

from ..errors import InputError

Kind = Literal["features", "pixels"]
"""Each has a file and an equal share of the cap, so that bulky pixels never push out the dearer features."""

DEFAULT_GIGABYTES = 4.0

# The folder also holds MongoDB, and may hold frames that version 0.1.0 put there, or files of the user's.
_CLEARABLE = {
    **{kind: f"measurements/{kind}.sqlite*" for kind in get_args(Kind)},
    "checkpoints": f"checkpoints/autoencoder-{'[0-9a-f]' * 32}.*",
}
_WAIT_SECONDS = 2  # For another writer. Measuring again is better than waiting long.
_ENTRY_OVERHEAD = 1024  # In bytes: its key, its index entry and its share of a half-empty page.
_SETUP = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum INTEGER, value BLOB);
"""


class Cache:
    """Bytes by key, in an SQLite file. Use it from one thread, in a `with` block, at whose end it writes.

    When it is full, the oldest entries go.
    """

    def __init__(self, kind: Kind) -> None:
        self._name = f"{kind}.sqlite"
        self._capacity = cache_capacity() // len(get_args(Kind))
        self._is_usable = self._capacity > 0
        self._connection: sqlite3.Connection | None = None
        self._new: dict[bytes, bytes] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._new and self._is_usable:
            with self._tolerating_faults():
                self._write()
        if self._connection:
            self._connection.close()

    def get(self, key: bytes) -> bytes | None:
        if self._is_usable:
            with self._tolerating_faults():
                row = (
                    self._open()
                    .execute("SELECT checksum, value FROM entries WHERE key = ?", [key])
                    .fetchone()
                )
                if row and isinstance(row[1], bytes) and row[0] == _checksum(key, row[1]):
                    return row[1]
        return None

    def put(self, key: bytes, value: bytes) -> None:
        self._new[key] = value

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            path = cache_folder("measurements") / self._name
            with suppress(FileExistsError):  # Closing a file that SQLite has open would drop its locks.
                path.touch(0o600, exist_ok=False)
            self._connection = sqlite3.connect(path, timeout=_WAIT_SECONDS)
            # The journal alone makes it survive a kill. What a power cut damages fails its checksum.
            self._connection.execute("PRAGMA synchronous = OFF")
            if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                self._connection.executescript(_SETUP)
        return self._connection

    def _write(self) -> None:
        needed = sum(len(value) + _ENTRY_OVERHEAD for value in self._new.values())
        with self._open() as connection:
            connection.execute("BEGIN IMMEDIATE")
            while self._used_bytes() + needed > self._capacity:
                oldest = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries)"
                if not connection.execute(oldest).rowcount:
                    return
            rows = ((key, _checksum(key, value), value) for key, value in self._new.items())
            connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def _used_bytes(self) -> int:
        pages, free, page_size = (
            self._open().execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * page_size

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError, InputError:
            self._is_usable = False
        except (sqlite3.Error, UnicodeDecodeError) as error:  # A message may quote damaged bytes.
            self._is_usable = False
            if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                with suppress(OSError):
                    (cache_root() / "measurements" / self._name).unlink()


def cache_key(*parts: str | bytes | float | tuple | None) -> bytes:
    """Digest everything that a cached value depends on."""
    return hashlib.sha256(repr(parts).encode()).digest()[:16]


def cache_capacity() -> int:
    """Give the most bytes that the measurements may take."""
    text = os.environ.get("EIGENLENS_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return int(float(text) * 1e9)
    raise InputError(
        f"EIGENLENS_CACHE_GB={text} is not allowed. Give a number, such as 10, or 0 for no cache."
    )


def cached_bytes() -> dict[str, int]:
    """Give the size of each part of the cache."""
    sizes = dict.fromkeys(_CLEARABLE, 0)
    for kind, pattern in _CLEARABLE.items():
        for path in cache_root().glob(pattern):
            with suppress(FileNotFoundError):  # Journals come and go.
                sizes[kind] += path.stat().st_size
    return sizes


def clear_cache() -> None:
    """Delete the measurements and the checkpoints. Work that is under way goes on without them."""
    with writing_to_cache():
        for pattern in _CLEARABLE.values():
            for path in cache_root().glob(pattern):
                path.unlink(missing_ok=True)


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def cache_folder(*parts: str) -> Path:
    """Give the cache folder, or one within it. What is created is readable by its owner only."""
    folder = cache_root().joinpath(*parts)
    with writing_to_cache():
        for each in (cache_root(), folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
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
