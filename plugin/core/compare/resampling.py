"""Permutation tests that move whole units between the sides, corrected for their number."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse

LEVEL = 0.05
PERMUTATIONS = 1999
LEAST_UNITS = 3
LEAST_ARRANGEMENTS = 100
MOST_BUNDLES = 500


class Resampling:
    """Cluster permutations: whole units, such as patients, go to A or B, and the sides keep their sizes.

    Attributes:
        in_b: Whether each item is on side B.
        parts: The number of each item's unit, those of side A first. A unit that is on both sides counts as
            two, which errs on the cautious side.
        counts: How many units each side has.
    """

    def __init__(self, in_b: np.ndarray, units: np.ndarray | None = None, seed: int = 0) -> None:
        """`units` holds an integer for each item. By default, each item is a unit."""
        units = np.arange(len(in_b)) if units is None else units
        self.in_b, self.seed = in_b, seed
        self.parts = np.unique(units + in_b * (units.max() + 1), return_inverse=True)[1]
        in_a = int(self.parts[~in_b].max()) + 1
        self.counts = (in_a, int(self.parts.max()) + 1 - in_a)

    @property
    def is_possible(self) -> bool:
        """Whether there are enough units for a difference to stand out from chance."""
        fewer = min(self.counts)
        return fewer >= LEAST_UNITS and math.comb(sum(self.counts), min(fewer, 10)) >= LEAST_ARRANGEMENTS

    def shuffled_ranks(self) -> np.ndarray:
        """Give each item the place of its unit in a random order of its side's units."""
        rng = np.random.default_rng(self.seed)
        return np.concatenate([rng.permutation(count) for count in self.counts])[self.parts]

    def statistics(self, items: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Measure how far apart the sides' means are: as they stand, and then in each permutation.

        Args:
            items: The item of each observation.
            values: Shape (observations, dimensions).

        Returns:
            Shape (1 + PERMUTATIONS,), standardised so that the statistics of all aspects compare.
        """
        bundles, picks = self._design
        total = len(items)
        marks = sparse.csc_array(
            (np.ones(total), bundles[items], np.arange(total + 1)), shape=(picks.shape[1], total)
        )
        picked = picks @ (marks @ np.column_stack([np.ones(total), values - values.mean(axis=0)]))
        counts, distances = picked[:, 0], np.linalg.norm(picked[:, 1:], axis=1)
        # Units differ in size, so each difference is scaled by the error that its counts would give.
        balance = counts * (total - counts)
        statistics = np.divide(distances, np.sqrt(balance), out=np.zeros(len(counts)), where=balance > 0)
        spread = statistics.std()
        is_constant = spread <= 1e-9 * values.std(axis=0).max() / math.sqrt(total)
        return np.zeros(len(counts)) if is_constant else (statistics - statistics.mean()) / spread

    @cached_property
    def _design(self) -> tuple[np.ndarray, sparse.csr_array]:
        """Give each item's bundle, and the smaller side's bundles in each permutation, the true one first.

        Random bundles of equally many units are as exchangeable as the units, and permuting them costs the
        same however large the sides are.
        """
        size = math.ceil(min(self.counts) / MOST_BUNDLES)
        in_a, in_b = (math.ceil(count / size) for count in self.counts)
        bundles = self.shuffled_ranks() // size + self.in_b * in_a
        smaller = np.arange(in_a) if in_a <= in_b else in_a + np.arange(in_b)
        rng = np.random.default_rng([self.seed, 1])
        permutations = [smaller, *(rng.choice(in_a + in_b, len(smaller), False) for _ in range(PERMUTATIONS))]
        columns = np.concatenate(permutations)
        starts = np.arange(len(permutations) + 1) * len(smaller)
        return bundles, sparse.csr_array(
            (np.ones(len(columns)), columns, starts), (len(permutations), in_a + in_b)
        )


def corrected_p_values(statistics: np.ndarray) -> np.ndarray:
    """Correct many tests by the step-down maximum (Westfall and Young, 1993).

    Unlike Bonferroni's rule, it charges little for tests that measure much the same thing.

    Args:
        statistics: A row from `Resampling.statistics` for each test.
    """
    weakest_first = np.argsort(statistics[:, 0])
    ordered = statistics[weakest_first]
    reached = (
        np.maximum.accumulate(ordered) >= ordered[:, :1] - 1e-6
    )  # A permutation may repeat the true one.
    p_values = np.empty(len(statistics))
    p_values[weakest_first[::-1]] = np.maximum.accumulate(reached.mean(axis=1)[::-1])
    return p_values
