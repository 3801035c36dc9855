"""Everything that is measured of a dataset's images, in one decode."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from ..images import Encoder, ImageReader, Picture, in_batches, resize, with_channels
from ..metadata import signals
from ..runtime.progress import Report, silent
from ..runtime.rows import RowFile, Rows
from .statistics import FINEST_SIDE, SIDE, describe_pixels
from .traits import TRAITS, measure

VERSION = 1
"""Of the statistics, the traits and the networks' pooling. Raise it when any changes, as they are cached."""

ROWS_A_BATCH = 1024


class Network(Protocol):
    """What describes images."""

    name: str
    """Tells it from any network that would describe an image differently."""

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


def read_features(
    reader: ImageReader, network: Network, version: int = signals.VERSION, report: Report = silent
) -> Features:
    """Measure every readable image, with a `version` of the signals. The features go to a temporary file."""
    blank = np.zeros((SIDE, SIDE, 3), np.uint8)
    blocks = _blocks(network, blank[None], describe_pixels(blank, blank)[None])
    ends = np.cumsum([0, *(block.shape[1] for block in blocks.values())]).tolist()
    aspects = [(ends[index], ends[index + 1]) for index, name in enumerate(blocks) if name != "other"]
    record = np.dtype([("traits", np.float32, len(TRAITS)), ("features", np.float16, ends[-1])])

    encoder = Encoder(f"edge cases {VERSION} {version} {network.name}", partial(_encode, network, record))
    # The model can tell grain from grain, so images that are scored later must be decoded just alike.
    encoded = reader.encode(partial(_measure, version), encoder, (FINEST_SIDE, FINEST_SIDE), report)
    rows, traits = RowFile((ends[-1],), np.float16), np.empty((len(reader.sources), len(TRAITS)), np.float32)
    for batch in in_batches(encoded, ROWS_A_BATCH):
        records = np.frombuffer(b"".join(batch), record)
        traits[len(rows) : len(rows) + len(batch)] = records["traits"]
        rows.append(records["features"])
    return Features(rows, aspects, traits[: len(rows)])


def _measure(version: int, picture: Picture) -> tuple[np.ndarray, ...]:
    thumbnail = with_channels(resize(picture.pixels, (SIDE, SIDE)), 3)
    return thumbnail, describe_pixels(picture.pixels, thumbnail), measure(picture.pixels, thumbnail, version)


def _encode(network: Network, record: np.dtype, measured: list[tuple[np.ndarray, ...]]) -> list[bytes]:
    thumbnails, statistics, traits = map(np.array, zip(*measured, strict=True))
    records = np.empty(len(measured), record)
    records["traits"] = traits
    records["features"] = np.hstack(list(_blocks(network, thumbnails, statistics).values()))
    return [each.tobytes() for each in records]


def _blocks(network: Network, thumbnails: np.ndarray, statistics: np.ndarray) -> dict[str, np.ndarray]:
    return {"statistics": statistics, **network.describe(thumbnails)}
