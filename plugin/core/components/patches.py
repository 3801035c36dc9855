"""Components of small patches, and how much of each an image has (Alsallakh et al., 2.1.2 and 2.1.3)."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..errors import InputError
from ..images import ImageReader, ImageRows, IntensityScale, Picture, Source, in_batches, with_channels
from ..runtime.progress import Report, silent
from ..runtime.rows import Rows, batch_slices
from ..runtime.threads import map_in_threads, single_threaded_libraries
from .basis import Basis, Method, fit_components

ICA_VALUES = 1 << 26  # ICA holds its patches in memory and passes over them many times.
PLASTIC_NUMBER = 1.324717957244746


def spread_places(count: int, seed: int) -> np.ndarray:
    """Choose random places in the unit square, shape (count, 2), that leave no large gaps.

    This is the R2 sequence from a random start. Averages over it settle faster than over independent draws.
    """
    steps = np.arange(count)[:, None] / PLASTIC_NUMBER ** np.array([1, 2])
    return (np.random.default_rng(seed).random(2) + steps) % 1


def cut_patches(pixels: np.ndarray, places: np.ndarray, side: int) -> np.ndarray:
    """Copy a square out of (height, width, channels) uint8 pixels at each of `places`.

    Returns:
        Shape (len(places), side, side, channels).
    """
    height, width, channels = pixels.shape
    tops, lefts = (places * (height - side + 1, width - side + 1)).astype(int).T
    # With a patch's row as one element, NumPy copies it in one move rather than byte by byte.
    lines = sliding_window_view(pixels.ravel(), side * channels).view(f"V{side * channels}")[::channels, 0]
    starts = (tops * width + lefts)[:, None] + width * np.arange(side)
    return lines[starts].view(np.uint8).reshape(-1, side, side, channels)


class Held(NamedTuple):
    """The patches of some images.

    Attributes:
        patches: Image after image, uint8 of shape (n, side, side, 1 or 3).
        positions: Of those images.
        untried: The positions of the images that have not been read.
    """

    patches: Rows
    positions: np.ndarray
    untried: np.ndarray


class PatchReader(ImageReader):
    """Decodes each source once, at full resolution, and cuts patches at the same relative places in each.

    An image's patches therefore depend on nothing but its pixels.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        side: int,
        per_image: int,
        seed: int,
        scale: IntensityScale | None = None,
    ) -> None:
        super().__init__(sources, scale)
        self._side, self._places, self._seed = side, spread_places(per_image, seed), seed

    def hold(self, count: int, report: Report = silent) -> Held:
        """Keep the patches of up to `count` images, drawn at random, in a temporary file."""
        rows, positions = ImageRows((len(self._places) * self._side, self._side)), list[int]()
        order = self._random_order() if count < len(self.sources) else np.arange(len(self.sources))
        tried = 0
        while len(positions) < count and tried < len(order):  # Others stand in for those that fail.
            drawn = order[tried : tried + count - len(positions)]
            tried += len(drawn)
            for batch in in_batches(self._cut_each(drawn, np.asarray, report), rows.batch_size):
                rows.add([patches.reshape(-1, *patches.shape[2:]) for _, patches in batch])
                positions += [position for position, _ in batch]
        patches = rows.finish()
        shape = (self._side, self._side, patches.shape[3])
        return Held(patches.reshaped(shape), np.array(positions, int), np.sort(order[tried:]))

    def energies(self, basis: Basis, held: Held | None = None, report: Report = silent) -> np.ndarray:
        """Give `mean_energy` for each of `kept`, shape (images, components). What is `held` is not read."""
        energies = np.empty((len(self.sources), len(basis.filters)), np.float32)
        energy, count = mean_energy(basis, self._side), len(self._places)
        if held:
            images = (held.patches[start : start + count] for start in range(0, len(held.patches), count))
            with single_threaded_libraries():
                energies[held.positions] = list(map_in_threads(energy, images))
        unread = held.untried if held else np.arange(len(energies))
        for position, values in self._cut_each(unread, energy, report):
            energies[position] = values
        return energies[self.kept]

    def _cut_each(
        self, positions: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray], report: Report
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the position of each image that is large enough, and what `reduce` makes of its patches."""
        too_small = (
            f"It is smaller than a patch of {self._side}×{self._side} pixels. Lower patch_size to include it."
        )
        cut = partial(_cut, self._places, self._side, reduce)
        for position, result in self.map(cut, only=positions, work="heavy", report=report):
            if result is None:
                self.skipped[position] = too_small
            else:
                yield position, result

    def _random_order(self) -> np.ndarray:
        # By checksum, a file's crops stay together, and other files do not change its turn.
        turns = [zlib.crc32(source.path.encode(errors="replace"), self._seed) for source in self.sources]
        return np.argsort(turns, kind="stable")


def _cut(
    places: np.ndarray, side: int, reduce: Callable[[np.ndarray], np.ndarray], picture: Picture
) -> tuple[int, np.ndarray | None]:
    fits = min(picture.pixels.shape[:2]) >= side
    return picture.position, reduce(cut_patches(picture.pixels, places, side)) if fits else None


def fit_patch_components(
    patches: Rows, n_components: int | None, method: Method, seed: int = 0, report: Report = silent
) -> Basis:
    """Find the principal or independent components of patches, shape (n, side, side, channels)."""
    if all((patches[batch] == patches[:1]).all() for batch in batch_slices(patches)):
        raise InputError(
            "Every patch is the same, so there are no components. Select images with more in them."
        )
    most = ICA_VALUES // math.prod(patches.shape[1:])
    if method == "ica" and len(patches) > most:
        patches = patches[np.sort(np.random.default_rng(seed).choice(len(patches), most, replace=False))]
    return fit_components(patches, n_components, method, seed, report)


def mean_energy(basis: Basis, side: int) -> Callable[[np.ndarray], np.ndarray]:
    """Make the function that averages the squared scores of one image's patches, (n, side, side, 1 or 3).

    Over the patches that `basis` was fitted on, that average is 1.
    """
    filters = np.ascontiguousarray(basis.filters.T, np.float32)
    return partial(_energy, filters, (basis.mean @ filters).astype(np.float32), len(filters) // side**2)


def _energy(filters: np.ndarray, offsets: np.ndarray, channels: int, patches: np.ndarray) -> np.ndarray:
    scores = with_channels(patches, channels).reshape(len(patches), -1).astype(np.float32) @ filters
    scores -= offsets
    return np.einsum("ij,ij->j", scores, scores) / len(scores)
