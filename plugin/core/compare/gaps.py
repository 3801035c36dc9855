"""How large a difference is, and which items lie behind it."""

import math
from dataclasses import dataclass

import numpy as np

from .aspects import Aspect

LARGEST_EFFECT = 99.0  # Stands for infinity, where neither side varies.
BINS = 24


@dataclass(frozen=True)
class Gap:
    """The difference between the sides in one aspect.

    Attributes:
        aspect: What differs.
        counts: How many observations side A and side B have.
        means: Of side A and side B, shape (2, dimensions).
        spreads: The standard deviation within a side, shape (dimensions,).
        effect: Cohen's d, without its sign. With several dimensions it is measured along the difference, less
            what the noise in all of them adds to that.
    """

    aspect: Aspect
    counts: list[int]
    means: np.ndarray
    spreads: np.ndarray
    effect: float

    @classmethod
    def of(cls, aspect: Aspect, in_b: np.ndarray) -> Gap:
        items, values = aspect.observations(len(in_b))
        sides = values[~in_b[items]], values[in_b[items]]
        means = np.array([side.mean(axis=0) for side in sides])
        variances = np.array([side.var(axis=0, ddof=1) for side in sides])
        distance = float(np.linalg.norm(means[1] - means[0]))
        direction = (means[1] - means[0]) / (distance or 1)
        spread = math.sqrt(np.mean([(side @ direction).var(ddof=1) for side in sides]))
        if values.shape[1] > 1:
            noise = variances.sum(axis=1) @ [1 / len(side) for side in sides]
            distance = math.sqrt(max(distance**2 - noise, 0))
        effect = distance and distance / max(spread, distance / LARGEST_EFFECT)
        return cls(aspect, [len(side) for side in sides], means, np.sqrt(variances.mean(axis=0)), effect)

    @property
    def change(self) -> np.ndarray:
        """Side B's mean less side A's."""
        return self.means[1] - self.means[0]

    def projections(self, n_items: int) -> np.ndarray:
        """Place each item on the line from A's mean, at -1, to B's, at 1. NaN means no observation."""
        items, values = self.aspect.observations(n_items)
        places = 2 * (values - self.means.mean(axis=0)) @ self.change / (self.change @ self.change or 1)
        counts = np.bincount(items, minlength=n_items)
        return np.bincount(items, places, n_items) / np.where(counts, counts, np.nan)

    def examples(self, in_b: np.ndarray, count: int) -> list[np.ndarray]:
        """List each side's items that are least like the other side in this aspect, the clearest first.

        For the share of a class, those are the items that have it.
        """
        if (members := self.aspect.items) is not None and self.aspect.kind == "share":
            return [members[in_b[members] == side][:count] for side in (False, True)]
        away = self.projections(len(in_b)) * np.where(in_b, 1, -1)
        order = np.argsort(-away, kind="stable")[: np.count_nonzero(~np.isnan(away))]
        return [order[in_b[order] == side][:count] for side in (False, True)]

    def histogram(self, in_b: np.ndarray) -> np.ndarray:
        """Give the middles of some bins of the first dimension, then each side's share in them: (3, BINS)."""
        items, values = self.aspect.observations(len(in_b))
        sides = values[~in_b[items], 0], values[in_b[items], 0]
        # The outer bins take in the outliers, which would otherwise squeeze all else into one.
        ends = np.array([np.quantile(side, [0.005, 0.995]) for side in sides])
        edges = np.histogram_bin_edges(ends, BINS)
        shares = [np.histogram(side.clip(edges[0], edges[-1]), edges)[0] / len(side) for side in sides]
        return np.array([(edges[:-1] + edges[1:]) / 2, *shares])
