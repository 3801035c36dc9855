"""Testing every aspect, ranking the differences, and folding together those that say the same."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..progress import Report, silent
from ..threads import map_in_threads, single_threaded_blas
from .aspects import Aspect
from .gaps import Gap
from .looks import EXPOSURE
from .resampling import LEVEL, Resampling, corrected_p_values

PLAINEST_FIRST = ("brightness", "signal", "mean", "component")
ENOUGH = 0.5
"""One difference repeats another if they correlate this well, and the other accounts for this share of it."""

PROPORTIONAL = {"brightness", "contrast", "noise", "saturation", "top", "left", "centre", "warmth", "green"}
"""The signals that a change of exposure multiplies, as it does components and mean images."""
DRAGGED = {"entropy": 1, "clipped_bright": 1, "clipped_dark": -1, "empty": -1}
"""The signals of which only the direction is known in which more exposure moves them."""


@dataclass(eq=False)
class Difference:
    """A tested gap.

    Attributes:
        gap: What differs, and by how much.
        p_value: Corrected for the number of tests. None if no test was possible.
        echoes: The differences that this one accounts for.
    """

    gap: Gap
    p_value: float | None
    echoes: list["Difference"] = field(default_factory=list)

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value <= LEVEL

    @property
    def rank(self) -> tuple[bool, float]:
        """Significant ones come first, since a rare class can have a large effect by chance."""
        return not self.significant, -self.gap.effect


@single_threaded_blas()
def find_differences(
    aspects: Iterable[Aspect], resampling: Resampling, report: Report = silent
) -> list[Difference]:
    """Compare the sides in every aspect that can differ, and return the differences in order of rank."""
    in_b = resampling.in_b
    usable = [aspect for aspect in aspects if aspect.can_differ(in_b)]

    def examine(aspect: Aspect) -> tuple[Gap, np.ndarray | None]:
        statistics = (
            resampling.statistics(*aspect.observations(len(in_b))) if resampling.is_possible else None
        )
        return Gap.of(aspect, in_b), statistics

    gaps, statistics = [], []
    for gap, row in map_in_threads(examine, usable):
        gaps.append(gap)
        statistics.append(row)
        report("Testing", len(gaps) / len(usable))
    is_tested = resampling.is_possible and gaps
    p_values = corrected_p_values(np.array(statistics)).tolist() if is_tested else [None] * len(gaps)
    differences = list(map(Difference, gaps, p_values))
    leads = _fold_correlated(_fold_exposure([d for d in differences if d.gap.aspect.is_of_pixels]), in_b)
    for lead in leads:
        lead.echoes.sort(key=lambda echo: echo.rank)
    return sorted([*leads, *(d for d in differences if not d.gap.aspect.is_of_pixels)], key=lambda d: d.rank)


def _fold_exposure(differences: Sequence[Difference]) -> list[Difference]:
    """Put under a change of exposure what follows from it. Clipping, for one, is too abrupt to correlate."""
    signals = {d.gap.aspect.subject: d for d in differences if d.gap.aspect.kind == "signal"}
    exposure = signals.get(EXPOSURE)
    if exposure is None or not (exposure.significant or exposure.p_value is None):
        return list(differences)
    gain = float(exposure.gap.change[0] / exposure.gap.means.mean())

    def follows(gap: Gap) -> bool:
        kind, key = gap.aspect.kind, gap.aspect.subject
        if kind != "signal" or key in PROPORTIONAL:
            return bool(gain * gap.means.mean(axis=0) @ gap.change > ENOUGH * gap.change @ gap.change)
        agrees = DRAGGED.get(key, 0) * gain * gap.change[0] > 0
        return bool(agrees and exposure.gap.effect > ENOUGH * gap.effect)

    # If the mean level has not moved with the peak, something other than the exposure has changed.
    if "brightness" not in signals or signals["brightness"].gap.change[0] * gain <= 0:
        return list(differences)
    lead = min(exposure, signals["brightness"], key=lambda difference: difference.rank)
    lead.echoes = [d for d in differences if d is not lead and (d is exposure or follows(d.gap))]
    return [difference for difference in differences if difference not in lead.echoes]


def _fold_correlated(differences: Sequence[Difference], in_b: np.ndarray) -> list[Difference]:
    """Put each difference under the first plainer or larger one that accounts for it."""

    def precedence(difference: Difference) -> tuple[bool, bool, int, float]:
        aspect, (is_doubtful, size) = difference.gap.aspect, difference.rank
        is_brightness = aspect.kind == "signal" and aspect.subject in ("brightness", EXPOSURE)
        plainness = PLAINEST_FIRST.index("brightness" if is_brightness else aspect.kind)
        return is_doubtful, aspect.items is not None, plainness, size

    kept, leads = [], dict[Difference, np.ndarray]()
    for difference in sorted(differences, key=precedence):
        gap = difference.gap
        items = slice(None) if gap.aspect.items is None else gap.aspect.items
        # Within the sides, for any two things that differ between them correlate across them.
        residuals = (gap.leanings(len(in_b)) - np.where(in_b, 1, -1))[items]
        for lead, theirs in leads.items():
            agreement = _correlation(residuals, theirs[items])
            accounts = agreement > ENOUGH and agreement * lead.gap.effect > ENOUGH * gap.effect
            if accounts and lead.significant == difference.significant:
                lead.echoes += [difference, *difference.echoes]
                difference.echoes = []
                break
        else:
            kept.append(difference)
            if gap.aspect.items is None:
                leads[difference] = residuals
    return kept


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))
