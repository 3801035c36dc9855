"""Telling a scene with another object in it from a copy with a caption or a logo."""

from typing import NamedTuple

import numpy as np

from .overlay import Overlay, blur

DIFFERENT = 0.84  # A spot that correlates better is the same.
ROUNDING = 0.3  # The energy, in squared levels, by which any two files differ.
TEXT_MARGIN = 6  # In pixels.
SPOT = 2.5  # The radius of the smallest difference that counts, in pixels.
RESAMPLING_LOSS = 0.05  # The share of its detail that an honest copy may lose in one place.
STANDS_OUT = 14  # Of planted copies, 1 in 100 has a spot that differs by so many times the usual.
LOGO = 0.2  # How far a logo reaches from a corner, as a share of the side.
TEXT_WIDTH = 0.3  # A caption is at least so wide,
TEXT_HEIGHT = 0.35  # at most so high,
TEXT_STANDS_OUT = 5  # and differs by so many times the usual.


def has_other_object(overlay: Overlay, blurs: tuple[float, float]) -> bool:
    """Look for a spot that differs far more than the rest does, such as a piece on a fixed camera's board."""
    one, other = overlay.details(blurs)
    gain, shown = np.linalg.norm(one) / np.linalg.norm(other), overlay.mask > 0
    residuals = _residuals(one, gain * other)
    # Where much differs, the upper quartile is itself among the differences.
    lower, upper = np.quantile(residuals.energy[shown], [0.25, 0.75])
    usual = min(upper, 5 * lower) + RESAMPLING_LOSS * np.mean(one[shown] ** 2) + ROUNDING
    differs = residuals.above(STANDS_OUT * usual)
    side, corner = len(differs), round(LOGO * len(differs))
    edges = np.r_[:corner, side - corner : side]
    differs[np.ix_(edges, edges)] = False
    if not differs.any():
        return False
    # Much of a caption lies on pure black or white, so its rows are sought without the mask.
    one, other = overlay._replace(mask=np.ones_like(overlay.mask)).details(blurs)
    is_text = _residuals(one, gain * other).above(TEXT_STANDS_OUT * usual).mean(axis=1) > TEXT_WIDTH
    near_text = np.convolve(is_text, np.ones(2 * TEXT_MARGIN + 1), "same") > 0
    return bool(np.mean(is_text | differs.any(axis=1)) > TEXT_HEIGHT or differs[~near_text].any())


class _Residuals(NamedTuple):
    """Around each pixel: how well two images' details correlate, and the energy that this leaves."""

    correlation: np.ndarray
    energy: np.ndarray

    def above(self, energy: float) -> np.ndarray:
        return (self.correlation < DIFFERENT) & (self.energy > energy)


def _residuals(one: np.ndarray, other: np.ndarray) -> _Residuals:
    own, others, shared = (blur(product, SPOT) + 1e-6 for product in (one * one, other * other, one * other))
    correlation = (shared / np.sqrt(own * others)).clip(0)
    return _Residuals(correlation, np.maximum(own, others) * (1 - correlation**2))
