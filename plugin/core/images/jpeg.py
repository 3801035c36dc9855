"""JPEG, through libjpeg-turbo's reduced decoding."""

import io
import re

import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from .files import TRUNCATED, File, FileFacts, OpenImage, Raster, UnreadableImage, split_alpha
from .orientation import exif_orientation, upright_size

_END_MARKER = b"\xff\xd9"
_CHANNELS = {"Gray": 1, "YCbCr": 3, "RGB": 3, "CMYK": 4, "YCCK": 4}
# After these warnings libjpeg makes pixels up. Its other warnings are about harmless oddities.
_LOST_PIXELS = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)


def open_jpeg(file: File) -> OpenImage:
    """Read the header of a JPEG, or of the first image of an MPO."""
    data = file.whole()
    if not data.endswith(_END_MARKER):
        data += _END_MARKER  # A file that lacks only this has all its pixels.
    try:
        height, width, colorspace, _ = simplejpeg.decode_jpeg_header(data)
        channels = _CHANNELS[colorspace]
    except (ValueError, KeyError):
        image = JpegImageFile(io.BytesIO(data))
        (width, height), channels = image.size, len(image.getbands())

    def decode(reduction: int) -> Raster:
        if channels != 4:
            try:
                return Raster(
                    simplejpeg.decode_jpeg(
                        data,
                        "GRAY" if channels == 1 else "RGB",
                        min_height=-(-height // reduction),
                        min_width=-(-width // reduction),
                        min_factor=reduction,
                    )
                    if reduction > 1
                    else simplejpeg.decode_jpeg(data, "GRAY" if channels == 1 else "RGB")
                )
            except (ValueError, KeyError) as complaint:
                if _LOST_PIXELS.search(str(complaint)):
                    raise UnreadableImage(TRUNCATED) from None
        return _decode_unusual(file.whole(), reduction)

    orientation = _orientation(data)
    facts = FileFacts("JPEG", *upright_size(width, height, orientation), 8, channels, file.size)
    return OpenImage(facts, decode, orientation)


def _decode_unusual(data: bytes, reduction: int) -> Raster:
    """Decode CMYK, rare subsampling and files with harmless faults. Pillow still notices truncation."""
    image = JpegImageFile(io.BytesIO(data))
    image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
    return split_alpha(np.array(image.convert("L" if image.mode == "L" else "RGB")))


def _orientation(data: bytes) -> int:
    """Walk the segments before the pixels, since EXIF can also occur inside a thumbnail or a second image."""
    at = 2 if b"Exif\0\0" in data else len(data)
    while at + 4 < len(data) and data[at] == 0xFF and data[at + 1] != 0xDA:
        if data[at + 1] == 0xFF:  # Padding.
            at += 1
            continue
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if data[at + 1] == 0xE1 and data.startswith(b"Exif\0\0", at + 4):
            return exif_orientation(data[at + 4 : end])
        at = end
    return 1
