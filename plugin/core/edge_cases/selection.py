"""Choosing, of the many overlapping sets that the search tried, those that count."""

from collections.abc import Callable

import numpy as np

from .distance import robust_scale
from .search import Candidate

MOST_SETS = 60
LEAST_GAP = 0.4  # Sets of unrelated images reach this by chance.
LEAST_GAP_SPREAD = 0.12
GAP_WEIGHT = 1.7
GAP_MARGIN = 0.25
HALF_TRUSTED = 50  # Among so few images, a gap is as likely to be chance.
DISTANCE_WEIGHT = 0.3


def select_sets(
    candidates: list[Candidate], distances: np.ndarray, is_one_kind: Callable[[np.ndarray], bool]
) -> tuple[list[Candidate], np.ndarray]:
    """Keep the best sets that share no image, oddest first, and give each a bonus for its gap.

    Args:
        candidates: What the search tried.
        distances: How far each image is from the ordinary, in standard deviations.
        is_one_kind: Checks the members of a set. It is slow, so only sets about to be kept are checked.

    Returns:
        The sets, and what each adds to its members' distances.
    """
    best_gaps = np.zeros(len(distances))
    for candidate in candidates:
        best_gaps[candidate.members] = np.maximum(best_gaps[candidate.members], candidate.gap)
    # In video, or in slices of scans, every image has close company. Only a gap beyond the usual counts.
    usual_gap, gap_spread = robust_scale(best_gaps, LEAST_GAP_SPREAD)

    candidates = [candidate for candidate in candidates if candidate.gap > LEAST_GAP]
    gaps = np.array([candidate.gap for candidate in candidates])
    typical = np.array([distances[candidate.members].mean() for candidate in candidates])
    trust = len(distances) / (len(distances) + HALF_TRUSTED)
    bonuses = trust * GAP_WEIGHT * ((gaps - usual_gap) / gap_spread - GAP_MARGIN)
    taken = np.zeros(len(distances), bool)
    kept = []
    # With more weight on distance, the oddest few of a group would win over the whole of it.
    for index in np.argsort(-(bonuses + DISTANCE_WEIGHT * typical)):
        members = candidates[index].members
        if not taken[members].any() and is_one_kind(members):
            taken[members] = True
            kept.append(index)
    bonuses = bonuses.clip(0).astype(np.float32)
    kept = sorted(kept, key=lambda index: -(bonuses[index] + typical[index]))[:MOST_SETS]
    return [candidates[index] for index in kept], bonuses[kept]
