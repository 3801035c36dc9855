"""Arrays and image files as pictures that a page can embed."""

import base64
import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from ..core.images import ImageReader, IntensityScale, Picture, Source, resize, shrink_to_fit, with_channels

THUMBNAIL_SIDE = 96
HOT = 110
RING = (255, 160, 0)


def split_poles(component: np.ndarray) -> np.ndarray:
    """Split an eigen-image by sign (Alsallakh et al., section 2.1).

    Args:
        component: Signed weights, shape (height, width, channels).

    Returns:
        The negative and the positive image, uint8 of shape (2, height, width, channels).
    """
    # One scale for both, so that a weak pole looks weak.
    levels = 255 * component / (np.abs(component).max() or 1)
    return np.stack([-levels, levels]).clip(min=0).round().astype(np.uint8)


def data_uri(pixels: np.ndarray, longest_side: int = 256) -> str:
    """Encode uint8 pixels of shape (height, width, 1 or 3), shrunk if they are larger than `longest_side`."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.thumbnail((longest_side, longest_side))
    # Tiny pictures are shown enlarged, where JPEG's blocks would pass for structure.
    kind = "png" if max(image.size) <= 48 else "jpeg"
    encoded = io.BytesIO()
    image.save(encoded, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def thumbnails(
    sources: Sequence[Source],
    scale: IntensityScale | None,
    side: int = THUMBNAIL_SIDE,
    heatmaps: Sequence[np.ndarray | None] = (),
) -> list[str | None]:
    """Show images or crops as the analyses saw them, with heatmaps ringed. An unreadable one gives None."""

    def show(picture: Picture) -> tuple[int, str]:
        pixels, heatmap = shrink_to_fit(picture, side), heatmaps[picture.position] if heatmaps else None
        return picture.position, data_uri(pixels if heatmap is None else ringed(pixels, heatmap))

    shown = dict(ImageReader(sources, scale).map(show, min_size=(side, side)))
    return [shown.get(position) for position in range(len(sources))]


def ringed(pixels: np.ndarray, heatmap: np.ndarray) -> np.ndarray:
    """Draw a line around the hot places of a uint8 map, at a distance that leaves them in sight."""
    height, width = pixels.shape[:2]
    growth = max(1, THUMBNAIL_SIDE // max(height, width))  # On a tiny image the line would hide all.
    canvas = with_channels(resize(pixels, (growth * height, growth * width)), 3).copy()
    is_hot = (resize(heatmap[..., None], canvas.shape[:2]) > HOT).astype(np.uint8)
    around = cv2.dilate(is_hot, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13)))
    outlines, _ = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(canvas, outlines, -1, RING, 1, cv2.LINE_AA)
