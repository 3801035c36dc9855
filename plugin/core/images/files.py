"""What the readers of all formats take and give."""

import hashlib
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError

Range = tuple[float, float]
"""The values that become black and white."""

HEAD_BYTES = 1 << 16
# Opening a named pipe would otherwise wait for a writer.
_READ_AT_ONCE = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
_NOT_A_FILE = "The path is not a file. Point the sample at an image file."


class UnreadableImage(InputError):
    """One image or crop cannot be read. The message is the reason and the remedy, without the path."""


TRUNCATED = "The file is truncated or damaged. Replace it with a whole copy."


class File(NamedTuple):
    """A file and its first bytes, which are all of a small one. A larger one has a `stamp`."""

    path: str
    size: int
    head: bytes
    stamp: tuple[int, ...] = ()
    """Its inode, and the times at which its content and its inode last changed."""

    def identity(self) -> tuple:
        """Give what changes whenever its content does, and stays when its folder is moved."""
        name = Path(self.path).name if self.stamp else None  # Some file systems have no inodes.
        return hashlib.sha256(self.head).digest(), self.size, self.stamp, name

    def whole(self) -> bytes:
        return self.head if len(self.head) >= self.size else Path(self.path).read_bytes()


class FileFacts(NamedTuple):
    """What a file's header says. The size is the upright one. The depth is in bits a channel or index."""

    format: str
    width: int
    height: int
    bit_depth: int
    channels: int
    file_size: int
    multi_page: bool = False
    has_palette: bool = False


class Raster(NamedTuple):
    """Decoded values, as they are stored.

    Attributes:
        values: Shape (height, width, 1 or 3).
        alpha: Opacity as uint8, shape (height, width, 1).
        inverted: Whether the lowest value is white.
        window: The values that the file asks a viewer to show.
        has_unread_bands: Whether the file holds bands that are neither among the values nor opacity.
    """

    values: np.ndarray
    alpha: np.ndarray | None = None
    inverted: bool = False
    window: Range | None = None
    has_unread_bands: bool = False


class OpenImage(NamedTuple):
    """An image whose header has been read.

    Attributes:
        facts: What the header says.
        decode: Takes 1, 2, 4 or 8, the factor by which it may shrink the image if that saves time.
        orientation: The EXIF orientation that is still to be applied.
        deep_type: What its values are, such as "uint16", when they need an intensity scale.
    """

    facts: FileFacts
    decode: Callable[[int], Raster]
    orientation: int = 1
    deep_type: str | None = None


def read_head(path: str) -> File:
    """Read the start of a file. Bare system calls matter here: a tiny JPEG decodes in 10 microseconds."""
    try:
        descriptor = os.open(path, _READ_AT_ONCE)
        try:
            head = os.read(descriptor, HEAD_BYTES)
            if 0 < len(head) < HEAD_BYTES:
                return File(path, len(head), head)
            status = os.fstat(descriptor)
        finally:
            os.close(descriptor)
    except IsADirectoryError, BlockingIOError:
        raise UnreadableImage(_NOT_A_FILE) from None
    except FileNotFoundError, NotADirectoryError:
        raise UnreadableImage("The file is missing. Restore it, or correct the sample's path.") from None
    except OSError as error:
        raise UnreadableImage(
            f"The file cannot be opened ({error.strerror}). Check its permissions and its disk."
        ) from None
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImage(_NOT_A_FILE)
    if not head:
        raise UnreadableImage("The file is empty. Replace it with a whole copy.")
    return File(path, status.st_size, head, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


def split_alpha(values: np.ndarray) -> Raster:
    """Make a raster of grey or RGB values, each with or without a last channel of opacity."""
    if values.ndim == 2:
        return Raster(values[..., None])
    if values.shape[2] in (1, 3):
        return Raster(values)
    alpha = values[..., -1:]
    if alpha.dtype != np.uint8:
        opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
        alpha = np.rint(np.nan_to_num(alpha / np.float32(opaque)).clip(0, 1) * 255).astype(np.uint8)
    return Raster(values[..., :-1], alpha)
