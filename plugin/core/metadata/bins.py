"""Bins of equal width that start at round numbers, or at whole days, months or years."""

import math
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

MOST_BINS = 40
CALENDAR_STEPS = [
    *((unit, count) for unit in "sm" for count in (1, 5, 15)),
    *(("h", count) for count in (1, 3, 6)),
    *(("D", count) for count in (1, 2, 7)),
    *(("M", count) for count in (1, 3, 6)),
    *(("Y", count) for count in (1, 2, 5, 10, 50, 500)),
]


class Bins(NamedTuple):
    """Each bin holds its lower edge, but not its upper one.

    Attributes:
        edges: One more than there are bins. Dates are in milliseconds.
        ticks: Each edge as text.
    """

    edges: list[float]
    ticks: list[str]

    @property
    def names(self) -> list[str]:
        return [f"{low} to {high}" for low, high in pairwise(self.ticks)]


def number_bins(low: float, high: float, whole: bool = False) -> Bins:
    """Cover `low` to `high`, both included. With `whole`, the edges are whole numbers."""
    # Twelve digits tell any two edges apart.
    least = max(high / MOST_BINS - low / MOST_BINS, 1e-10 * max(-low, high), 1e-300, float(whole))
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    multiples = range(math.floor(low / step) - 1, math.floor(high / step) + 3)
    edges = [float(f"{multiple * step:.12g}") for multiple in multiples]
    first, last = np.searchsorted(edges, [low, high], side="right")
    edges = edges[first - 1 : last + 1]
    return Bins(edges, [f"{edge:,.12g}" for edge in edges])


def date_bins(low: datetime, high: datetime) -> Bins:
    """Cover `low` to `high`, both included and both without a time zone."""
    for unit, count in CALENDAR_STEPS:
        first, last = np.array([low, high], f"datetime64[{unit}]").astype(int) // count
        if last - first < MOST_BINS:
            break
    edges = (np.arange(first, last + 2) * count).astype(f"datetime64[{unit}]")
    ticks = [str(edge).replace("T", " ") + (":00" if unit == "h" else "") for edge in edges]
    return Bins(edges.astype("datetime64[ms]").astype(int).tolist(), ticks)
