"""Where in an image its spot or stamp is."""

import cv2
import numpy as np

from ..images import Picture, resize, with_channels
from ..images.heatmaps import to_heatmap
from .content_model import ContentModel
from .contents import CELLS, CLOSE_SIDE, SIDE, Describer, framed

MAP_SIDE = 112
SURROUNDINGS = 41  # In pixels at CLOSE_SIDE: wider than a patch.
_THIRDS = [
    ["top left", "top", "top right"],
    ["left", "centre", "right"],
    ["bottom left", "bottom", "bottom right"],
]


def prepare(picture: Picture) -> tuple[int, np.ndarray, np.ndarray]:
    """Give a picture's position, its pixels for the embedder, and how much each place stands out."""
    grey = with_channels(framed(CLOSE_SIDE, picture), 1)[..., 0]
    differences = cv2.absdiff(grey, cv2.medianBlur(grey, SURROUNDINGS)).astype(np.float32)
    contrast = resize(cv2.GaussianBlur(differences, (0, 0), 2)[..., None], (MAP_SIDE, MAP_SIDE))[..., 0]
    return picture.position, framed(SIDE, picture), contrast


def draw_maps(
    model: ContentModel, embedder: Describer, images: np.ndarray, contrasts: np.ndarray, is_stamp: np.ndarray
) -> list[np.ndarray]:
    """Give a heatmap for each result of `prepare`, of its stamp or else its spot."""
    patches = embedder.describe(images)["patches"]
    distances = model.spots.distances(patches)
    spots = (distances - np.median(distances, axis=1, keepdims=True)).clip(0)
    cells = np.where(is_stamp[:, None], model.stamps.text_in(model.spots.whiten(patches)), spots)
    coarse = (
        cv2.resize(each.reshape(CELLS, CELLS), (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_CUBIC).clip(0)
        for each in cells
    )
    # A patch is far larger than a crack or a hole. Within it, the pixels that stand out show the place.
    fine = (each**2 * np.sqrt(contrast + 2) for each, contrast in zip(coarse, contrasts, strict=True))
    return [to_heatmap(each, MAP_SIDE) for each in fine]


def place_of(maps: list[np.ndarray]) -> str:
    """Say where most of the heat of some maps lies: "at the top left"."""
    thirds = cv2.resize(np.mean(maps, axis=0, dtype=np.float32), (3, 3), interpolation=cv2.INTER_AREA)
    row, column = np.unravel_index(thirds.argmax(), thirds.shape)
    return f"at the {_THIRDS[row][column]}"
