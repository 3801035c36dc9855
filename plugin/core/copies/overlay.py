"""Laying one thumbnail on another. A map between them is a 3 by 3 matrix from unit square to unit square."""

import math
from typing import NamedTuple

import cv2
import numpy as np

_SQUARE = np.ones((3, 3), np.uint8)
_PIXELS_A_MARGIN = 40  # Along borders, one pixel in so many is masked too, for ringing and thin frames.


class Overlay(NamedTuple):
    """The first image, the second moved onto it, and 1 where both show something."""

    first: np.ndarray
    second: np.ndarray
    mask: np.ndarray

    def details(self, blurs: tuple[float, float]) -> list[np.ndarray]:
        """Subtract one blur of each from another. What is masked does not bleed in."""
        weights = [blur(self.mask, sigma) + 1e-6 for sigma in blurs]
        masked = [image * self.mask for image in (self.first, self.second)]
        return [
            (blur(each, blurs[0]) / weights[0] - blur(each, blurs[1]) / weights[1]) * self.mask
            for each in masked
        ]


def lay_over(first: np.ndarray, second: np.ndarray, matrix: np.ndarray, side: int) -> Overlay:
    """Bring both to the first one's frame, with `side` pixels across."""
    other_side = round(side / math.sqrt(abs(np.linalg.det(matrix))))
    own, others = _scaled(_content(first), side), _scaled(_content(second), other_side)
    mask = (own * moved(others, matrix, (side, side)) > 0.99).astype(np.float32)
    mask = cv2.erode(mask, _SQUARE, iterations=round(side / _PIXELS_A_MARGIN), borderValue=[0])
    return Overlay(_scaled(first, side), moved(_scaled(second, other_side), matrix, (side, side)), mask)


def moved(image: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Draw the second image of a pair in the first one's frame, of this height and width."""
    warp = to_pixels(*image.shape[:2]) @ matrix @ from_pixels(*size)
    return cv2.warpAffine(image, warp[:2], size[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Apply a Gaussian blur."""
    return cv2.GaussianBlur(image, (0, 0), sigma)


def to_pixels(height: int, width: int) -> np.ndarray:
    """Give the map from the unit square to an image's pixels."""
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def from_pixels(height: int, width: int) -> np.ndarray:
    """Give the inverse of `to_pixels`."""
    return np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])


def _content(image: np.ndarray) -> np.ndarray:
    """Give 0 in patches of pure black or white, which an edit fills in or burns out, and 1 elsewhere."""
    return cv2.morphologyEx(((image > 3) & (image < 252)).astype(np.uint8), cv2.MORPH_CLOSE, _SQUARE)


def _scaled(image: np.ndarray, side: int) -> np.ndarray:
    method = cv2.INTER_AREA if side < len(image) else cv2.INTER_CUBIC
    return cv2.resize(image.astype(np.float32), (side, side), interpolation=method)
