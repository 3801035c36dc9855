"""Which traits occur together more often than chance would have it (Alsallakh et al., Figure 10)."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.stats import hypergeom

FALSE_ALARMS = 0.05  # The chance of any pair at all being reported among traits that are independent.
LEAST_TOGETHER = 5
LEAST_LIFT = 1.1


class Traits(NamedTuple):
    """Yes-or-no facts about some rows, each taken from one field.

    Attributes:
        has: 1 where a row has a trait, shape (rows, traits).
        known: 1 where a row has a value in a field, shape (rows, fields).
        fields: The field of each trait, shape (traits,).
    """

    has: csc_array
    known: csc_array
    fields: np.ndarray


class Pair(NamedTuple):
    """Two traits that go together.

    Attributes:
        first: The position of one trait.
        second: The position of the other.
        together: How many rows have both.
        expected: How many would by chance.
        strength: Normalised pointwise mutual information: 0 for chance, and 1 if neither occurs alone.
    """

    first: int
    second: int
    together: int
    expected: float
    strength: float


def associated_pairs(traits: Traits, n_classes: int) -> list[Pair]:
    """Pair each of the first `n_classes` traits with every later trait that goes with it, strongest first.

    A pair is judged among the rows where both fields are known, or else a field that only some rows have
    would go with whatever those rows share. Fisher's exact test decides, with Bonferroni's correction.
    """
    has, known, fields = traits
    classes = has[:, :n_classes]
    first, second = np.triu_indices(n_classes, 1, has.shape[1])
    together = (classes.T @ has).toarray()[first, second]
    within = (has.T @ known).toarray()
    n_first, n_second = within[first, fields[second]], within[second, fields[first]]
    n_rows = (known.T @ known).toarray()[fields[first], fields[second]]
    expected = n_first * (n_second / n_rows.clip(min=1))

    likely = np.flatnonzero((together >= LEAST_TOGETHER) & (together >= LEAST_LIFT * expected))
    p_values = hypergeom.sf(together[likely] - 1, n_rows[likely], n_first[likely], n_second[likely])
    kept = likely[p_values * len(first) <= FALSE_ALARMS]
    strengths = np.log(together[kept] / expected[kept]) / np.log(n_rows[kept] / together[kept])
    columns = (first[kept], second[kept], together[kept], expected[kept], strengths)
    pairs = map(Pair, *(column.tolist() for column in columns), strict=True)
    return sorted(pairs, key=lambda pair: (-pair.strength, -pair.together))
