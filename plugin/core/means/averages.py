"""The mean images of groups, their modes, and how far each image is from its mean (Alsallakh et al., 2.3)."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..images import resize
from ..runtime.progress import Report, silent
from ..runtime.rows import BATCH_VALUES, Rows, batch_slices
from ..runtime.threads import map_in_threads, single_threaded_libraries

EXACT_ROWS = 256  # float32 adds up so many squared 8-bit values without rounding.
LAYOUT_SIDE = 8  # Clusters compare layouts, which small shifts and textures do not change.
FEW_GROUPS = 32  # For so few, a dense product is quicker than a sparse one.


class Moments(NamedTuple):
    """Statistics of each pixel, in levels of 255: float32 of shape (groups, height, width, channels)."""

    means: np.ndarray
    deviations: np.ndarray


class Clusters(NamedTuple):
    """The modes of all groups. Those of one group are consecutive, the largest first.

    Attributes:
        centres: Their layouts, shape (clusters, values).
        groups: The group of each, shape (clusters,).
    """

    centres: np.ndarray
    groups: np.ndarray


class Placing(NamedTuple):
    """Where images stand in their groups.

    Attributes:
        distances: Each image's root-mean-square difference from its group's mean, in levels.
        nearest: Each image's cluster.
        sums: The sum of each cluster's images, shape (clusters, height, width, channels).
    """

    distances: np.ndarray
    nearest: np.ndarray
    sums: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """How many images each cluster has."""
        return np.bincount(self.nearest, minlength=len(self.sums))


def membership(members: Sequence[np.ndarray], n_rows: int) -> sparse.csr_array:
    """Mark the groups of each row with ones, in shape (n_rows, groups)."""
    rows = np.concatenate(members)
    groups = np.repeat(np.arange(len(members)), [len(group) for group in members])
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, groups)), shape=(n_rows, len(members)))


def shrink(images: np.ndarray, side: int) -> np.ndarray:
    """Resize a batch (n, height, width, channels) to `side` by area, as float32, in two matrix products."""
    count, height, width, channels = images.shape
    down, across = (
        resize(np.eye(n, dtype=np.float32)[..., None], (side, n))[..., 0] for n in (height, width)
    )
    lines = down @ images.reshape(count, height, -1).astype(np.float32, copy=False)
    small = lines.reshape(count * side, -1) @ np.kron(across.T, np.eye(channels, dtype=np.float32))
    return small.reshape(count, side, side, channels)


def shrink_rows(pixels: Rows, positions: np.ndarray, side: int) -> np.ndarray:
    """Read and shrink the images at `positions`, a batch at a time."""
    parts = math.ceil(len(positions) * math.prod(pixels.shape[1:]) / BATCH_VALUES)
    return np.concatenate([shrink(pixels[part], side) for part in np.array_split(positions, parts)])


def average(pixels: Rows, members: Sequence[np.ndarray], report: Report = silent) -> Moments:
    """Find each group's mean image and standard deviation, in one pass.

    Args:
        pixels: uint8, shape (n, height, width, channels).
        members: For each group, the positions of its images. Groups may overlap; an empty one gives zeros.
        report: Hears the progress.
    """
    marks = membership(members, len(pixels))

    def add_up(batch: slice, images: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, here = images.reshape(len(images), -1), marks[batch]
        present = np.unique(here.indices)
        weights = here[:, present].T
        if len(present) <= FEW_GROUPS:
            weights = weights.toarray()
        return present, weights @ values, weights @ np.square(values, out=values)

    sums, squares = np.zeros((2, len(members), math.prod(pixels.shape[1:])))
    for present, batch_sums, batch_squares in _map_batches(add_up, pixels, "Averaging", report):
        sums[present] += batch_sums
        squares[present] += batch_squares
    counts = np.array([max(len(group), 1) for group in members])[:, None]
    means = sums / counts
    deviations = np.sqrt(np.maximum(squares / counts - means**2, 0))
    return Moments(*(rows.astype(np.float32).reshape(-1, *pixels.shape[1:]) for rows in (means, deviations)))


def positions_by_label(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """List where each of the labels 0 to `count` - 1 occurs."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1])


def distances_from_means(
    pixels: Rows, members: Sequence[np.ndarray], means: np.ndarray, report: Report = silent
) -> list[np.ndarray]:
    """Give the root-mean-square difference of each group's members, in rising order, from its mean."""

    def compare(batch: slice, images: np.ndarray) -> list[np.ndarray]:
        distances = []
        for positions, mean in zip(members, means, strict=True):
            first, last = np.searchsorted(positions, [batch.start, batch.stop])
            gaps = (images[positions[first:last] - batch.start] - mean).reshape(last - first, mean.size)
            distances.append(np.sqrt(np.vecdot(gaps, gaps) / mean.size))
        return distances

    by_batch = _map_batches(compare, pixels, "Measuring distances", report)
    return [np.concatenate(parts) for parts in zip(*by_batch, strict=True)]


def place(
    pixels: Rows, groups: np.ndarray, means: np.ndarray, clusters: Clusters, report: Report = silent
) -> Placing:
    """Compare each image with its group, in one pass.

    Args:
        pixels: uint8, shape (n, height, width, channels).
        groups: The group of each image, shape (n,).
        means: Shape (groups, height, width, channels).
        clusters: At least one for each group.
        report: Hears the progress.
    """
    firsts, sizes = np.searchsorted(clusters.groups, np.arange(len(means))), np.bincount(clusters.groups)
    choices = firsts[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)

    def compare(batch: slice, images: np.ndarray) -> tuple[np.ndarray, ...]:
        own, count = groups[batch], len(images)
        gaps = clusters.centres[choices[own]] - shrink(images, LAYOUT_SIDE).reshape(count, 1, -1)
        nearest = choices[own, np.vecdot(gaps, gaps).argmin(axis=1)]
        present, values = np.unique(nearest), images.reshape(count, -1)
        sums = sparse.csr_array(present[:, None] == nearest) @ values
        values -= means[own].reshape(count, -1)
        return np.sqrt(np.vecdot(values, values) / values.shape[1]), nearest, present, sums

    distances, nearest, sums = [], [], np.zeros((len(clusters.groups), *pixels.shape[1:]))
    for batch_distances, batch_nearest, present, batch_sums in _map_batches(
        compare, pixels, "Measuring distances", report
    ):
        distances.append(batch_distances)
        nearest.append(batch_nearest)
        sums[present] += batch_sums.reshape(-1, *pixels.shape[1:])
    return Placing(np.concatenate(distances), np.concatenate(nearest), sums)


def _map_batches[Result](
    function: Callable[[slice, np.ndarray], Result], pixels: Rows, stage: str, report: Report
) -> Iterator[Result]:
    """Yield `function(batch, images)`, where the images are a float32 copy that it may overwrite."""
    batches = list(batch_slices(pixels, min(BATCH_VALUES, EXACT_ROWS * math.prod(pixels.shape[1:]))))
    with single_threaded_libraries():
        results = map_in_threads(lambda batch: function(batch, pixels[batch].astype(np.float32)), batches)
        for done, result in enumerate(results):
            report(stage, done / len(batches))
            yield result
