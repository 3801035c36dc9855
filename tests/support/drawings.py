"""Drawn scenes, and for each thing that can be said of an image, a scene of which it is plainly true."""

import cv2
import numpy as np

SIDE = 128
Y, X = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE - 0.5


def scene(seed, *, x=0.0, y=0.0, width=0.2, height=0.2, lean=0.0, ground=90, level=70, grain=4, blur=0.0):
    """A mottled ellipse on grainy ground, as floats of shape (SIDE, SIDE, 3). A positive lean is "/"."""
    rng = np.random.default_rng(seed)
    across, down = X - x - rng.normal(0, 0.004), Y - y - rng.normal(0, 0.004)
    inside = np.hypot((across + lean * down) / width, down / height) < 1
    mottle = cv2.resize(rng.normal(0, 10, (32, 32)), (SIDE, SIDE))
    grey = ground + rng.normal() + inside * (level + mottle) + rng.normal(0, grain, (SIDE, SIDE))
    return np.dstack([cv2.GaussianBlur(grey, (0, 0), blur) if blur else grey] * 3)


def drawn(**changes):
    return lambda seed: scene(seed, **changes)


def added(pattern):
    return lambda seed: scene(seed) + (pattern[..., None] if np.ndim(pattern) == 2 else pattern)


def painted(where, level):
    return lambda seed: np.where(where[..., None], level, scene(seed))


def stripes(along, period=8):
    return added(40 * np.sign(np.sin(2 * np.pi * SIDE * along / period)))


def checked(right, down):
    return added(40 * np.sin(100 * X) * np.sin(100 * Y) * (right * X > 0.25) * (down * Y > 0.25))


def as_pixels(image):
    return image.clip(0, 255).round().astype(np.uint8)


def _both_ways(first, draw_first, second, draw_second):
    return {first: (draw_first, draw_second), second: (draw_second, draw_first)}


EXAMPLES = {
    **_both_ways("black at the top", painted(Y < -0.25, 0), "black at the bottom", painted(Y > 0.25, 0)),
    **_both_ways("black at the left", painted(X < -0.25, 0), "black at the right", painted(X > 0.25, 0)),
    "black in the corners": (painted(np.hypot(X, Y) > 0.5, 0), painted(np.hypot(X, Y) < 0.3, 0)),
    **_both_ways("darker", added(-50), "brighter", added(50)),
    **_both_ways("less pure white", drawn(level=120), "more pure white", drawn(level=250)),
    **_both_ways("less pure black", drawn(level=-40), "more pure black", drawn(level=-200)),
    "mostly blank": (drawn(grain=0), drawn(grain=8)),
    **_both_ways("less empty", drawn(grain=8), "emptier", painted(X > 0.3, 90)),
    **_both_ways("smoother", drawn(grain=1), "noisier", drawn(grain=20)),
    **_both_ways("blurrier", drawn(blur=3), "crisper", drawn()),
    **_both_ways("lower in contrast", drawn(level=20), "higher in contrast", drawn(level=140)),
    **_both_ways("less colourful", added([5, 0, 0]), "more colourful", added([60, 0, -40])),
    **_both_ways("bluer", added([-30, 0, 50]), "more orange", added([50, 0, -50])),
    **_both_ways("more violet", added([30, -30, 40]), "greener", added([-20, 40, -20])),
    **_both_ways("poorer in tones", lambda seed: scene(seed) // 64 * 64, "richer in tones", added(100 * X)),
    **_both_ways("content higher in the frame", drawn(y=-0.2), "content lower in the frame", drawn(y=0.2)),
    **_both_ways("content further left", drawn(x=-0.2), "content further right", drawn(x=0.2)),
    **_both_ways(
        "smaller content",
        drawn(width=0.2, height=0.2, grain=0),
        "more widely spread content",
        drawn(width=0.45, height=0.45, grain=0),
    ),
    **_both_ways(
        "narrower content", drawn(width=0.1, height=0.4), "wider content", drawn(width=0.4, height=0.1)
    ),
    **_both_ways(
        "leaning to the right",
        drawn(height=0.4, lean=0.6),
        "leaning to the left",
        drawn(height=0.4, lean=-0.6),
    ),
    **_both_ways("brighter below", added(100 * Y), "brighter above", added(-100 * Y)),
    **_both_ways("brighter on the right", added(100 * X), "brighter on the left", added(-100 * X)),
    **_both_ways("darker in the middle", drawn(level=-70), "brighter in the middle", drawn(level=140)),
    **_both_ways(
        "a straight horizontal edge", added(60 * (Y > 0.3)), "a straight vertical edge", added(60 * (X > 0.3))
    ),
    "more slanted edges": (stripes(X + Y, period=12), stripes(X)),
    **_both_ways("mainly vertical edges", stripes(X), "mainly horizontal edges", stripes(Y)),
    **_both_ways(
        "more detail at the top left", checked(-1, -1), "more detail at the bottom right", checked(1, 1)
    ),
    **_both_ways(
        "more detail at the top right", checked(1, -1), "more detail at the bottom left", checked(-1, 1)
    ),
}
"""For each wording, what draws an example from a seed, and what draws its opposite."""
