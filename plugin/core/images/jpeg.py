"""JPEG, through libjpeg-turbo's reduced decoding."""

import io
import re

import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from .files import TRUNCATED, File, FileFacts, OpenImage, Raster, UnreadableImage, split_alpha
from .orientation import exif_orientation, upright_size

_MARKER = re.compile(rb"\xff[\xc0-\xfe]")
_PROGRESSIVE_MARKER, _END_MARKER, _SCAN_MARKER, _EXIF_MARKER = (
    b"\xff\xc2",
    b"\xff\xd9",
    b"\xff\xda",
    b"\xff\xe1",
)
_CHANNELS = {"Gray": 1, "YCbCr": 3, "RGB": 3, "CMYK": 4, "YCCK": 4}
# After these warnings libjpeg makes pixels up. Its other warnings are about harmless oddities.
_LOST_PIXELS = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)


def open_jpeg(file: File) -> OpenImage:
    """Read the header of a JPEG, or of the first image of an MPO."""
    try:
        header, (height, width, channels) = file.head, _read_header(file.head)
    except ValueError, KeyError:  # It is unusual, or a large preview comes before it.
        header = _with_end_marker(file.whole())
        try:
            height, width, channels = _read_header(header)
        except ValueError, KeyError:
            image = JpegImageFile(io.BytesIO(header))
            (width, height), channels = image.size, len(image.getbands())

    def decode(reduction: int) -> Raster:
        stored = file.whole()
        data = _with_end_marker(stored)
        # Zero is the full size. Asked for by number, a tiny image could come at 7/8, rounded up.
        rows, columns = (-(-height // reduction), -(-width // reduction)) if reduction > 1 else (0, 0)
        colours = "GRAY" if channels == 1 else "RGB"
        try:
            values = simplejpeg.decode_jpeg(data, colours, min_height=rows, min_width=columns)
        except (ValueError, KeyError) as complaint:
            if _LOST_PIXELS.search(str(complaint)):
                raise UnreadableImage(TRUNCATED) from None
            return _decode_unusual(stored, reduction)
        if reduction > 1:
            # A last row or column that is mostly padding would shift the rest once it is stretched.
            values = values[: round(height / reduction) or 1, : round(width / reduction) or 1]
        return Raster(values)

    orientation = _orientation(header)
    facts = FileFacts("JPEG", *upright_size(width, height, orientation), 8, channels, file.size)
    return OpenImage(facts, decode, orientation)


def _read_header(data: bytes) -> tuple[int, int, int]:
    height, width, colorspace, _ = simplejpeg.decode_jpeg_header(data)
    return height, width, _CHANNELS[colorspace]


def _with_end_marker(data: bytes) -> bytes:
    """Close a file that may lack only its end marker. If it lacks pixels too, libjpeg still says so."""
    if data.endswith(_END_MARKER):
        return data
    data = data.rstrip(b"\0")  # An unfinished download's zeros would pass for pixels.
    # Cut between two scans, a progressive file would pass for whole.
    return data if _PROGRESSIVE_MARKER in data else data + _END_MARKER


def _decode_unusual(data: bytes, reduction: int) -> Raster:
    """Decode rare subsampling and files with harmless faults. Pillow still notices truncation."""
    image = JpegImageFile(io.BytesIO(data))
    image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
    return split_alpha(np.array(image.convert("L" if image.mode == "L" else "RGB")))


def _orientation(data: bytes) -> int:
    """Walk the segments before the pixels, since EXIF can also occur inside a thumbnail or a second image."""
    offset = 2 if b"Exif\0\0" in data else len(data)
    while (marker := _MARKER.search(data, offset)) and marker[0] != _SCAN_MARKER:
        offset = marker.start()
        end = offset + 2 + int.from_bytes(data[offset + 2 : offset + 4])
        if marker[0] == _EXIF_MARKER and data.startswith(b"Exif\0\0", offset + 4):
            return exif_orientation(data[offset + 4 : end])
        offset = end
    return 1
