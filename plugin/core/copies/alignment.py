"""Finding exactly how one thumbnail lies on another."""

import cv2
import numpy as np

from .overlay import blur, from_pixels, lay_over, to_pixels

ROUGH_SIDE = 32  # The fit starts here, where it converges from furthest away,
FINE_SIDE = 64  # and ends here.
MOST_PASSES = 3  # Each masks anew what the last one brought to lie on a border.
SETTLED = 0.25  # In pixels. A pass that moves no corner further is the last.
BAND = (0.8, 2.0)  # Blurs, in pixels. The detail between them is fitted.
UNEVEN = 1.5  # Where one image has more than so many times the other's detail, both count for less.
NOISE = 0.3  # In squared levels. Fainter detail is mostly from compression, and is not made up for.
POOR_FIT = 0.7  # Below this correlation, a closer look is not worth its time.
LEAST_OVERLAP = 0.3  # Of the image that shows more.

_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 3e-4)
_CORNERS = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]])


def align(first: np.ndarray, second: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """Refine a map between two thumbnails (Evangelidis and Psarakis, 2008). Give None if it does not fit."""
    matrix = guess
    finest = min(len(first), len(second), FINE_SIDE)
    for side in [min(ROUGH_SIDE, finest)] * 2 + [finest] * MOST_PASSES:
        if not LEAST_OVERLAP < abs(np.linalg.det(matrix)) < 1 / LEAST_OVERLAP:
            return None
        fixed, moving = _even_contrast(*lay_over(first, second, matrix, side).details(BAND))
        try:
            start = np.eye(2, 3, dtype=np.float32)
            fit, step = cv2.findTransformECC(
                fixed, moving, start, cv2.MOTION_AFFINE, _STOP, np.ones((side, side), np.uint8), 1
            )
        except cv2.error:  # They do not correlate at all.
            return None
        if fit < POOR_FIT:
            return None
        matrix = matrix @ from_pixels(side, side) @ np.vstack([step, [0, 0, 1]]) @ to_pixels(side, side)
        if side == finest and np.abs((step - start) @ (side * _CORNERS + [[0], [0], [1]])).max() < SETTLED:
            break
    return matrix


def _even_contrast(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give all places the same contrast, but damp those that differ in it, as under a caption."""
    energies = (blur(detail * detail, BAND[1]) for detail in (first, second))
    own, others = (energy + 0.1 * energy.mean() + NOISE for energy in energies)
    ratios = own / others
    ratios /= np.median(ratios[::2, ::2])
    weights = np.minimum(1, UNEVEN * np.minimum(ratios, 1 / ratios))
    return first * weights / np.sqrt(own), second * weights / np.sqrt(others)
