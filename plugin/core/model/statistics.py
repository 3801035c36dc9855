"""How sure a rate is, and how errors change along a score."""

from typing import NamedTuple

import numpy as np
from scipy import stats

Z = 1.959964  # For 95%.


def wilson_interval(rate: np.ndarray | float, count: np.ndarray | int) -> np.ndarray:
    """Give the low and the high end of a rate's 95% interval, stacked on a new first axis."""
    weight = Z**2 / count
    reach = np.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    return (np.array([rate + weight / 2 - reach, rate + weight / 2 + reach]) / (1 + weight)).clip(0, 1)


def paired_p_value(only_first: int, only_second: int) -> float:
    """Test two accuracies on the same images, from those that only one got right (McNemar's exact test)."""
    return float(min(1, 2 * stats.binom.cdf(min(only_first, only_second), only_first + only_second, 0.5)))


class Quantile(NamedTuple):
    """The items whose scores lie from `low` to `high`, and their mean error with its 95% interval."""

    low: float
    high: float
    size: int
    error: float
    error_low: float
    error_high: float


class Profile(NamedTuple):
    """The errors along one score.

    Attributes:
        quantiles: From the lowest scores to the highest.
        end: "low" or "high": the outer quantile that hurts more.
        harm: Its mean error, less that of all other items.
        p_value: For so large a harm at either end by chance.
    """

    quantiles: list[Quantile]
    end: str
    harm: float
    p_value: float


def profile_errors(scores: np.ndarray, errors: np.ndarray, count: int) -> Profile | None:
    """Average errors in up to `count` quantiles, keeping equal scores together. None if all are equal."""
    slots = ((stats.rankdata(scores) - 0.5) * count // max(len(scores), 1)).astype(int)
    members = [slots == slot for slot in np.unique(slots)]
    if len(members) < 2:
        return None
    is_rate = bool(errors.min() >= 0 and errors.max() <= 1)
    ends = {"low": members[0], "high": members[-1]}
    harms = {end: float(errors[tail].mean() - errors[~tail].mean()) for end, tail in ends.items()}
    end = max(harms, key=harms.__getitem__)
    quantiles = [_quantile(scores[chosen], errors[chosen], is_rate) for chosen in members]
    return Profile(quantiles, end, harms[end], min(1.0, 2 * _p_value(errors, ends[end])))


def _quantile(scores: np.ndarray, errors: np.ndarray, is_rate: bool) -> Quantile:
    mean, count = float(errors.mean()), len(errors)
    reach = Z * errors.std() / np.sqrt(max(count - 1, 1))
    low, high = wilson_interval(mean, count) if is_rate else (mean - reach, mean + reach)
    return Quantile(float(scores.min()), float(scores.max()), count, mean, float(low), float(high))


def _p_value(errors: np.ndarray, tail: np.ndarray) -> float:
    """Test whether a tail has the greater errors. With a few mistakes, only an exact test stays honest."""
    if len(np.unique(errors)) <= 2:
        wrong = errors == errors.max()
        return float(stats.hypergeom.sf(wrong[tail].sum() - 1, len(errors), wrong.sum(), tail.sum()))
    return float(stats.mannwhitneyu(errors[tail], errors[~tail], alternative="greater").pvalue)
