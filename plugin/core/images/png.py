"""PNG, through libpng, which unlike Pillow keeps all 16 bits of colour images."""

import struct

import imagecodecs

from .chatter import quietly
from .files import File, FileFacts, OpenImage, Raster, split_alpha
from .orientation import exif_orientation, upright_size

_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # By colour type. A palette holds RGB.


def is_deep_png(head: bytes) -> bool:
    """Tell from its first bytes whether a PNG has 16 bits a channel."""
    return head[24:25] == b"\x10"


def open_png(file: File) -> OpenImage:
    """Read the header of a PNG."""
    data = file.whole()
    chunks = _chunks_before_pixels(data)
    width, height, bit_depth, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    orientation = exif_orientation(chunks[b"eXIf"]) if b"eXIf" in chunks else 1

    def decode(reduction: int) -> Raster:
        with quietly:
            return split_alpha(imagecodecs.png_decode(data))

    facts = FileFacts(
        "PNG",
        *upright_size(width, height, orientation),
        bit_depth=bit_depth,
        channels=_CHANNELS[colour_type],
        file_size=file.size,
        multi_page=int.from_bytes(chunks.get(b"acTL", b"")[:4]) > 1,
        has_palette=colour_type == 3,
    )
    return OpenImage(facts, decode, orientation, "uint16" if bit_depth == 16 else None)


def _chunks_before_pixels(data: bytes) -> dict[bytes, bytes]:
    """Collect the chunks that a browser heeds: it ignores an orientation that follows the pixels."""
    chunks: dict[bytes, bytes] = {}
    index = 8
    while True:
        length, name = struct.unpack_from(">I4s", data, index)
        if name == b"IDAT" or not name.isalpha():
            return chunks
        chunks.setdefault(name, data[index + 8 : index + 8 + length])
        index += length + 12
