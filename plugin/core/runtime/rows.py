"""Arrays that may be too large for memory."""

import math
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .cache import cache_folder, writing_to_cache

BATCH_VALUES = 1 << 20  # Small enough to stay in the processor's cache as float32.


class Rows(Protocol):
    """What the numerical code needs of its input. A NumPy array will do, and so will a `RowFile`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: slice | np.ndarray, /) -> np.ndarray: ...


def batch_slices(rows: Rows, values: int = BATCH_VALUES) -> Iterator[slice]:
    """Cut `rows` into consecutive slices that hold about `values` numbers each."""
    step = max(1, values // math.prod(rows.shape[1:]))
    return (slice(start, start + step) for start in range(0, len(rows), step))


class RowFile:
    """An array in a temporary file, which is appended to and read in batches from any thread.

    Unlike a memory map, it adds nothing to the process's resident memory. The file has no name, so
    it disappears with the process, however that ends. It is in the cache folder, because the system's
    temporary folder is often held in memory.
    """

    def __init__(self, row_shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._row_shape = row_shape
        self._dtype = np.dtype(dtype)
        self._row_bytes = math.prod(row_shape) * self._dtype.itemsize
        self._length = 0
        self._lock = threading.Lock()
        with writing_to_cache():
            self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115 - closed by the finalizer
        weakref.finalize(self, _discard, self._file)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._length, *self._row_shape)

    def __len__(self) -> int:
        return self._length

    def append(self, rows: np.ndarray) -> None:
        with self._lock, writing_to_cache():
            self._file.seek(self._length * self._row_bytes)
            self._file.write(np.ascontiguousarray(rows, self._dtype).data)
            self._file.flush()
            self._length += len(rows)

    def reshaped(self, row_shape: tuple[int, ...]) -> RowFile:
        """Cut the same values into rows of another shape from now on."""
        size = self._length * self._row_bytes
        self._row_shape, self._row_bytes = row_shape, math.prod(row_shape) * self._dtype.itemsize
        self._length = size // self._row_bytes
        return self

    def __getitem__(self, index: slice | np.ndarray, /) -> np.ndarray:
        """Read a slice of consecutive rows, or the rows at an array of positions."""
        if not isinstance(index, slice):
            return np.concatenate([self[:0], *(self[row : row + 1] for row in index)])
        start, stop, _ = index.indices(self._length)
        rows = np.empty((max(stop - start, 0), *self._row_shape), self._dtype)
        with self._lock:
            self._file.seek(start * self._row_bytes)
            self._file.readinto(rows.data)
        return rows


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing tries again to write what `append` has already failed on.
    with suppress(OSError):
        file.close()
