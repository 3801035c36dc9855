"""One image at a size for looking at."""

import numpy as np

from .decoding import Picture, Source
from .files import UnreadableImage
from .reader import ImageReader
from .resizing import resize
from .scale import IntensityScale


def read_preview(source: Source, longest_side: int, scale: IntensityScale | None = None) -> np.ndarray:
    """Read an image or crop as uint8 of shape (height, width, 1 or 3), in proportion and never enlarged.

    Without a scale, a deep image gets one of its own, so it may look brighter than the analyses saw it.

    Raises:
        UnreadableImage: With the reason and the remedy.
    """
    reader = ImageReader([source], scale)
    previews = list(
        reader.map(
            lambda picture: shrink_to_fit(picture, longest_side), min_size=(longest_side, longest_side)
        )
    )
    if not previews:
        raise UnreadableImage(reader.skipped[0])
    return previews[0]


def shrink_to_fit(picture: Picture, longest_side: int) -> np.ndarray:
    """Make a picture's preview. With `ImageReader.map`, this previews a whole dataset on one scale."""
    height, width = picture.full_size
    factor = min(1, longest_side / max(height, width))
    size = (max(1, round(height * factor)), max(1, round(width * factor)))
    return np.ascontiguousarray(resize(picture.pixels, size))
