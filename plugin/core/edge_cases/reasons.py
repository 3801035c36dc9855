"""Saying in plain words how some images differ from the ordinary ones."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .classes import usual_values
from .traits import TRAITS, Trait

STEPS = 1000
TRUE_OF = 0.8
"""A reason holds for at least this share of the images that were found together. The others leave."""
GROUP_TAIL = 0.1
"""Each of those members has a value that at most this share of the ordinary images reach."""
SINGLE_TAIL = 0.02
RAREST = 0.005  # Beyond this, the order of the traits says more than the count of ordinary images.
LEAST_OF_FIGURE = 0.25
"""A member goes at least this share of the way from the usual value to the one that its reason quotes."""
UNEXPLAINED_GROUP = "Alike in textures and shapes that the rest lack; they share no plain measurement"
UNEXPLAINED_SINGLE = "Unusual textures or shapes; no plain measurement stands out"

_CLAUSE = re.compile(r"(\w[\w ]*) \([a-z ]+ (-?[\d.]+), usually (-?[\d.]+)\)")
_MEANINGS = {trait.words(sign): (column, sign) for column, trait in enumerate(TRAITS) for sign in (-1, 1)}


class Clause(NamedTuple):
    """One statement of a reason: "blurrier (sharpness 0.05, usually 0.65)".

    Attributes:
        column: The position of its trait in TRAITS.
        sign: -1 for less of it, and 1 for more.
        value: The median of the images that it describes.
        usual: That of ordinary images.
    """

    column: int
    sign: int
    value: float
    usual: float

    @property
    def trait(self) -> Trait:
        return TRAITS[self.column]

    def __str__(self) -> str:
        value, usual = (f"{figure:z.{_decimals(self.trait)}f}" for figure in (self.value, self.usual))
        return f"{self.trait.words(self.sign)} ({self.trait.label} {value}, usually {usual})"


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
    def fit(cls, traits: np.ndarray, classes: np.ndarray, class_count: int = 0) -> Norms:
        """Learn from the traits of the ordinary images, shape (n, traits), and their classes."""
        # What could not be measured of an image counts as usual.
        medians = np.ma.median(np.ma.masked_invalid(traits), axis=0).filled(0)
        traits = np.where(np.isnan(traits), medians, traits)
        usual = usual_values(traits, classes, class_count)
        quantiles = np.quantile(traits - usual[classes], np.linspace(0, 1, STEPS + 1), axis=0)
        return cls(usual, quantiles.astype(np.float32))

    def explain(self, traits: np.ndarray, classes: np.ndarray) -> str:
        """Give the reason for one image or a group, from their traits, shape (n, traits), and classes."""
        is_group = len(traits) > 1
        tail = GROUP_TAIL if is_group else SINGLE_TAIL
        clauses: list[Clause] = []
        described = np.ones(len(traits), bool)
        for rarity, clause in self._striking(traits, classes, tail):
            fits = self._fits(clause, traits, classes, tail)
            if not clauses:
                if fits.mean() >= TRUE_OF:
                    clauses, described = [clause], fits
                continue
            # A second clause must say something new, be truly rare, and cost the group no member.
            is_new = clause.trait.family != clauses[0].trait.family
            if is_new and rarity <= SINGLE_TAIL and fits[described].all():
                clauses.append(clause)
                break
        if not clauses:
            return UNEXPLAINED_GROUP if is_group else UNEXPLAINED_SINGLE
        reason = "; ".join(map(str, clauses))
        return reason[0].upper() + reason[1:]

    def holds(self, reason: str, traits: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Tell for each image whether all that a group's reason says of its measurements is true of it."""
        holds = np.ones(len(traits), bool)
        for clause in _read_clauses(reason):
            holds &= self._fits(clause, traits, classes, GROUP_TAIL)
        return holds

    def _striking(self, traits: np.ndarray, classes: np.ndarray, tail: float) -> list[tuple[float, Clause]]:
        """List what could be said of the median image, after the share of ordinary ones as far out."""
        usual = self.usual[classes]
        known = np.where(np.isnan(traits), usual, traits)
        values, usuals, differences = np.median([known, usual, known - usual], axis=1)
        found = []
        for sign in (-1, 1):
            rarity = np.maximum((sign * self.quantiles >= sign * differences).mean(axis=0), RAREST)
            for column in np.flatnonzero(rarity <= tail).tolist():
                if TRAITS[column].words(sign):
                    decimals = _decimals(TRAITS[column])
                    figures = (round(float(medians[column]), decimals) for medians in (values, usuals))
                    found.append((rarity[column], Clause(column, sign, *figures)))
        return sorted(found)

    def _fits(self, clause: Clause, traits: np.ndarray, classes: np.ndarray, tail: float) -> np.ndarray:
        """Tell of which images a clause is true, in its words and roughly in its figure, and is rare."""
        values, usual = traits[:, clause.column], self.usual[classes, clause.column]
        excess = clause.sign * (values - usual)
        ordinary = np.sort(clause.sign * self.quantiles[:, clause.column])
        is_rare = excess > ordinary[round((1 - tail) * STEPS)]
        is_near = excess >= LEAST_OF_FIGURE * clause.sign * (clause.value - clause.usual)
        return clause.trait.is_true(clause.sign, values, usual) & is_rare & is_near

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"trait_usual": self.usual, "trait_quantiles": self.quantiles}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Norms:
        return cls(arrays["trait_usual"], arrays["trait_quantiles"])


def without_figures(reason: str) -> str:
    """Keep the words of a reason: "Blurrier; darker"."""
    return _CLAUSE.sub(r"\1", reason)


def _read_clauses(reason: str) -> Iterator[Clause]:
    """Read a reason back. Its text is all that a run stores of it."""
    for words, value, usual in _CLAUSE.findall(reason):
        if meaning := _MEANINGS.get(words.lower()):
            yield Clause(*meaning, float(value), float(usual))


def _decimals(trait: Trait) -> int:
    """Give enough decimals to show the least difference that counts."""
    return 2 if trait.least >= 0.01 else 3
