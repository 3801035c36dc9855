"""The formats that Pillow reads as a browser would: WebP, AVIF, GIF, BMP, HEIC, JPEG 2000 and PBM."""

import io
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from PIL.ImageFile import ImageFile

from ..errors import missing_extra
from .files import TRUNCATED, File, FileFacts, OpenImage, Raster, UnreadableImage, split_alpha
from .orientation import exif_orientation, upright_size


def pillow_class(plugin: str) -> Callable[[Any], ImageFile]:
    """Give the class of one of Pillow's plugins, such as "WebP", or of "Heif" without registering it.

    `Image.open` would apply the process-wide pixel limit, and would try formats that run other programs.
    """
    if plugin != "Heif":
        return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnreadableImage(missing_extra("Reading HEIC", "heic")) from None
    return HeifImageFile


def opener(plugin: str) -> Callable[[File], OpenImage]:
    """Make the header reader for one of Pillow's plugins."""
    return lambda file: _open(pillow_class(plugin), file)


def open_jpeg_2000(file: File) -> OpenImage:
    """Read the header of a JPEG 2000 file, which Pillow may decode as blank if it lacks its end."""
    if b"\xff\xd9" not in file.whole():
        raise UnreadableImage(TRUNCATED)
    return opener("Jpeg2K")(file)


def _open(plugin: Callable[[io.BytesIO], ImageFile], file: File) -> OpenImage:
    image = plugin(io.BytesIO(file.whole()))
    is_deep = image.mode.startswith("I;16")
    is_grey = image.mode in ("1", "L", "LA")
    # Browsers turn AVIF, whose rotation Pillow reports as EXIF, but not WebP. libheif turns HEIC itself.
    orientation = exif_orientation(image.info.get("exif", b"")) if image.format == "AVIF" else 1

    def decode(reduction: int) -> Raster:
        if is_deep:
            return split_alpha(np.array(image, np.uint16))
        mode = ("L" if is_grey else "RGB") + ("A" if image.has_transparency_data else "")
        return split_alpha(np.array(image if image.mode == mode else image.convert(mode)))

    index_bits = _index_bits(image.format, file.head) if image.mode == "P" else None
    facts = FileFacts(
        {"HEIF": "HEIC", "PPM": "PBM"}.get(str(image.format), str(image.format)),
        *upright_size(*image.size, orientation),
        bit_depth=index_bits or (16 if is_deep else 1 if image.mode == "1" else 8),
        channels=3 if image.mode == "P" else len(image.getbands()),
        file_size=file.size,
        multi_page=getattr(image, "is_animated", False),
        has_palette=image.mode == "P",
    )
    return OpenImage(facts, decode, orientation, "uint16" if is_deep else None)


def _index_bits(format_name: str | None, head: bytes) -> int | None:
    """Read the size of a palette's indices, which Pillow does not tell."""
    if format_name == "BMP":
        is_os2 = head[14] == 12  # The length of its header, which has narrower fields.
        return head[24 if is_os2 else 28]
    if format_name == "GIF" and head[10] & 0x80:  # It has one palette for all frames.
        return (head[10] & 0x07) + 1
    return None
