"""Everything that is measured of a dataset's images, in one decode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from ..cluster import map_batches
from ..images import ImageReader, Picture, resize, with_channels
from ..progress import Report, silent
from ..rows import RowFile, Rows
from .statistics import FINEST_SIDE, SIDE, describe_pixels
from .traits import TRAITS, measure

BATCH = 64

Describe = Callable[[np.ndarray], dict[str, np.ndarray]]
"""Turns uint8 thumbnails (n, SIDE, SIDE, 3) into named blocks of features, each of shape (n, width).

Every block but the one called "other" is an aspect.
"""


@dataclass(frozen=True)
class Features:
    """What was measured of some images.

    Attributes:
        rows: The general features that images are judged on, shape (n, width).
        aspects: The first column and the end of each block of features in which distance tells of oddness.
        traits: The plain measurements that reasons are made from, shape (n, len(TRAITS)).
    """

    rows: Rows
    aspects: Sequence[tuple[int, int]]
    traits: np.ndarray


def read_features(reader: ImageReader, describe: Describe, report: Report = silent) -> Features:
    """Measure every image that `reader` can read. The features go to a temporary file."""
    measured = reader.map(_measure, min_size=(FINEST_SIDE, FINEST_SIDE), report=report)
    rows: RowFile | None = None
    traits = np.empty((len(reader.sources), len(TRAITS)), np.float32)
    aspects = []
    batches = iter(lambda: list(islice(measured, BATCH)), [])
    for blocks, batch_traits in map_batches(partial(_describe_batch, describe), batches):
        ends = np.cumsum([0, *(block.shape[1] for block in blocks.values())]).tolist()
        aspects = [(ends[at], ends[at + 1]) for at, name in enumerate(blocks) if name != "other"]
        rows = rows or RowFile((ends[-1],), np.float16)
        traits[len(rows) : len(rows) + len(batch_traits)] = batch_traits
        rows.append(np.hstack(list(blocks.values())))
    return Features(rows or np.empty((0, 0)), aspects, traits[: len(rows or ())])


def _measure(picture: Picture) -> tuple[np.ndarray, ...]:
    thumbnail = with_channels(resize(picture.pixels, (SIDE, SIDE)), 3)
    return thumbnail, describe_pixels(picture.pixels, thumbnail), measure(picture.pixels, thumbnail)


def _describe_batch(
    describe: Describe, batch: list[tuple[np.ndarray, ...]]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    thumbnails, statistics, traits = map(np.array, zip(*batch, strict=True))
    return {"statistics": statistics, **describe(thumbnails)}, traits
