"""Deciding whether pairs of images are copies."""

import numpy as np

from ..runtime.progress import Report
from ..runtime.threads import map_in_threads, single_threaded_libraries
from .alignment import align
from .file import FingerprintFile
from .likeness import THRESHOLD, are_alike
from .matching import LEAST_SUPPORT, guess_maps

# Two plain silhouettes can be bent to fit each other. So few keypoints must be made up for by much detail.
STRONG_SUPPORT = 3.5
MANY_WINDOWS = 12

_PAIRS_A_TASK = 128


def verify_pairs(
    prints: FingerprintFile, pairs: np.ndarray, report: Report, threshold: float = THRESHOLD
) -> np.ndarray:
    """Tell for each row of two positions whether those images are copies."""

    def verify(pairs: np.ndarray) -> np.ndarray:
        guesses = guess_maps(prints.keypoints(pairs[:, 0]), prints.keypoints(pairs[:, 1]))
        are_copies = np.zeros(len(pairs), bool)
        for pair in np.flatnonzero(guesses.support >= LEAST_SUPPORT).tolist():
            first, second = map(prints.thumbnail, pairs[pair])
            matrix = align(first, second, guesses.matrix(pair))
            least_windows = 1 if guesses.support[pair] >= STRONG_SUPPORT else MANY_WINDOWS
            are_copies[pair] = matrix is not None and are_alike(
                first, second, matrix, least_windows, threshold
            )
        return are_copies

    if len(pairs) <= _PAIRS_A_TASK:
        return verify(pairs)
    tasks, verdicts = np.array_split(pairs, len(pairs) // _PAIRS_A_TASK + 1), []
    with single_threaded_libraries():
        for verdict in map_in_threads(verify, tasks):
            verdicts.append(verdict)
            report("Aligning similar images", len(verdicts) / len(tasks))
    return np.concatenate(verdicts)
