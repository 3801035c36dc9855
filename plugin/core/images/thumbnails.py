"""A dataset as equally sized thumbnails, in bounded memory."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ..runtime.progress import Report, silent
from ..runtime.rows import BATCH_VALUES, RowFile, batch_slices
from .decoding import Picture, Size
from .reader import ImageReader, in_batches
from .resizing import resize, with_channels

# Lossy formats leave a grey image's channels up to this many levels apart, on average and anywhere.
_MEAN_CHROMA_NOISE = 3
_PEAK_CHROMA_NOISE = 16


class ImageRows:
    """Gathers uint8 images of one size in a file: in grey if all look grey, however they were stored.

    Attributes:
        batch_size: How many images to add at a time.
    """

    def __init__(self, size: Size, channels: int | None = None) -> None:
        """With `channels`, 1 or 3, all images are converted to that."""
        self.batch_size = max(1, BATCH_VALUES // math.prod(size))
        self._rows, self._channels = RowFile((*size, channels or 1), np.uint8), channels

    def add(self, images: Sequence[np.ndarray]) -> None:
        channels = self._channels or max(self._rows.shape[3], *(image.shape[2] for image in images))
        batch = np.array([with_channels(image, channels) for image in images])
        if not self._channels and _shows_colour(batch):
            self._channels = 3
        self._convert(channels)
        self._rows.append(batch)

    def finish(self) -> RowFile:
        """Give the images, of shape (n, height, width, 1 or 3)."""
        self._convert(self._channels or 1)
        return self._rows

    def _convert(self, channels: int) -> None:
        if (old := self._rows).shape[3] != channels:
            self._rows = RowFile((*old.shape[1:3], channels), np.uint8)
            for batch in batch_slices(old):
                self._rows.append(with_channels(old[batch], channels))


def read_thumbnails(
    reader: ImageReader, size: Size, channels: int | None = None, report: Report = silent
) -> RowFile:
    """Stretch a reader's readable images or crops to one height and width, as `ImageRows` keeps them."""
    rows = ImageRows(size, channels)
    # Decoding to twice the size keeps the mean error over photos near one level in 255.
    thumbnails = reader.map(
        partial(_thumbnail, size), min_size=(2 * size[0], 2 * size[1]), work="portable", report=report
    )
    for batch in in_batches(thumbnails, rows.batch_size):
        rows.add(batch)
    return rows.finish()


def _thumbnail(size: Size, picture: Picture) -> np.ndarray:
    return resize(picture.pixels, size)


def _shows_colour(batch: np.ndarray) -> bool:
    """Tell whether any of some uint8 images has more colour than lossy saving gives a grey one."""
    if batch.shape[3] == 1:
        return False
    red, green, blue = np.moveaxis(batch, 3, 0)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return bool(chroma.max() > _PEAK_CHROMA_NOISE or chroma.mean(axis=(1, 2)).max() > _MEAN_CHROMA_NOISE)
