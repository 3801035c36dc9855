"""A dataset as equally sized thumbnails, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..progress import Report, silent
from ..rows import BATCH_VALUES, RowFile, Rows, batch_slices
from .reader import ImageReader, Source
from .resizing import resize, with_channels
from .scale import IntensityScale

# Lossy formats leave a grey image's channels up to this many levels apart, on average and anywhere.
_MEAN_CHROMA_NOISE = 3
_PEAK_CHROMA_NOISE = 16


@dataclass(frozen=True)
class Thumbnails:
    """The readable sources, resized.

    Attributes:
        pixels: uint8, shape (len(kept), height, width, 1 or 3).
        kept: The position among the sources of each row.
        skipped: The position of each other source, and why it could not be read.
        scale: The intensity scale to store with a run, if any image needed one.
        notes: What a user should know about how the files were read.
    """

    pixels: Rows
    kept: np.ndarray
    skipped: dict[int, str]
    scale: IntensityScale | None
    notes: list[str]


def read_thumbnails(
    sources: Sequence[Source],
    size: tuple[int, int],
    *,
    channels: int | None = None,
    scale: IntensityScale | None = None,
    report: Report = silent,
) -> Thumbnails:
    """Decode images or crops and stretch them to one size.

    Args:
        sources: What to read. Keep the crops of one file together, so that it is decoded once.
        size: The height and width.
        channels: 1 or 3. By default 1 if every readable image looks grey, however it is stored.
        scale: A stored run's scale, to read new images as it read its own.
        report: Hears the progress.
    """
    height, width = size
    reader = ImageReader(sources, scale)
    # Decoding to twice the size keeps the mean error over photos near one level in 255.
    thumbnails = reader.map(
        lambda picture: resize(picture.pixels, size), min_size=(2 * height, 2 * width), report=report
    )
    rows = RowFile((height, width, channels or 1), np.uint8)
    has_colour = False
    while images := list(islice(thumbnails, max(1, BATCH_VALUES // (height * width)))):
        stored = channels or max(rows.shape[3], *(image.shape[2] for image in images))
        batch = np.array([with_channels(image, stored) for image in images])
        has_colour = has_colour or (not channels and shows_colour(batch))
        rows = rows_with_channels(rows, stored)
        rows.append(batch)
    rows = rows_with_channels(rows, channels or (3 if has_colour else 1))
    return Thumbnails(rows, reader.kept, reader.skipped, reader.scale, reader.notes)


def shows_colour(batch: np.ndarray) -> bool:
    """Tell whether any of some uint8 images has more colour than lossy saving gives a grey one."""
    if batch.shape[3] == 1:
        return False
    red, green, blue = np.moveaxis(batch, 3, 0)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return bool(chroma.max() > _PEAK_CHROMA_NOISE or chroma.mean(axis=(1, 2)).max() > _MEAN_CHROMA_NOISE)


def rows_with_channels(rows: RowFile, channels: int) -> RowFile:
    """Make stored images grey (1) or RGB (3), in a new file unless they are so already."""
    if rows.shape[3] == channels:
        return rows
    converted = RowFile((*rows.shape[1:3], channels), np.uint8)
    for batch in batch_slices(rows):
        converted.append(with_channels(rows[batch], channels))
    return converted
