"""The plain measurements that reasons are made from. They explain what was found, and find nothing."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..images import with_channels
from ..metadata import signals

MAINLY = 1.5
"""Edges run mainly one way when they are so many times as strong as those across them."""


class Trait(NamedTuple):
    """A measurement, and what to say of images that have less or more of it than the rest.

    Attributes:
        label: What its value is called.
        less: Empty if having less is not worth saying.
        more: Likewise.
        family: A reason names one trait of a family at most.
        least: A smaller difference than this cannot be seen, however rare it is.
        less_below: `less` is true only of a value below this. A grey image among orange ones is not bluer.
        more_above: Likewise.
    """

    label: str
    less: str
    more: str
    family: str
    least: float = 0.0
    less_below: float = math.inf
    more_above: float = -math.inf

    def words(self, sign: int) -> str:
        """Give `less` for a sign of -1, and `more` for 1."""
        return self.more if sign > 0 else self.less

    def is_true(self, sign: int, values: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
        """Tell for each value whether anyone would call it `words(sign)`, beside the usual one."""
        is_in_range = values > self.more_above if sign > 0 else values < self.less_below
        return is_in_range & (sign * (values - usual) >= self.least)


def _shared(name: str, less: str, more: str, family: str, least: float) -> tuple[str, Trait]:
    return name, Trait((signals.SIGNALS | signals.TRAITS)[name].label, less, more, family, least)


def _signed(name: str, less: str, more: str, family: str, least: float) -> tuple[str, Trait]:
    """Declare a trait whose words name the two sides of zero."""
    return name, Trait(signals.TRAITS[name].label, less, more, family, least, -least / 2, least / 2)


_START, _END, _ALL = slice(0, 2), slice(6, 8), slice(None)
_SIDES = {"top": (_START, _ALL), "bottom": (_END, _ALL), "left": (_ALL, _START), "right": (_ALL, _END)}
_CORNERS = {
    f"{row} {column}": (_SIDES[row][0], _SIDES[column][1])
    for row in ("top", "bottom")
    for column in ("left", "right")
}

SHARED = (
    _shared("brightness", "darker", "brighter", "light", 0.02),
    _shared("clipped_bright", "less pure white", "more pure white", "white", 0.005),
    _shared("empty", "", "mostly blank", "blank", 0.5),
    _shared("noise", "", "noisier", "detail", 0.002),
    _shared("sharpness", "blurrier", "crisper", "detail", 0.03),
    _shared("noise", "smoother", "", "detail", 0.001),
    _shared("empty", "less empty", "emptier", "blank", 0.05),
    _shared("contrast", "lower in contrast", "higher in contrast", "light", 0.02),
    _shared("saturation", "less colourful", "more colourful", "colour", 0.02),
    _signed("warmth", "bluer", "more orange", "colour", 0.02),
    _signed("green", "more violet", "greener", "colour", 0.02),
    _shared("clipped_dark", "less pure black", "more pure black", "blank", 0.02),
    _shared("entropy", "poorer in tones", "richer in tones", "tones", 0.3),
    _shared("y", "content higher in the frame", "content lower in the frame", "place", 0.03),
    _shared("x", "content further left", "content further right", "place", 0.03),
    _shared("size", "smaller content", "more widely spread content", "shape", 0.02),
    _shared("width", "narrower content", "wider content", "shape", 0.05),
    _signed("tilt", "leaning to the right", "leaning to the left", "shape", 0.05),
    _signed("top", "brighter below", "brighter above", "place", 0.05),
    _signed("left", "brighter on the right", "brighter on the left", "place", 0.05),
    _signed("centre", "darker in the middle", "brighter in the middle", "place", 0.03),
)
"""The traits that `signals` measures, each after its name there."""
_SHARED_AT = [[*signals.SIGNALS, *signals.TRAITS].index(name) for name, _ in SHARED]

TRAITS = (
    *(Trait("excess of black", "", f"black at the {side}", "blank", 0.3) for side in _SIDES),
    Trait("excess of black", "", "black in the corners", "blank", 0.3),
    *(trait for _, trait in SHARED),
    Trait("step", "", "a straight horizontal edge", "line", 0.05),
    Trait("step", "", "a straight vertical edge", "line", 0.05),
    Trait("upright against slanted edges", "more slanted edges", "", "line", 0.1),
    Trait(
        "horizontal against vertical edges",
        "mainly vertical edges",
        "mainly horizontal edges",
        "line",
        0.1,
        less_below=1 / MAINLY,
        more_above=MAINLY,
    ),
    *(Trait("detail", "", f"more detail at the {corner}", "detail", 0.005) for corner in _CORNERS),
)
"""Where two are equally striking, the earlier is named.

Runs store the usual values in this order and their reasons in these words, so neither may change.
"""


def measure(pixels: np.ndarray, thumbnail: np.ndarray, version: int = signals.VERSION) -> np.ndarray:
    """Measure `TRAITS` of uint8 pixels, of which `thumbnail` is a square RGB copy."""
    plain = signals.measure_signals(pixels, version, no_edges=np.nan)
    shared = np.append(plain, signals.measure_traits(thumbnail))[_SHARED_AT]
    levels = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
    grey = levels / np.float32(255)
    across, down = (cv2.Scharr(grey, cv2.CV_32F, *way, scale=1 / 16) for way in ((1, 0), (0, 1)))
    darkest = signals.CLIP_MARGIN * (levels.max() / 255)  # So that a dim image is not taken for a masked one.
    black, detail = (
        cv2.resize(values, (8, 8), interpolation=cv2.INTER_AREA)
        for values in ((levels <= darkest).astype(np.float32), cv2.magnitude(across, down))
    )
    # Black counts as far as it exceeds that of the opposite side or, for the corners, of the middle.
    middle = black[2:6, 2:6].mean()
    sides = [black[side].mean() for side in _SIDES.values()]
    vertical, horizontal, rising, falling = (
        cv2.norm(steps, cv2.NORM_L1) + 1 for steps in (across, down, across + down, across - down)
    )
    # Near 1.41 for edges that are upright or level, and 0.71 for those at 45 degrees.
    upright = (rising + falling) / (vertical + horizontal) / np.sqrt(2)
    return np.concatenate(
        [
            np.subtract(sides, [sides[1], sides[0], sides[3], sides[2]]).clip(0),
            [max(0.0, float(black[::7, ::7].min() - middle))],
            shared,
            [np.abs(down.mean(axis=1)).max(), np.abs(across.mean(axis=0)).max()],
            [upright, _confirmed(horizontal / vertical, pixels)],
            [detail[corner].mean() for corner in _CORNERS.values()],
        ],
        dtype=np.float32,
    )


def _confirmed(ratio: float, pixels: np.ndarray) -> float:
    """Give a thumbnail's ratio of horizontal to vertical edges, or 1 if the image itself says otherwise.

    The thumbnail is squeezed to a square, and the finest stripes are lost on it and on Scharr's filter.
    """
    if 1 / MAINLY <= ratio <= MAINLY or min(pixels.shape[:2]) < 2:
        return ratio
    grey = np.ascontiguousarray(with_channels(pixels, 1)[..., 0])
    horizontal = cv2.norm(grey[1:], grey[:-1], cv2.NORM_L1)
    vertical = cv2.norm(grey[:, 1:], grey[:, :-1], cv2.NORM_L1)
    return ratio if (horizontal > vertical) == (ratio > 1) else 1.0
