"""Turn pixel coordinates into shares of the image, by its real size and not the one that a file states."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.images import read_frame
from ..core.images.orientation import turn_upright, upright_point
from ..core.runtime.progress import Report
from .account import Account
from .annotations import Annotation, Point, Size
from .names import folder_of
from .scan import Listing

# Annotators drag a box a little past the edge.
OVERHANG = 1.05

WRONG_SIZE = "Label files that state a wrong size for their image, so its real size was used"
RESIZED = "Images that were resized after they were labelled, so their objects were scaled too"
NO_SIZE = "Images whose objects were not read, as the image cannot be read and no size is stated"


class Frame(NamedTuple):
    """The grid of pixels that coordinates refer to, and the EXIF orientation that turns it upright."""

    size: Size
    orientation: int = 1


def normalise(annotations: Sequence[Annotation], listing: Listing, account: Account, report: Report) -> None:
    """Convert, in place, the objects that are given in pixels."""
    in_pixels = [annotation for annotation in annotations if annotation.shapes and annotation.size]
    real: dict[str, Frame | None] = {}
    for done, annotation in enumerate(in_pixels):
        report("Reading sizes", done / len(in_pixels))
        if annotation.image not in real:
            found = read_frame(listing.full_path(annotation.image))
            real[annotation.image] = found and Frame(*found)
    # Most objects of a shrunken image still fit in it, so one that does not speaks for its whole folder.
    resized = {folder_of(each.image) for each in in_pixels if _is_resized(each, real[each.image])}
    for annotation in in_pixels:
        frame = _frame(annotation, real[annotation.image], folder_of(annotation.image) in resized, account)
        if frame is None:
            annotation.shapes = None
            continue
        for shape in annotation.shapes or []:
            shape.move(partial(_share, frame))
            shape.mask = shape.mask and partial(_upright_mask, shape.mask, frame)


def _frame(annotation: Annotation, real: Frame | None, was_resized: bool, account: Account) -> Frame | None:
    stated = annotation.size if annotation.size and min(annotation.size) > 0 else None
    if real is None:
        if stated is None:
            account.add(NO_SIZE, annotation.image)
        return Frame(stated) if stated else None
    if stated is None or stated == real.size:
        return Frame(real.size)
    if real.orientation > 4 and stated == real.size[::-1]:
        return Frame(stated, real.orientation)  # The tool showed the pixels as they are stored.
    if was_resized and _fits(annotation, stated):
        account.add(RESIZED, annotation.image)
        return Frame(stated)
    account.add(WRONG_SIZE, annotation.place)
    return Frame(real.size)


def _is_resized(annotation: Annotation, real: Frame | None) -> bool:
    stated = annotation.size
    if real is None or stated is None or sorted(stated) == sorted(real.size):
        return False
    return _fits(annotation, stated) and not _fits(annotation, real.size)


def _fits(annotation: Annotation, size: Size) -> bool:
    points = (point for shape in annotation.shapes or [] for point in shape.points())
    return all(x <= OVERHANG * size[0] and y <= OVERHANG * size[1] for x, y in points)


def _share(frame: Frame, point: Point) -> Point:
    return upright_point(point[0] / frame.size[0], point[1] / frame.size[1], frame.orientation)


def _upright_mask(draw: Callable[[Size], np.ndarray | None], frame: Frame, _: Size) -> np.ndarray | None:
    mask = draw(frame.size)
    if mask is None or not mask.size:
        return None
    return turn_upright(np.ascontiguousarray(mask, np.uint8)[..., None], frame.orientation)[..., 0] > 0
