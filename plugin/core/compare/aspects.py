"""The one form that everything takes in order to be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["signal", "mean", "component", "share", "size", "place"]

LEAST_OBSERVATIONS = 5
"""A side needs this many images or objects of a class for their looks, sizes or places to be compared."""


@dataclass(frozen=True)
class Aspect:
    """One respect in which two sides may differ.

    Attributes:
        kind: What sort of thing is measured.
        label: Such as "brightness" or "place".
        values: What was observed, shape (observations, dimensions). For a share, nothing.
        items: The item that each observation belongs to. None if each item has one, in order. For a share,
            the items that have the class.
        subject: The key of the signal, or the name of the class.
        pictures: Makes the two arrays that show it, given whether each item is on side B: the sides' mean
            images or maps, or a component's direction.
    """

    kind: Kind
    label: str
    values: np.ndarray
    items: np.ndarray | None = None
    subject: str = ""
    pictures: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def name(self) -> str:
        """Such as "brightness" or "place of car"."""
        return self.label if self.items is None else f"{self.label} of {self.subject}"

    @property
    def is_of_pixels(self) -> bool:
        return self.kind in ("signal", "mean", "component")

    def observations(self, n_items: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the item of each observation, and its values."""
        if self.kind == "share":  # Spelled out only now, as there may be thousands of classes.
            has_class = np.zeros((n_items, 1))
            has_class[self.items] = 1
            return np.arange(n_items), has_class
        return np.arange(n_items) if self.items is None else self.items, self.values.astype(float)

    def can_differ(self, in_b: np.ndarray) -> bool:
        """Tell whether it varies at all, and was observed often enough."""
        if self.items is None:
            return bool(np.ptp(self.values, axis=0).any())
        if self.kind == "share":
            return LEAST_OBSERVATIONS <= len(self.items) < len(in_b)
        counts = np.bincount(in_b[self.items], minlength=2)
        return bool(counts.min() >= LEAST_OBSERVATIONS and np.ptp(self.values, axis=0).any())
