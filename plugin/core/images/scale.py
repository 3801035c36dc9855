"""How stored values become the levels 0 to 255."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np

from .files import Range, Raster

VERSION = 2
"""Of the rules by which files are read. It goes up whenever the same file comes to give other pixels."""

_STRIP_VALUES = 1 << 20  # Converting in strips spares a large image a floating-point copy.
_INK_SAMPLE_SIDE = 512
_DARKEST_VISIBLE = 48  # Takes in the off-blacks of icon sets and scanned signatures.


@dataclass(frozen=True)
class IntensityScale:
    """A dataset's one scale for images of more than 8 bits.

    Attributes:
        ranges: Black and white for each type of value in the dataset, such as "uint16" or "dicom CT".
        version: The rules by which the dataset was read, and by which its new samples must be.
    """

    ranges: Mapping[str, Range] = field(default_factory=dict, hash=False)
    version: int = VERSION

    def to_json(self) -> dict[str, Any]:
        return {"ranges": {name: list(ends) for name, ends in self.ranges.items()}, "version": self.version}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> Self:
        """Read a stored scale. Eigenlens 0.1.0 stored no version, and None where it needed no range."""
        stored = stored or {"ranges": {}}
        ranges = {name: (float(low), float(high)) for name, (low, high) in stored["ranges"].items()}
        return cls(ranges, stored.get("version", 1))


def is_widened(values: np.ndarray) -> bool:
    """Tell whether 16-bit values are 8-bit ones times 257. Those need no scale, whatever the dataset."""
    return values.dtype == np.uint16 and not (values[::16, ::16] % 257).any() and not (values % 257).any()


def to_levels(raster: Raster, value_range: Range | None, version: int) -> np.ndarray:
    """Give what a raster looks like as uint8. Only deep values need a range; NaN is black.

    What is transparent is black too, except under dark ink, which only a white ground shows.
    """
    levels = raster.values
    if value_range is not None:
        levels = _stretch(levels, *(value_range[::-1] if raster.inverted else value_range))
    elif raster.inverted:
        levels = 255 - levels
    if raster.alpha is None:
        return levels
    if version > 1 and _is_dark_ink(levels, raster.alpha):
        return 255 - _on_black(255 - levels, raster.alpha)
    return _on_black(levels, raster.alpha)


def _on_black(levels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    opacity = np.repeat(alpha, levels.shape[2], axis=2)
    return cv2.multiply(np.ascontiguousarray(levels), opacity, scale=1 / 255).reshape(levels.shape)


def _is_dark_ink(levels: np.ndarray, alpha: np.ndarray) -> bool:
    """Tell whether nearly all that lies on a transparent ground would vanish on black."""
    step = 1 + max(levels.shape[:2]) // _INK_SAMPLE_SIDE
    opacity = alpha[::step, ::step, 0]
    is_dark = levels[::step, ::step].max(axis=2) < _DARKEST_VISIBLE
    return opacity.mean() < 0.9 * 255 and opacity[is_dark].sum() > 0.9 * opacity.sum()


def _stretch(values: np.ndarray, black: float, white: float) -> np.ndarray:
    levels = np.empty(values.shape, np.uint8)
    step = max(1, _STRIP_VALUES // values[0].size)
    for top in range(0, len(values), step):
        strip = values[top : top + step].astype(np.result_type(values, np.float32))
        with np.errstate(over="ignore", invalid="ignore"):
            strip -= black
            strip *= 255 / (white - black)
        # Unlike clip, fmax turns NaN into zero.
        levels[top : top + step] = np.rint(np.fmin(np.fmax(strip, 0, out=strip), 255, out=strip), out=strip)
    return levels
