"""Components of small patches, and how much of each an image has (Alsallakh et al., 2.1.2 and 2.1.3)."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .components import Basis, Method, fit_components
from .errors import InputError
from .images import ImageReader, IntensityScale, Picture, Source, with_channels
from .images.thumbnails import rows_with_channels, shows_colour
from .progress import Report, silent
from .rows import RowFile, Rows, batch_slices
from .threads import map_in_threads, single_threaded_blas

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


class PatchReader:
    """Decodes each source once, at full resolution, and cuts patches at the same relative places in each.

    An image's patches therefore depend on nothing but its pixels. Files are read in a random order at first,
    so that the first images stand for all.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        side: int,
        per_image: int,
        seed: int,
        scale: IntensityScale | None = None,
        shuffled: int = 0,
    ) -> None:
        """Prepare to read. `shuffled` sources are drawn at random; the rest follow in their own order."""
        self._side = side
        self._places = spread_places(per_image, seed)
        self._order = np.arange(len(sources))
        if 0 < shuffled < len(sources):
            # By checksum, a file's crops stay together, and other files do not change its turn.
            turns = [zlib.crc32(source.path.encode(errors="replace"), seed) for source in sources]
            self._order = np.argsort(turns, kind="stable")
            self._order[2 * shuffled :].sort()  # Twice as many, in case some cannot be read.
        self._too_small: dict[int, str] = {}
        self.images = ImageReader([sources[position] for position in self._order.tolist()], scale)

    @property
    def kept(self) -> np.ndarray:
        """After `read`, the position of the source behind each result."""
        return np.delete(self._order, [*self.images.skipped, *self._too_small])

    @property
    def skipped(self) -> dict[int, str]:
        """The position of each source that gave no patches, and why."""
        return {int(self._order[at]): why for at, why in (self.images.skipped | self._too_small).items()}

    def read(self, report: Report = silent) -> Iterator[np.ndarray]:
        """Yield each image's patches, uint8 of shape (per_image, side, side, 1 or 3)."""
        side = self._side
        for position, patches in self.images.map(partial(_cut, self._places, side), report=report):
            if patches is None:
                reason = (
                    f"It is smaller than a patch of {side}×{side} pixels. Lower patch_size to include it."
                )
                self._too_small[position] = reason
            else:
                yield patches


def _cut(places: np.ndarray, side: int, picture: Picture) -> tuple[int, np.ndarray | None]:
    fits = min(picture.pixels.shape[:2]) >= side
    return picture.position, cut_patches(picture.pixels, places, side) if fits else None


def hold_patches(images: Iterator[np.ndarray], count: int) -> tuple[Rows, Iterator[np.ndarray]] | None:
    """Keep the patches of the first `count` images in a temporary file, in grey if all look grey.

    Returns:
        Those patches, and every image's patches again from the first. None if there are no images.
    """
    if (first := next(images, None)) is None:
        return None
    per_image, side, _, channels = first.shape
    held = RowFile((side, side, channels), np.uint8)
    in_colour = False
    for patches in chain([first], islice(images, count - 1)):
        in_colour = in_colour or shows_colour(patches.reshape(1, -1, *patches.shape[2:]))
        held = rows_with_channels(held, max(held.shape[3], patches.shape[3]))
        held.append(with_channels(patches, held.shape[3]))
    held = rows_with_channels(held, 3 if in_colour else 1)
    again = (held[start : start + per_image] for start in range(0, len(held), per_image))
    return held, chain(again, images)


def fit_patch_components(
    patches: Rows, n_components: int, method: Method, seed: int = 0, report: Report = silent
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


def mean_energies(basis: Basis, channels: int, images: Iterable[np.ndarray]) -> np.ndarray:
    """Average the squared scores of each image's patches. Over the fitted patches, that average is 1.

    Args:
        basis: Components of patches.
        channels: How many those had.
        images: For each image, uint8 patches of shape (n, side, side, 1 or 3).

    Returns:
        Shape (images, components).
    """
    filters = np.ascontiguousarray(basis.filters.T, np.float32)
    offsets = (basis.mean @ filters).astype(np.float32)

    def energy(patches: np.ndarray) -> np.ndarray:
        scores = with_channels(patches, channels).reshape(len(patches), -1).astype(np.float32) @ filters
        scores -= offsets
        return np.einsum("ij,ij->j", scores, scores) / len(scores)

    with single_threaded_blas():
        return np.fromiter(map_in_threads(energy, images), np.dtype((np.float32, (len(offsets),))))
