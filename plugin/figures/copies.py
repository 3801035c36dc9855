"""Pictures of copies, and of how they differ."""

import cv2
import numpy as np

from ..core.copies.alignment import align
from ..core.copies.fingerprints import take_fingerprint, without_letterbox
from ..core.copies.matching import guess_maps
from ..core.copies.overlay import moved
from ..core.images import ImageReader, IntensityScale, Picture, Source, shrink_to_fit, with_channels
from .pictures import data_uri

SIDE = 192
GAIN = 3  # So that a faint watermark shows.


def pair_pictures(first: Source, second: Source, scale: IntensityScale | None) -> list[str | None]:
    """Show two copies and their difference, as data URIs. What cannot be shown gives None."""
    pictures = list(ImageReader([first, second], scale).map(lambda picture: picture, min_size=(SIDE, SIDE)))
    shown = {picture.position: data_uri(shrink_to_fit(picture, SIDE)) for picture in pictures}
    return [shown.get(0), shown.get(1), data_uri(difference(*pictures)) if len(pictures) == 2 else None]


def difference(first: Picture, second: Picture) -> np.ndarray:
    """Lay one picture on the other, and give how far apart they are. Equal or unshared pixels are black."""
    first, second = without_letterbox(first), without_letterbox(second)
    one, other = take_fingerprint(first), take_fingerprint(second)
    guess = guess_maps(one.keypoints[None], other.keypoints[None]).matrix(0)
    matrix = align(one.thumbnail, other.thumbnail, guess)
    fixed, moving = (with_channels(shrink_to_fit(picture, SIDE), 3) for picture in (first, second))
    laid, covered = (
        moved(each, np.eye(3) if matrix is None else matrix, fixed.shape[:2])
        for each in (moving, np.full_like(moving, 255))
    )
    return np.where(covered == 255, cv2.convertScaleAbs(cv2.absdiff(fixed, laid), alpha=GAIN), 0)
