"""What a component follows, and whether it can be trusted."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom, rankdata

from ..edge_cases.traits import Trait
from ..errors import InputError
from .basis import Basis, Method, fit_components

STRONG = 0.6  # Of a rank correlation, or of a correlation ratio.
CLEAR_OF_CHANCE = 4  # Standard errors, since each component is tried against dozens of candidates.
TAIL_SHARE = 0.8
RARE_SHARE = 0.03
STABLE = 0.85
RESAMPLINGS = 7


class Explanation(NamedTuple):
    """What is known about one component.

    Attributes:
        follows: What it follows across the dataset, strongest first: "brightness, 0.97".
        low: What the items at its low end have in common: "patient is P12 (9 of 10)".
        high: The same for its high end.
        prominence: How sharply a group stands out at one end: the excess kurtosis of its scores.
        doubts: Why it may be an accident of this sample or size.
    """

    follows: list[str]
    low: list[str]
    high: list[str]
    prominence: float
    doubts: list[str]


class Facts(NamedTuple):
    """What is known of some items besides their scores. NaN and None mean unknown."""

    numbers: Mapping[Trait, np.ndarray]
    categories: Mapping[str, Sequence[Hashable]]

    def distinct_categories(self) -> list[str]:
        """Name the categories, but only the first of those that divide the items alike."""
        names: dict[tuple[int, ...], str] = {}
        for name, values in self.categories.items():
            names.setdefault(tuple(_codes(values)), name)
        return list(names.values())


def followed(scores: np.ndarray, facts: Facts) -> list[str]:
    """Name what `scores`, of shape (n,), rise or fall with, where that is strong enough to say."""
    strengths = {trait.label: _rank_correlation(scores, values) for trait, values in facts.numbers.items()}
    strengths |= {
        name: _correlation_ratio(scores, facts.categories[name]) for name in facts.distinct_categories()
    }
    ranked = sorted(strengths.items(), key=lambda pair: -abs(pair[1]))
    return [f"{name}, {strength:.2f}" for name, strength in ranked if abs(strength) >= STRONG]


def in_common(tail: Facts, typical: Facts) -> list[str]:
    """Name what nearly all items of a tail share, and a random sample of the dataset does not."""
    shared = []
    for name in typical.distinct_categories():
        values, others = tail.categories[name], typical.categories[name]
        [(value, count)] = Counter(values).most_common(1)
        usual = max(others.count(value), 1)
        by_chance = hypergeom.sf(count - 1, len(others) + len(values), usual + count, len(values))
        if (
            value is not None
            and count >= TAIL_SHARE * len(values)
            and usual < len(others) / 2
            and by_chance < 1e-4
        ):
            shared.append(f"{name} is {value} ({count} of {len(values)})")
    return shared + _extremes(tail, typical)


def _extremes(tail: Facts, typical: Facts) -> list[str]:
    """Word the measurements in which nearly all of a tail is rare and visibly different, the surest first."""
    found = []
    for trait, numbers in tail.numbers.items():
        known = typical.numbers[trait][np.isfinite(typical.numbers[trait])]
        if len(known) < 5 * len(numbers):
            continue
        for sign in (-1, 1):
            is_rare = sign * numbers > np.quantile(sign * known, 1 - RARE_SHARE)
            share = np.mean(is_rare & trait.is_true(sign, numbers, np.median(known)))
            if trait.words(sign) and share >= TAIL_SHARE:
                found.append((share, trait.label, trait.words(sign)))
    by_label: dict[str, str] = {}
    for _, label, words in sorted(found, key=lambda entry: -entry[0]):
        by_label.setdefault(label, words)
    return list(by_label.values())


def resampling_agreement(basis: Basis, scores: np.ndarray, method: Method) -> np.ndarray:
    """Refit on bootstrap samples, within the span of the components, and see which of them come back.

    Args:
        basis: The components.
        scores: Shape (n, components).
        method: How they were fitted.

    Returns:
        For each component, its median correlation with the closest refitted one.
    """
    count, width = scores.shape
    rows = scores @ np.linalg.cholesky(basis.patterns @ basis.patterns.T)
    rng, agreements = np.random.default_rng(0), []
    for seed in range(RESAMPLINGS):
        try:
            refitted = fit_components(rows[rng.integers(count, size=count)], width, method, seed).transform(
                rows
            )
            agreements.append(np.abs(np.corrcoef(scores.T, refitted.T)[:width, width:]).max(axis=1))
        except InputError:  # So few distinct rows were drawn that they do not span the components.
            agreements.append(np.zeros(width))
    return np.median(agreements, axis=0)


def share_explained(scores: np.ndarray, by: np.ndarray) -> np.ndarray:
    """Give the share of each column's variance that a linear mix of the columns of `by` explains."""
    centred = scores - scores.mean(axis=0)
    span = np.linalg.qr(by - by.mean(axis=0)).Q
    return ((span.T @ centred) ** 2).sum(axis=0) / (centred**2).sum(axis=0)


def _codes(values: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _rank_correlation(scores: np.ndarray, values: np.ndarray) -> float:
    known = np.isfinite(values)
    if known.sum() < max(3, len(scores) / 2) or not np.ptp(values[known]) or not np.ptp(scores[known]):
        return 0.0
    correlation = float(np.corrcoef(rankdata(scores[known]), rankdata(values[known]))[0, 1])
    return correlation if abs(correlation) * np.sqrt(known.sum() - 1) >= CLEAR_OF_CHANCE else 0.0


def _correlation_ratio(scores: np.ndarray, values: Sequence[Hashable]) -> float:
    """Give the root of the share of rank variance between groups, less what random groups would get."""
    groups, count = np.array(_codes(values)), len(scores)
    n_groups = groups.max() + 1
    ranks = rankdata(scores) - (count + 1) / 2
    if not 1 < n_groups <= count / 3 or not ranks.any():
        return 0.0
    between = (np.bincount(groups, ranks) ** 2 / np.bincount(groups)).sum() / (ranks @ ranks)
    freedom = n_groups - 1
    if between * (count - 1) < freedom + CLEAR_OF_CHANCE * np.sqrt(2 * freedom) + CLEAR_OF_CHANCE**2 / 2:
        return 0.0
    return float(np.sqrt(1 - (1 - between) * (count - 1) / (count - n_groups)))
