"""EXIF orientation."""

import struct

import cv2
import numpy as np

_ORIENTATION_TAG = 0x0112
_FLIP_CODES = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # For cv2.flip, after any transposition.


def exif_orientation(exif: bytes) -> int:
    """Find the orientation, 1 to 8, in an EXIF block. A damaged block means upright, as in a browser.

    Pillow's parser is slow, and warns about damage that does not matter here.
    """
    exif = exif.removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (directory,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, directory)
        for entry in range(count):
            tag, _, _, value = struct.unpack_from(f"{order}HHIH", exif, directory + 2 + 12 * entry)
            if tag == _ORIENTATION_TAG and 1 <= value <= 8:
                return value
    except struct.error:
        pass
    return 1


def upright_size(width: int, height: int, orientation: int) -> tuple[int, int]:
    """Give the width and height that a stored image has once it is upright."""
    return (height, width) if orientation > 4 else (width, height)


def upright_point(x: float, y: float, orientation: int) -> tuple[float, float]:
    """Apply an orientation to a point that is given in shares of the stored image's sides."""
    if orientation > 4:
        x, y = y, x
    flip = _FLIP_CODES.get(orientation)
    return 1 - x if flip in (1, -1) else x, 1 - y if flip in (0, -1) else y


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an orientation to pixels of shape (height, width, channels)."""
    if orientation == 1:
        return pixels
    channels = pixels.shape[2]
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    if orientation in _FLIP_CODES:
        pixels = cv2.flip(pixels, _FLIP_CODES[orientation])
    return pixels.reshape(*pixels.shape[:2], channels)
