"""Saying in plain words how some images differ from the ordinary ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .classes import usual_values
from .traits import TRAITS

STEPS = 1000
TRUE_OF = 0.8
"""A reason holds for at least this share of a group."""
GROUP_TAIL = 0.1
"""Each of those members has a value that at most this share of the ordinary images reach."""
SINGLE_TAIL = 0.02
RAREST = 0.005  # Beyond this, the order of the traits says more than the count of ordinary images.
MOST_CLAUSES = 2
UNEXPLAINED_GROUP = "Alike in textures and shapes that the rest lack; no plain measurement stands out"
UNEXPLAINED_SINGLE = "Unusual textures or shapes; no plain measurement stands out"

_LEAST = np.array([trait.least for trait in TRAITS])


@dataclass(frozen=True)
class Norms:
    """What the traits of ordinary images are like.

    Attributes:
        usual: The median of each trait in each class, and last in all, shape (classes + 1, traits).
        quantiles: Of the differences from that, shape (STEPS + 1, traits).
    """

    usual: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def fit(cls, traits: np.ndarray, classes: np.ndarray, class_count: int = 0) -> "Norms":
        """Learn from the traits of the ordinary images, shape (n, traits), and their classes."""
        usual = usual_values(traits, classes, class_count)
        quantiles = np.quantile(traits - usual[classes], np.linspace(0, 1, STEPS + 1), axis=0)
        return cls(usual, quantiles.astype(np.float32))

    def explain(self, traits: np.ndarray, classes: np.ndarray) -> str:
        """Give the reason for one image or a group, from their traits, shape (n, traits), and classes."""
        usual = self.usual[classes]
        differences = traits - usual
        is_group = len(traits) > 1
        findings = []
        for sign in (-1, 1):
            # What nearly all members reach decides whether a trait is named, and the median how early.
            reached, typical = np.quantile(sign * differences, [1 - TRUE_OF, 0.5], axis=0, method="lower")
            ordinary = sign * self.quantiles
            holds = (ordinary >= reached).mean(axis=0) <= (GROUP_TAIL if is_group else SINGLE_TAIL)
            rarity = np.maximum((ordinary >= typical).mean(axis=0), RAREST)
            findings += [(rarity[at], at, sign) for at in np.flatnonzero(holds & (reached >= _LEAST))]
        clauses: dict[str, str] = {}
        for share, at, sign in sorted(findings):
            trait = TRAITS[at]
            words = trait.more if sign > 0 else trait.less
            # After the first clause, only what is truly rare is added.
            if words and (share <= SINGLE_TAIL or not clauses):
                values = (_spell(np.median(column[:, at]), trait.least) for column in (traits, usual))
                clauses.setdefault(trait.family, "{} ({} {}, usually {})".format(words, trait.label, *values))
        if not clauses:
            return UNEXPLAINED_GROUP if is_group else UNEXPLAINED_SINGLE
        reason = "; ".join(list(clauses.values())[:MOST_CLAUSES])
        return reason[0].upper() + reason[1:]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"trait_usual": self.usual, "trait_quantiles": self.quantiles}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Norms":
        return cls(arrays["trait_usual"], arrays["trait_quantiles"])


def _spell(value: float, least: float) -> str:
    """Write a value with enough decimals to show a difference of `least`."""
    return f"{value:z.{2 if least >= 0.01 else 3}f}"
