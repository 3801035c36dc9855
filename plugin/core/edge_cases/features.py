"""Everything that is measured of a dataset's images, in one decode."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from ..images import ImageReader, Picture, Reads, Request, resize, with_channels
from ..metadata import signals
from ..runtime.cluster import on_workers
from ..runtime.rows import RowFile, Rows
from .statistics import FINEST_SIDE, SIDE, describe_pixels
from .traits import TRAITS, measure

BATCH = 64


class Network(Protocol):
    """What describes images."""

    threads: int
    """How many threads may call `describe` at once."""

    def describe(self, thumbnails: np.ndarray) -> dict[str, np.ndarray]:
        """Turn uint8 (n, SIDE, SIDE, 3) into blocks of shape (n, width). All but "other" are aspects."""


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


def features_of(reader: ImageReader, network: Network, version: int = signals.VERSION) -> Reads[Features]:
    """Measure every readable image, with a `version` of the signals. The features go to a temporary file."""
    rows: RowFile | None = None
    traits = np.empty((len(reader.sources), len(TRAITS)), np.float32)
    aspects = []

    def store(described: Iterable[tuple[dict[str, np.ndarray], np.ndarray]]) -> None:
        nonlocal rows, aspects
        for blocks, batch_traits in described:
            ends = np.cumsum([0, *(block.shape[1] for block in blocks.values())]).tolist()
            aspects = [(ends[index], ends[index + 1]) for index, name in enumerate(blocks) if name != "other"]
            rows = rows or RowFile((ends[-1],), np.float16)
            traits[len(rows) : len(rows) + len(batch_traits)] = batch_traits
            rows.append(np.hstack(list(blocks.values())))

    with on_workers(partial(_describe_batch, network), network.threads) as describing:
        # The model can tell grain from grain, so images that are scored later must be decoded just alike.
        yield Request(
            reader,
            partial(_measure, version),
            lambda batch: store(describing.push(batch)),
            BATCH,
            (FINEST_SIDE,) * 2,
            exactly=True,
        )
        store(describing.drain())
    return Features(rows or np.empty((0, 0)), aspects, traits[: len(rows or ())])


def _measure(version: int, picture: Picture) -> tuple[np.ndarray, ...]:
    thumbnail = with_channels(resize(picture.pixels, (SIDE, SIDE)), 3)
    return thumbnail, describe_pixels(picture.pixels, thumbnail), measure(picture.pixels, thumbnail, version)


def _describe_batch(
    network: Network, batch: list[tuple[np.ndarray, ...]]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    thumbnails, statistics, traits = map(np.array, zip(*batch, strict=True))
    return {"statistics": statistics, **network.describe(thumbnails)}, traits
