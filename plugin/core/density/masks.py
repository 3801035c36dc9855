"""Reading masks, and splitting a semantic mask into its classes."""

import io
import zlib
from collections.abc import Mapping

import numpy as np
from PIL import Image

from .rectangles import MalformedLabel, from_values

MOST_UNNAMED_VALUES = 1000
JPEG_SUFFIXES = (".jpg", ".jpeg")

StoredMask = bytes | str
"""A compressed .npy array, as FiftyOne keeps one in its database, or the path of an image."""


def is_background(name: str) -> bool:
    """Tell whether a class of a semantic mask goes by a name that usually stands for the background."""
    return name.casefold() in ("0", "background")


def read_mask(stored: StoredMask, palette_as_colours: bool = False) -> np.ndarray:
    """Read a mask as shape (height, width), or (height, width, 3) if it has colours."""
    try:
        if isinstance(stored, bytes):
            mask = np.load(io.BytesIO(zlib.decompress(stored)), allow_pickle=False)
        else:
            with Image.open(stored) as image:
                mask = np.asarray(image.convert("RGB") if palette_as_colours and image.mode == "P" else image)
    except FileNotFoundError:
        raise MalformedLabel("The mask's file is missing. Correct the label's mask_path.") from None
    except OSError, ValueError, SyntaxError, EOFError, zlib.error, Image.DecompressionBombError:
        raise MalformedLabel("The mask is damaged, or is not an image. Write it again.") from None
    if mask.ndim not in (2, 3) or not mask.size or mask.dtype.kind not in "buif":
        raise MalformedLabel("The mask is not a picture of numbers. Correct or delete the label.")
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask, posinf=0, neginf=0)
    return mask if mask.ndim == 2 else mask[..., :3] if mask.shape[2] >= 3 else mask[..., 0]


def read_instance(stored: StoredMask) -> np.ndarray:
    """Read an object's mask as booleans of shape (height, width)."""
    mask = read_mask(stored) != 0
    return mask if mask.ndim == 2 else mask.any(axis=2)


def read_classes(stored: StoredMask, targets: Mapping[int | str, str]) -> dict[str, np.ndarray]:
    """Read a semantic mask as the rectangles of each class in it.

    Args:
        stored: A mask of indices, palette entries or colours.
        targets: The class of each index, or of each colour such as "#ff0000". A value that is not listed is
            a class named after itself, except that zero is then background.
    """
    names = {str(value).lower(): name for value, name in targets.items()}
    by_colour = any(value.startswith("#") for value in names)
    mask = read_mask(stored, palette_as_colours=by_colour)
    if isinstance(stored, str) and stored.lower().endswith(JPEG_SUFFIXES):
        mask = _without_jpeg_noise(mask)
    if mask.ndim == 2 and by_colour:
        mask = np.dstack([mask] * 3)
    elif mask.ndim == 3 and not by_colour and (mask == mask[..., :1]).all():
        mask = mask[..., 0]
    spelling = "#{:06x}" if mask.ndim == 3 else "{}"
    if mask.ndim == 3:
        red, green, blue = np.moveaxis(mask, 2, 0).astype(np.int32)
        mask = red << 16 | green << 8 | blue

    runs, values = from_values(mask)
    order = values.argsort(kind="stable")
    runs, values = runs.T.take(order, axis=1).T, values[order]
    starts = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()]
    if len(starts) > len(names) + MOST_UNNAMED_VALUES:
        raise MalformedLabel("The mask has too many values to be classes. Save it in a lossless format.")
    classes: dict[str, np.ndarray] = {}
    for start, stop in zip(starts, [*starts[1:], None], strict=True):
        value = spelling.format(int(values[start]))
        if values[start] or value in names or not names:
            name, part = names.get(value, value), runs[start:stop]
            classes[name] = np.concatenate([classes[name], part]) if name in classes else part
    if not classes:
        raise MalformedLabel("The mask is all background.")
    return classes


def _without_jpeg_noise(mask: np.ndarray) -> np.ndarray:
    """Snap each channel to 0 or 255. JPEG blurs every edge, and each blurred value would be a class."""
    return np.where(mask > 127, np.uint8(255), np.uint8(0))
