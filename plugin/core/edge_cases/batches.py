"""Whether a new batch is odder than the reference that a model was fitted on.

A model finds the images that it was fitted on a little more ordinary than new ones of the same kind, and a
new patient or drive differs from the old ones. So a difference must be large as well as significant.
"""

import numpy as np
from scipy.stats import fisher_exact, mannwhitneyu

FALSE_ALARMS = 0.001
FOREIGN_AUC = 0.92
"""The chance that an image of the batch outscores one of the reference. New patients reach about 0.85."""
LEAST_RATIO = 3
LEAST_EXCESS = 0.05


def is_foreign(batch: np.ndarray, reference: np.ndarray) -> bool:
    """Tell whether nearly all of a batch scores above nearly all of the reference, in any column."""
    for ours, theirs in zip(batch.T, reference.T, strict=True):
        if not (np.isnan(ours).any() or np.isnan(theirs).any()):
            wins, p_value = mannwhitneyu(ours, theirs, alternative="greater", method="asymptotic")
            if wins >= FOREIGN_AUC * len(ours) * len(theirs) and p_value < FALSE_ALARMS:
                return True
    return False


def has_more_flagged(flagged: int, total: int, reference: np.ndarray) -> bool:
    """Tell whether `flagged` of `total` is clearly more than the reference has, given its flags."""
    usual = reference.mean()
    is_large = flagged / total >= max(LEAST_RATIO * usual, usual + LEAST_EXCESS)
    counts = [[flagged, total - flagged], [reference.sum(), (~reference).sum()]]
    return bool(is_large and fisher_exact(counts, alternative="greater").pvalue < FALSE_ALARMS)
