"""The faults of capture that have a name, and to what degree an image has each."""

import numpy as np

from .reasons import STEPS, Norms
from .traits import TRAITS

FLAT = 0.004  # A contrast of one grey level.
FAINT = 0.02
NEAR_BLACK = 0.06
MOST_DEGREE = 1000

_BRIGHTNESS, _CONTRAST, _SHARPNESS, _NOISE, _WHITE = (
    [trait.label for trait in TRAITS].index(label)
    for label in ("brightness", "contrast", "sharpness", "noise", "white area")
)
_SIDES, _CORNERS = slice(0, 4), 4


def measure_faults(traits: np.ndarray, norms: Norms, classes: np.ndarray) -> dict[str, np.ndarray]:
    """Give the degree of each fault in each image. From 1 on, anyone would see it beside the usual ones."""
    usual = norms.usual[classes].T
    values = np.where(np.isnan(traits.T), usual, traits.T)
    excess = values - usual
    # Blank images may be most of a dataset, so they are held against its best and not against its median.
    best_contrast = norms.usual[-1, _CONTRAST] + norms.quantiles[round(0.95 * STEPS), _CONTRAST]
    is_black_or_white = abs(values[_BRIGHTNESS] - 0.5) > 0.5 - NEAR_BLACK
    faintest = np.where(is_black_or_white, np.clip(best_contrast / 4, FLAT, FAINT), FLAT)
    return {
        "blank": _ratio(faintest, values[_CONTRAST]),
        "cut off": excess[_SIDES].max(axis=0) / 0.45,
        "dark": _ratio(usual[_BRIGHTNESS] / 4, values[_BRIGHTNESS]),
        "overexposed": np.minimum(
            excess[_WHITE] / 0.15, _ratio(excess[_BRIGHTNESS], 0.4 * (1 - usual[_BRIGHTNESS]))
        ),
        "blurred": _ratio(usual[_SHARPNESS] / 2, values[_SHARPNESS]),
        "noisy": values[_NOISE] / np.maximum(3 * usual[_NOISE], 0.03),
        "turned": excess[_CORNERS] / 0.45,
    }


def explain_blank(traits: np.ndarray, norms: Norms) -> str:
    """Give the reason for blank images, from their traits of shape (n, traits)."""
    words = "Nearly black" if (traits[:, _BRIGHTNESS] < NEAR_BLACK).all() else "Blank"
    contrast, usual = np.median(traits[:, _CONTRAST]), norms.usual[-1, _CONTRAST]
    return f"{words} (contrast {contrast:.3f}, usually {usual:.3f})"


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.minimum(above / below.clip(1e-6), MOST_DEGREE)
