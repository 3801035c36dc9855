"""What a dataset's images show: an embedding of each, and its most distinct patches."""

from functools import partial
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from ..images import Encoder, ImageReader, Picture, in_batches, resize, with_channels
from ..runtime.progress import Report, silent
from ..runtime.rows import RowFile, Rows

VERSION = 1
"""Of the resizing, the pooling, the choice of patches and the drawn text. Raise it when any changes."""

SIDE = 126
"""Every image is seen at this size, for a third of what `CLOSE_SIDE` costs."""
CLOSE_SIDE = 224
CELLS = SIDE // 14
"""Patches along each side."""
WIDTH = 384
PATCHES = 16
ROWS_A_BATCH = 1024

_RECORD = np.dtype([("embedding", np.float16, 2 * WIDTH), ("patches", np.int8, (PATCHES, WIDTH))])


class Describer(Protocol):
    """An `Embedder`, without the import of torch."""

    name: str

    def describe(self, images: np.ndarray) -> dict[str, np.ndarray]: ...


class Contents(NamedTuple):
    """What some images show.

    Attributes:
        embeddings: Shape (n, 2 * WIDTH).
        patches: int8, shape (n, PATCHES, WIDTH).
    """

    embeddings: Rows
    patches: Rows


def read_contents(
    reader: ImageReader, embedder: Describer, side: int = SIDE, report: Report = silent
) -> Contents:
    """Describe every readable image. The results go to temporary files."""
    encoder = Encoder(f"contents {VERSION} {side} {embedder.name}", partial(_encode, embedder))
    embeddings, patches = RowFile((2 * WIDTH,), np.float16), RowFile((PATCHES, WIDTH), np.int8)
    for batch in in_batches(
        reader.encode(partial(framed, side), encoder, (side, side), report), ROWS_A_BATCH
    ):
        records = np.frombuffer(b"".join(batch), _RECORD)
        embeddings.append(records["embedding"])
        patches.append(records["patches"])
    return Contents(embeddings, patches)


def framed(side: int, picture: Picture) -> np.ndarray:
    """Stretch a picture to a square in RGB. A small one is recognised better if enlarged sharply."""
    height, width = picture.pixels.shape[:2]
    shrunk = with_channels(resize(picture.pixels, (min(height, side), min(width, side))), 3)
    return cv2.resize(shrunk, (side, side), interpolation=cv2.INTER_CUBIC)


def most_distinct(patches: np.ndarray, count: int = PATCHES) -> np.ndarray:
    """Keep the patches of each image that are least like each other, of shape (n, cells, width).

    These hold an image's defects as surely as all would. And as the choice knows nothing of the dataset, it
    can be cached.
    """
    units = patches / np.linalg.norm(patches, axis=2, keepdims=True)
    cosines, images = units @ units.mT, np.arange(len(patches))
    nearest, chosen = cosines.mean(axis=2), []
    for _ in range(count):
        chosen.append(nearest.argmin(axis=1))
        nearest = np.maximum(nearest, cosines[images, chosen[-1]])
    return patches[images[:, None], np.transpose(chosen)]


def _encode(embedder: Describer, images: list[np.ndarray]) -> list[bytes]:
    described, records = embedder.describe(np.array(images)), np.empty(len(images), _RECORD)
    records["embedding"] = described["embedding"]
    records["patches"] = most_distinct(described["patches"]).round().clip(-127, 127)
    return [each.tobytes() for each in records]
