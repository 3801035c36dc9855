"""What the images look like, from one decoding of each: signals, components and mean images."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..components.pca import fit_pca, map_centred
from ..copies.fingerprints import is_blank
from ..images import ImageReader, ImageRows, Picture, in_batches, resize
from ..means.averages import average
from ..metadata.signals import SIGNALS, TRAITS, WORKING_SIDE, Measure, measure_signals, measure_traits
from ..runtime.progress import Report, silent
from ..runtime.rows import RowFile, Rows, batch_slices
from .aspects import Aspect

EXPOSURE = "highlights"
OF_CONTENT = ("x", "y", "size", "width", "tilt")
MEASURES = {
    **SIGNALS,
    **TRAITS,
    **{key: TRAITS[key]._replace(label=f"content's {TRAITS[key].label}") for key in OF_CONTENT},
    # It follows the exposure, and depends far less on what is in the picture than the mean level does.
    EXPOSURE: Measure("peak brightness", "The highest level of the thumbnail", "dull", "glaring"),
    "resolution": Measure("resolution", "The side of a square as large, in pixels", "coarse", "fine"),
    "aspect_ratio": Measure("aspect ratio", "The width divided by the height", "tall", "broad"),
}
COLOURS = ("saturation", "warmth", "green")

AXES = 30
"""Mean images are compared within this many components, so that an image costs a few numbers."""
TESTED_AXES = 10
FITTED_IMAGES = 4000


class OwnComponents(NamedTuple):
    """The components of one side.

    Attributes:
        axes: Shape (components, height, width, channels).
        ratios: The share of the side's variance along each.
        orders: Its images from each component's low end to its high end, as far as the shared basis tells.
    """

    axes: np.ndarray
    ratios: np.ndarray
    orders: np.ndarray


@dataclass(frozen=True)
class Appearance:
    """The readable images of both sides. Nothing in here depends on which side an image is on.

    Attributes:
        pixels: Thumbnails, uint8 of shape (images, height, width, 1 or 3).
        measures: In the order of `MEASURES`, shape (images, measures).
    """

    pixels: Rows
    measures: np.ndarray

    @cached_property
    def axes(self) -> np.ndarray:
        """The basis that both sides share, shape (axes, height, width, channels)."""
        return self._fit(np.arange(len(self.pixels)), AXES)[0]

    @cached_property
    def scores(self) -> np.ndarray:
        """Shape (images, axes). They are not centred, so a change of exposure scales them."""
        black = np.zeros(math.prod(self.pixels.shape[1:]))
        filters = self.axes.reshape(-1, len(black)).T.astype(np.float32) / 255
        return np.concatenate(list(map_centred(lambda batch: batch @ filters, self.pixels, black)))

    @property
    def features(self) -> np.ndarray:
        """Everything that is known of each image, shape (images, features)."""
        return np.hstack([self.measures, self.scores])

    def aspects(self) -> Iterator[Aspect]:
        """Yield each signal, the leading components and the mean image."""
        for (key, measure), values in zip(MEASURES.items(), self.measures.T, strict=True):
            if self.pixels.shape[3] == 3 or key not in COLOURS:
                yield Aspect("signal", measure.label, values[:, None], subject=key)
        for number in range(min(TESTED_AXES, len(self.axes))):
            scores = self.scores[:, number, None]
            yield Aspect("component", f"PC {number + 1}", scores, pictures=partial(self._axis, number))
        yield Aspect("mean", "mean image", self.scores, pictures=partial(self._means, None))

    def class_means(self, members: Mapping[str, np.ndarray]) -> Iterator[Aspect]:
        """Yield the mean image of each class, given its images."""
        # With equal weight on each axis, the images' variation in brightness does not drown a small class.
        balanced = self.scores / self.scores.std(axis=0)
        for name, items in members.items():
            if len(items) < len(self.scores):
                pictures = partial(self._means, items)
                yield Aspect("mean", "mean image", balanced[items], items, name, pictures)

    def equal_across(self, in_b: np.ndarray) -> np.ndarray:
        """Tell for each image whether the other side has one with the same pixels, unless it is blank."""
        thumbnails = (each for batch in batch_slices(self.pixels) for each in self.pixels[batch])
        digests = [hashlib.sha256(each).digest()[:16] for each in thumbnails]
        shared = set(compress(digests, in_b)).intersection(compress(digests, ~in_b))
        is_shared = np.array([digest in shared for digest in digests])
        for position in np.flatnonzero(is_shared):
            is_shared[position] = not is_blank(self.pixels[position : position + 1][0])
        return is_shared

    def own_components(self, positions: np.ndarray, count: int) -> OwnComponents:
        """Fit some images alone. Signs follow the shared basis, so that like axes of two sides look alike."""
        axes, ratios = self._fit(positions, count)
        overlaps = np.tensordot(axes, self.axes, ((1, 2, 3), (1, 2, 3)))
        signs = np.array([np.copysign(1, max(row, key=abs, default=1)) for row in overlaps])
        scores = self.scores[positions] @ overlaps.T * signs
        return OwnComponents(axes * signs[:, None, None, None], ratios, positions[scores.argsort(axis=0).T])

    def _fit(self, positions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Find up to `count` principal axes of some images, and the share of the variance along each."""
        spread_out = positions[:: math.ceil(len(positions) / FITTED_IMAGES)]
        _, axes, variances, total = fit_pca(self.pixels[spread_out], count)
        return axes.reshape(-1, *self.pixels.shape[1:]), variances / (total or 1)

    def _axis(self, number: int, in_b: np.ndarray) -> np.ndarray:
        """Give a component, turned to point at side A and at side B."""
        scores = self.scores[:, number]
        towards_b = self.axes[number] * (1 if scores[in_b].mean() > scores[~in_b].mean() else -1)
        return np.array([-towards_b, towards_b])

    def _means(self, items: np.ndarray | None, in_b: np.ndarray) -> np.ndarray:
        pixels, sides = self.pixels, in_b
        if items is not None:
            pixels, sides = _Chosen(pixels, items), in_b[items]
        return average(pixels, [np.flatnonzero(~sides), np.flatnonzero(sides)]).means


@dataclass(frozen=True)
class _Chosen:
    """Some of the rows, read only when they are asked for."""

    rows: Rows
    positions: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.rows.shape[1:])

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: slice | np.ndarray, /) -> np.ndarray:
        return self.rows[self.positions[index]]


def read_appearance(reader: ImageReader, size: tuple[int, int], report: Report = silent) -> Appearance:
    """Decode each image once. Afterwards, the reader knows which ones it had to skip."""
    pixels, measures = ImageRows(size), RowFile((len(MEASURES),), np.float32)
    measured = reader.map(
        partial(_measure, size), min_size=(2 * WORKING_SIDE,) * 2, work="portable", report=report
    )
    for batch in in_batches(measured, pixels.batch_size):
        thumbnails, rows = zip(*batch, strict=True)
        pixels.add(thumbnails)
        measures.append(np.array(rows))
    return Appearance(pixels.finish(), measures[:])


def _measure(size: tuple[int, int], picture: Picture) -> tuple[np.ndarray, Sequence[float]]:
    thumbnail, (height, width) = resize(picture.pixels, size), picture.full_size
    return thumbnail, [
        *measure_signals(picture.pixels).tolist(),
        *measure_traits(picture.pixels).tolist(),
        int(thumbnail.max()) / 255,
        math.sqrt(height * width),
        width / height,
    ]
