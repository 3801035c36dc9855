"""Which formats there are, and how a file's first bytes, never its name, choose one."""

import re
from collections.abc import Callable
from typing import NamedTuple

from PIL.Image import DecompressionBombError

from . import version_1
from .dicom import open_dicom
from .files import File, OpenImage, UnreadableImage, read_head
from .jpeg import open_jpeg
from .netpbm import open_netpbm
from .pillow import open_jpeg_2000, opener
from .png import is_deep_png, open_png
from .scale import VERSION
from .tiff import open_tiff

MAX_PIXELS = 16_384**2


class Format(NamedTuple):
    """A file format. `signature` is a pattern for its first bytes."""

    signature: bytes
    suffixes: str
    open: Callable[[File], OpenImage]
    in_browsers: bool = False
    can_be_deep: bool = False


_FORMATS = (
    # First, since its preamble may hold the signature of another format.
    Format(rb".{128}DICM", ".dcm .dicom", open_dicom, can_be_deep=True),
    Format(rb"\xff\xd8\xff", ".jpg .jpeg .jpe .jfif .mpo", open_jpeg, in_browsers=True),
    Format(rb"\x89PNG\r\n\x1a\n", ".png .apng", open_png, in_browsers=True, can_be_deep=True),
    Format(rb"II[*+]\0|MM\0[*+]", ".tif .tiff", open_tiff, can_be_deep=True),
    Format(rb"RIFF....WEBP", ".webp", opener("WebP"), in_browsers=True),
    Format(rb"GIF8[79]a", ".gif", opener("Gif"), in_browsers=True),
    Format(rb"BM.{13}\0\0\0", ".bmp", opener("Bmp"), in_browsers=True),
    Format(rb"....ftyp(?:....){0,8}?avi[fs]", ".avif", opener("Avif"), in_browsers=True),
    Format(rb"....ftyp(?:he[iv][cxms]|m[is]f1)", ".heic .heif .hif", opener("Heif")),
    Format(rb"P[2356][\s#]", ".pgm .ppm .pnm", open_netpbm, can_be_deep=True),
    Format(rb"P[14][\s#]", ".pbm", opener("Ppm")),
    Format(rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", ".jp2 .j2k", open_jpeg_2000, can_be_deep=True),
    # Old DICOM files have no preamble, and start with one of the first tags.
    Format(rb"[\x02\x08]\0[\0-\x18]\0(?:[A-Z]{2}.\0|.\0\0\0)", "", open_dicom, can_be_deep=True),
)
_SIGNATURES = re.compile(b"|".join(b"(%s)" % known.signature for known in _FORMATS), re.DOTALL)

IMAGE_SUFFIXES = frozenset(suffix for known in _FORMATS for suffix in known.suffixes.split())
"""The lower-case extensions, with their dots, that a folder importer should pick up."""


def format_of(file: File) -> Format:
    """Recognise a file's format."""
    match = _SIGNATURES.match(file.head)
    if not match or not match.lastindex:
        raise UnreadableImage(
            "The file is not an image in a known format. Convert it to PNG, JPEG or TIFF, or leave it out."
        )
    return _FORMATS[match.lastindex - 1]


def open_image(file: File, version: int = VERSION) -> OpenImage:
    """Read a file's header, and refuse an image that is too large before any memory goes to it."""
    open_format = format_of(file).open
    if version == 1:
        open_format = version_1.OPENERS.get(open_format, open_format)
    image = open_format(file)
    width, height = image.facts.width, image.facts.height
    if width * height > MAX_PIXELS:
        raise UnreadableImage(
            f"The image has {width:,} × {height:,} pixels, more than the limit of {MAX_PIXELS:,} "
            "(16,384²). Shrink it or cut it into tiles."
        )
    if width <= 0 or height <= 0:
        raise UnreadableImage("The image has no pixels. Replace it with a whole copy.")
    return image


def explain(error: Exception) -> str:
    """Give the reason to show for anything that reading a file raised."""
    if isinstance(error, UnreadableImage):
        return str(error)
    if isinstance(error, MemoryError | DecompressionBombError):
        return "The image is too large to decode. Shrink it or cut it into tiles."
    return (
        "The file is truncated, damaged or an unsupported variant of its format. Replace it or save it again."
    )


def may_be_deep(file: File) -> bool:
    """Tell from its first bytes whether a file could hold more than 8 bits a channel."""
    known = format_of(file)
    return is_deep_png(file.head) if known.open is open_png else known.can_be_deep


def browser_can_show(path: str) -> bool:
    """Tell from its first bytes whether the App shows a file properly without a preview."""
    try:
        file = read_head(path)
        # A browser shows 12-bit data in a 16-bit PNG nearly black.
        return format_of(file).in_browsers and not may_be_deep(file)
    except ValueError:
        return False


def read_frame(path: str) -> tuple[tuple[int, int], int] | None:
    """Read a file's upright width and height, and the orientation that makes it so. None if that fails."""
    try:
        image = open_image(read_head(path))
    except Exception:  # On a damaged file, decoders raise all sorts.
        return None
    return (image.facts.width, image.facts.height), image.orientation


def is_image(path: str) -> bool:
    """Tell from its first bytes whether a file is there, and of a known format."""
    try:
        format_of(read_head(path))
    except ValueError:
        return False
    return True
