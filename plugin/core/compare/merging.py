"""Ranking differences, and merging those that say the same thing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .appearance import EXPOSURE
from .gaps import Gap
from .resampling import LEVEL

ENOUGH = 0.5
"""One difference repeats another if the other accounts for this share of it."""
NOISE_REACH = 3
"""In standard errors: about the largest of a few dozen chance differences."""

PROPORTIONAL = {"contrast", "noise", "saturation", "top", "left", "centre", "warmth", "green"}
"""The signals that a change of exposure multiplies, as it does components and mean images."""
DRAGGED = {"entropy": 1, "clipped_bright": 1, "clipped_dark": -1, "empty": -1}
"""The signals of which only the direction is known in which more exposure moves them."""


@dataclass(eq=False)
class Difference:
    """A tested gap.

    Attributes:
        gap: What differs, and by how much.
        p_value: Corrected for the number of tests. None if no test was possible.
        related: The differences that this one accounts for.
    """

    gap: Gap
    p_value: float | None
    related: list[Difference] = field(default_factory=list)

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value <= LEVEL

    @property
    def is_doubtful(self) -> bool:
        """Whether it was tested, and chance could explain it."""
        return self.p_value is not None and not self.significant

    @property
    def signal(self) -> str | None:
        """The key of the signal that differs, if it is one."""
        return self.gap.aspect.subject if self.gap.aspect.kind == "signal" else None

    @property
    def is_of_brightness(self) -> bool:
        """Whether it is, or stands for, a difference in the mean level."""
        return any(difference.signal == "brightness" for difference in (self, *self.related))


def merge_related(differences: Sequence[Difference], in_b: np.ndarray) -> list[Difference]:
    """List by rank the differences that no other accounts for, each with those that are related to it."""
    of_labels = [difference for difference in differences if not difference.gap.aspect.is_of_pixels]
    of_pixels = _merge_exposure(
        [difference for difference in differences if difference.gap.aspect.is_of_pixels]
    )
    leads = _merge_correlated([d for d in of_pixels if d.gap.aspect.items is None], in_b)
    class_means = [d for d in of_pixels if d.gap.aspect.items is not None]
    if leads and not (first := min(leads, key=_rank)).is_doubtful:
        first.related += _shared_by_all_classes(class_means)
        class_means = [difference for difference in class_means if difference not in first.related]
    for lead in leads:
        lead.related.sort(key=_rank)
    return sorted([*leads, *class_means, *of_labels], key=_rank)


def _rank(difference: Difference) -> tuple[bool, float]:
    """Put doubtful ones last, since a rare class can have a large effect by chance."""
    return difference.is_doubtful, -difference.gap.effect


def _standard_error(gap: Gap) -> float:
    """Give that of the effect, were all observations independent."""
    return math.sqrt(sum(1 / count for count in gap.counts))


def _is_predicted(difference: Difference, change: np.ndarray) -> bool:
    """Tell whether a change that has a known cause accounts for a difference."""
    gap = difference.gap
    share = float(change @ gap.change / (gap.change @ gap.change or 1))
    # A smaller share will do if it is what lifted a chance difference to significance.
    is_rest_noise = (1 - share) * gap.effect < NOISE_REACH * _standard_error(gap)
    return share > ENOUGH or (share > 0 and is_rest_noise and difference.significant)


def _merge_exposure(differences: Sequence[Difference]) -> Sequence[Difference]:
    """Put under a change of exposure what follows from it. Clipping, for one, is too abrupt to correlate."""
    signals = {difference.signal: difference for difference in differences}
    peak, level = signals.get(EXPOSURE), signals.get("brightness")
    if peak is None or level is None or peak.is_doubtful:
        return differences
    gain = float(peak.gap.change[0] / peak.gap.means.mean())
    # If the mean level lags by two standard errors, it is the contrast or sharpness that moved the peak.
    due, moved = abs(gain) * level.gap.means.mean(), np.sign(gain) * level.gap.change[0]
    if moved < ENOUGH * due and due - moved > 2 * _standard_error(level.gap) * level.gap.spreads[0]:
        return differences

    def follows(difference: Difference) -> bool:
        gap, signal = difference.gap, difference.signal
        if signal is None or signal in PROPORTIONAL:
            return _is_predicted(difference, gain * gap.means.mean(axis=0))
        agrees = DRAGGED.get(signal, 0) * gain * gap.change[0] > 0
        return bool(agrees and peak.gap.effect > ENOUGH * gap.effect)

    lead, other = sorted([peak, level], key=_rank)
    lead.related = [other, *filter(follows, differences)]
    return [difference for difference in differences if difference not in lead.related]


def _merge_correlated(differences: Sequence[Difference], in_b: np.ndarray) -> list[Difference]:
    """Put each difference under the first plainer or larger one that goes with it, image by image."""

    def precedence(difference: Difference) -> tuple[bool, int, float]:
        if difference.is_of_brightness:
            priority = 0
        elif difference.signal not in (None, EXPOSURE):
            priority = 1
        else:
            priority = {"signal": 2, "mean": 3}.get(difference.gap.aspect.kind, 4)
        return difference.is_doubtful, priority, -difference.gap.effect

    leads: dict[Difference, np.ndarray] = {}
    for difference in sorted(differences, key=precedence):
        # Within the sides, for any two things that differ between them correlate across them.
        residuals = difference.gap.projections(len(in_b)) - np.where(in_b, 1, -1)
        residuals /= np.linalg.norm(residuals) or 1
        for lead, theirs in leads.items():
            correlation = residuals @ theirs
            accounts = correlation > ENOUGH and correlation * lead.gap.effect > ENOUGH * difference.gap.effect
            if accounts and lead.is_doubtful == difference.is_doubtful:
                lead.related += [difference, *difference.related]
                difference.related = []
                break
        else:
            leads[difference] = residuals
    return list(leads)


def _shared_by_all_classes(class_means: Sequence[Difference]) -> list[Difference]:
    """List the classes whose mean images have changed only as the other classes' have."""
    if len(class_means) < 2:
        return []
    weights = np.array([[_standard_error(difference.gap) ** -2] for difference in class_means])
    weighted = weights * [difference.gap.change for difference in class_means]
    of_others = (weighted.sum(axis=0) - weighted) / (weights.sum() - weights)
    return [own for own, change in zip(class_means, of_others, strict=True) if _is_predicted(own, change)]
