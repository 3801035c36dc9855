"""Proposing pairs of images that share keypoints, in time and memory that grow in step with their number.

The index is locality-sensitive hashing by sorting (Charikar, 2002): descriptors are sorted by a random choice
of their bits, and each is compared with the next few. Unlike buckets, that stays quick when one is common.
"""

import numpy as np

from ..runtime.progress import Report
from .fingerprints import code_distances

SORTINGS = 32
NEIGHBOURS = 2  # In each sorting, on each side.
FAR = 40  # In bits. Most keypoints have a stranger this near.
PARTNERS = 3

_BLOCK = 1 << 14  # Descriptors, or images, at a time.


def propose_pairs(codes: np.ndarray, owners: np.ndarray, sides: np.ndarray, report: Report) -> np.ndarray:
    """Pair each image with the few that hold the nearest neighbours of its keypoints.

    Args:
        codes: The descriptors of all keypoints.
        owners: The image of each, in rising order.
        sides: A number for each image. Only images with different numbers are paired.
        report: Hears the progress.

    Returns:
        A row for each pair, with the lower number first.
    """
    nearest, distances = np.zeros(len(codes), np.int32), np.full(len(codes), FAR, np.int16)
    rng = np.random.default_rng(0)
    for done in range(SORTINGS):
        report("Looking for similar images", done / SORTINGS)
        order = _sorted_by_bytes(codes, rng.permutation(32)[:8])
        for start in range(0, len(order), _BLOCK):
            rows = order[start : start + _BLOCK + NEIGHBOURS]
            block, images = codes.take(rows, axis=0), owners[rows]
            side = sides[images]
            for step in range(1, NEIGHBOURS + 1):
                before, after = block[:-step], block[step:]
                found = np.minimum(code_distances(before, after), code_distances(before, after[:, ::-1]))
                close = np.flatnonzero((found < FAR) & (side[:-step] != side[step:]))
                for own, other in ((close, close + step), (close + step, close)):
                    better = found[close] < distances[rows[own]]
                    distances[rows[own[better]]] = found[close[better]]
                    nearest[rows[own[better]]] = images[other[better]]
    bounds = np.searchsorted(owners, np.arange(_BLOCK, owners.max(initial=0) + 1, _BLOCK))
    blocks = zip(*(np.split(each, bounds) for each in (owners, nearest, FAR - distances)), strict=True)
    return np.unique(np.sort(np.concatenate([_most_voted(*block) for block in blocks]), axis=1), axis=0)


def _sorted_by_bytes(codes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Sort descriptors by eight of their bytes, such that one and its mirror image land together."""
    keys = np.empty(len(codes), np.uint64)
    for start in range(0, len(codes), _BLOCK):
        block = codes[start : start + _BLOCK].view(np.uint8).reshape(-1, 32)
        plain, mirrored = (block.take(each, axis=1).view(np.uint64)[:, 0] for each in (chosen, chosen ^ 16))
        keys[start : start + _BLOCK] = np.minimum(plain, mirrored)
    return np.argsort(keys)


def _most_voted(voters: np.ndarray, choices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    cast = weights > 0
    pairs, pair_of = np.unique(voters[cast].astype(np.int64) << 32 | choices[cast], return_inverse=True)
    voters, choices = np.divmod(
        pairs[np.lexsort([-np.bincount(pair_of, weights[cast]), pairs >> 32])], 1 << 32
    )
    ranks = np.arange(len(voters)) - np.searchsorted(voters, voters)
    return np.column_stack([voters, choices])[ranks < PARTNERS].astype(np.int32)
