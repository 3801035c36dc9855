"""PGM and PPM. Pillow would cut deep PPM to 8 bits, and rescales other depths pixel by pixel in Python."""

import re

import numpy as np

from .files import TRUNCATED, File, FileFacts, OpenImage, Raster, UnreadableImage

_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d++)"
_HEADER = re.compile(rb"P([2356])" + _NUMBER * 3 + rb"\s")


def open_netpbm(file: File) -> OpenImage:
    """Read the header of a PGM or PPM, binary or plain."""
    header = _HEADER.match(file.head)
    if not header or not 0 < int(header[4]) < 1 << 16:
        raise UnreadableImage(TRUNCATED)
    variant, width, height, white = map(int, header.groups())
    channels = 1 if variant in (2, 5) else 3
    is_deep = white > 255

    def decode(reduction: int) -> Raster:
        body, count = file.whole()[header.end() :], height * width * channels
        if variant in (5, 6):
            values = np.frombuffer(body, ">u2" if is_deep else "u1", count)
        else:
            values = np.array(re.sub(rb"#[^\r\n]*", b"", body).split()[:count], np.uint16)
        if white < 255:
            values = np.rint(values.clip(max=white) * (255 / white))
        return Raster(values.astype(np.uint16 if is_deep else np.uint8).reshape(height, width, channels))

    name = "PGM" if channels == 1 else "PPM"
    facts = FileFacts(name, width, height, white.bit_length(), channels, file.size)
    return OpenImage(facts, decode, deep_type="uint16" if is_deep else None)
