"""Plain measurements of one image (Alsallakh et al., section 2.4), with the words for their ends."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..images import Picture, find_content, resize, with_channels

WORKING_SIDE = 256
"""Larger images are measured with their shorter side at this size, so that resolutions compare."""

VERSION = 2
"""Of the definitions below. A stored run measures new samples by its own, so that they compare with the old.

Version 1 counted the edges of bars as sharp, gave a flat image a sharpness, and gave every palette 8 bits.
"""

CLIP_MARGIN = 2
FLAT_RANGE = 2
_LEVELS = np.arange(256) / 255
_NOISE_MASK = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
_MEAN_OF_CHANNELS = np.full((1, 3), 1 / 3 / 255, np.float32)
_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)


class Measure(NamedTuple):
    """A measurement: what it is, and what to call an image at either end of it."""

    label: str
    description: str
    low: str
    high: str


SIGNALS = {
    "brightness": Measure("brightness", "The mean grey level, from 0 to 1", "dark", "bright"),
    "contrast": Measure(
        "contrast", "The standard deviation of the grey levels", "low in contrast", "high in contrast"
    ),
    "sharpness": Measure("sharpness", "The share of edge strength that a blur removes", "blurred", "sharp"),
    "noise": Measure("noise", "The estimated standard deviation of the noise", "smooth", "noisy"),
    "entropy": Measure(
        "entropy", "The entropy of the grey levels, in bits", "poor in tones", "rich in tones"
    ),
    "saturation": Measure(
        "saturation", "The mean spread of red, green and blue", "colourless", "strongly coloured"
    ),
    "clipped_dark": Measure(
        "black area", "The share of pixels that are black", "free of black", "largely black"
    ),
    "clipped_bright": Measure(
        "white area", "The share of pixels that are white", "free of white", "largely white"
    ),
    "empty": Measure(
        "empty area", "The share of pixels in flat areas", "filled to the edges", "largely empty"
    ),
}

TRAITS = {
    "x": Measure(
        "horizontal position", "Where the content's centre is", "far to the left", "far to the right"
    ),
    "y": Measure(
        "vertical position", "Where the content's centre is", "high in the frame", "low in the frame"
    ),
    "size": Measure("size", "How far the content spreads from its centre", "small", "large"),
    "width": Measure("width against height", "The content's shape", "narrow", "wide"),
    "tilt": Measure("tilt", "How the content leans", "tilted to the right", "tilted to the left"),
    "top": Measure("top against bottom", "Where the light is", "brighter below", "brighter above"),
    "left": Measure(
        "left against right", "Where the light is", "brighter on the right", "brighter on the left"
    ),
    "centre": Measure(
        "centre against edge", "Where the light is", "dark in the middle", "bright in the middle"
    ),
    "warmth": Measure("orange against blue", "The mean tint", "blue", "orange"),
    "green": Measure("green against violet", "The mean tint", "violet", "green"),
}


def measure_signals(pixels: np.ndarray, version: int = VERSION, no_edges: float = 0.0) -> np.ndarray:
    """Measure an image, in the order of `SIGNALS`.

    Args:
        pixels: uint8 of shape (height, width, 1 or 3).
        version: Of the definitions.
        no_edges: The sharpness of a wholly empty image, which is neither sharp nor blurred. Pass NaN
            wherever images are ranked or described by it.
    """
    channels = pixels.shape[2]
    full_grey = with_channels(pixels, 1)
    grey = _at_working_size(full_grey)
    if channels == 3 and grey.shape != pixels.shape[:2]:
        # Averaging areas is the dearest step, and the mean colour does well enough without it.
        pixels = cv2.resize(pixels, grey.shape[::-1])
    shares = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(float) / grey.size
    present = shares[shares > 0]
    brightness = shares @ _LEVELS
    local_range = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURHOOD)
    empty = np.count_nonzero(local_range <= FLAT_RANGE) / grey.size
    if version == 1:
        sharpness = _sharpness(grey)
    else:
        sharpness = no_edges if empty == 1 else _sharpness(_without_bars(grey, full_grey))
    return np.array(
        [
            brightness,
            math.sqrt(shares @ (_LEVELS - brightness) ** 2),
            sharpness,
            _noise(grey),
            abs(present @ np.log2(present)),
            _chroma(pixels) if channels == 3 else 0,
            shares[: CLIP_MARGIN + 1].sum(),
            shares[-CLIP_MARGIN - 1 :].sum(),
            empty,
        ]
    )


def measure_picture(picture: Picture, version: int = VERSION) -> tuple[float | str, ...]:
    """Give the signals, then the megapixels, aspect ratio, file size, channels, bit depth and format."""
    (height, width), file = picture.full_size, picture.file
    signals = measure_signals(picture.pixels, version, no_edges=math.nan).tolist()
    bit_depth = file.bit_depth
    if version == 1 and file.has_palette and file.format != "DICOM":
        bit_depth = 8
    facts = (height * width / 1e6, width / height, file.file_size, file.channels, bit_depth, file.format)
    return (*signals, *facts)


def measure_traits(pixels: np.ndarray) -> np.ndarray:
    """Measure the layout and tint of uint8 pixels of shape (height, width, 1 or 3), in the order of `TRAITS`.

    The content is whatever differs from the level of the border, so it may be bright on dark or the reverse.
    """
    side, half, quarter = 32, 16, 8
    # OpenCV's reductions, since on so few pixels NumPy's take several times as long to start.
    small = with_channels(resize(pixels, (side, side)), 3)
    red, green, blue = (level / 255 for level in cv2.mean(small)[:3])
    grey = cv2.transform(small.astype(np.float32), _MEAN_OF_CHANNELS)
    border = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    background = (border[2 * side - 1] + border[2 * side]) / 2

    def mean(levels: np.ndarray) -> float:
        return cv2.mean(levels)[0]

    moments = cv2.moments(np.abs(grey - background) + np.float32(1e-6))
    across, down, leaning = (moments[name] / moments["m00"] + 1e-9 for name in ("mu20", "mu02", "mu11"))
    return np.array(
        [
            (moments["m10"] / moments["m00"] + 0.5) / side,
            (moments["m01"] / moments["m00"] + 0.5) / side,
            math.sqrt(across + down) / side,
            math.log(across / down) / 2,
            leaning / math.sqrt(across * down),
            mean(grey[:half]) - mean(grey[half:]),
            mean(grey[:, :half]) - mean(grey[:, half:]),
            mean(grey[quarter:-quarter, quarter:-quarter]) - mean(grey),
            red - blue,
            green - (red + blue) / 2,
        ]
    )


def _at_working_size(grey: np.ndarray) -> np.ndarray:
    """Shrink levels of shape (height, width, 1) to `WORKING_SIDE`, and drop their last axis."""
    height, width, _ = grey.shape
    if (excess := min(height, width) / WORKING_SIDE) > 1:
        grey = resize(grey, (round(height / excess), round(width / excess)))
    return np.ascontiguousarray(grey[..., 0])


def _without_bars(grey: np.ndarray, full_grey: np.ndarray) -> np.ndarray:
    """Cut off any bars, whose edges would outweigh all those of a blurred photo."""
    content = find_content(grey)
    if content is None:
        return grey
    # It is cut from the full image, since the bars also changed how far the photo was shrunk.
    factor = len(full_grey) / len(grey)
    rows, columns = (slice(round(span.start * factor), round(span.stop * factor)) for span in content)
    return _at_working_size(full_grey[rows, columns])


def _sharpness(grey: np.ndarray) -> float:
    """Blur the image again: one that was blurred already changes little (after Crété-Roffet et al., 2007)."""
    levels = grey.astype(np.float32)
    before, after = _edge_strength(levels), _edge_strength(cv2.blur(levels, (5, 5)))
    return max(0.0, 1 - after / before) if before else 0.0


def _edge_strength(levels: np.ndarray) -> float:
    if min(levels.shape) < 2:
        return 0.0
    return math.hypot(cv2.norm(levels[1:], levels[:-1]), cv2.norm(levels[:, 1:], levels[:, :-1]))


def _noise(grey: np.ndarray) -> float:
    """Estimate it from a mask that edges and slopes hardly excite (Immerkær, 1996)."""
    response = cv2.norm(cv2.filter2D(grey, cv2.CV_16S, _NOISE_MASK), cv2.NORM_L1) / grey.size
    return response * math.sqrt(math.pi / 2) / 6 / 255


def _chroma(pixels: np.ndarray) -> float:
    """Average the spread of the channels. HSV's saturation would call the noise in dark areas colourful."""
    red, green, blue = cv2.split(pixels)
    spread = (
        cv2.norm(red, green, cv2.NORM_L1)
        + cv2.norm(green, blue, cv2.NORM_L1)
        + cv2.norm(red, blue, cv2.NORM_L1)
    )
    return spread / 2 / red.size / 255
