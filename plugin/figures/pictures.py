"""Arrays and image files as pictures that a page can embed."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..core.images import ImageReader, IntensityScale, Source, shrink_to_fit

THUMBNAIL_SIDE = 96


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


def thumbnails(sources: Sequence[Source], scale: IntensityScale | None) -> list[str | None]:
    """Show images or crops as the analyses saw them, whatever their format. An unreadable one gives None."""
    reader = ImageReader(sources, scale)
    side = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    shown = dict(
        reader.map(
            lambda picture: (picture.position, data_uri(shrink_to_fit(picture, THUMBNAIL_SIDE))),
            min_size=side,
        )
    )
    return [shown.get(position) for position in range(len(sources))]
