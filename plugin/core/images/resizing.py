"""Changing the size and the channels of pixels."""

import cv2
import numpy as np


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch (height, width, channels) pixels to `size`: by area where it shrinks, else bilinearly."""
    height, width = size
    old_height, old_width, channels = pixels.shape
    # OpenCV averages areas only when neither axis grows.
    if height < old_height or width < old_width:
        shrunk = (min(width, old_width), min(height, old_height))
        pixels = cv2.resize(pixels, shrunk, interpolation=cv2.INTER_AREA)
    if height > old_height or width > old_width:
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
    return pixels if pixels.ndim == 3 else pixels.reshape(height, width, channels)


def with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Make an image or a batch of them, channels last, grey (1) or RGB (3)."""
    if pixels.shape[-1] == channels:
        return pixels
    code = cv2.COLOR_RGB2GRAY if channels == 1 else cv2.COLOR_GRAY2RGB
    return cv2.cvtColor(pixels.reshape(-1, *pixels.shape[-2:]), code).reshape(*pixels.shape[:-1], channels)
