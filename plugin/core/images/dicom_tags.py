"""What a DICOM header says that its values mean: the rescale, and the values of interest (VOI)."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .files import Range

if TYPE_CHECKING:
    from pydicom import Dataset


class Voi(NamedTuple):
    """The values that a viewer is told to show.

    Attributes:
        window: The lowest and the highest of them, over all the file's presets, if it has any.
        is_descending: Whether a lookup table shows the highest as black.
    """

    window: Range | None
    is_descending: bool = False


def read_rescale(header: Dataset) -> tuple[float, float]:
    """Give the first frame's slope and intercept."""
    holder = find_holder(header, "PixelValueTransformationSequence")
    slope = next(iter(read_numbers(holder, "RescaleSlope")), 1)
    return slope or 1, next(iter(read_numbers(holder, "RescaleIntercept")), 0)


def read_voi(header: Dataset) -> Voi:
    """Span the first frame's windows or, if it has none, its lookup tables. Their order does not count."""
    holder = find_holder(header, "FrameVOILUTSequence")
    presets = zip(read_numbers(holder, "WindowCenter"), read_numbers(holder, "WindowWidth"), strict=False)
    ramps = [
        _window_ends(centre, width, holder.get("VOILUTFunction"))
        for centre, width in presets
        if width > 0 and np.isfinite(centre + width)
    ]
    if not ramps:
        tables = range(len(holder.get("VOILUTSequence") or ()))
        ramps = [ends for index in tables if (ends := _table_ends(holder, index))]
    if not ramps:
        return Voi(None)
    window = float(np.min(ramps)), float(np.max(ramps))
    return Voi(window, is_descending=all(black > white for black, white in ramps))


def find_holder(header: Dataset, macro: str) -> Dataset:
    """Find where the first frame's attributes are: enhanced images keep them in functional groups."""
    for name in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        if (groups := header.get(name)) and (items := groups[0].get(macro)):
            return items[0]
    return header


def read_numbers(holder: Dataset, name: str) -> list[float]:
    """Read an attribute that may hold no number, one or several. A blank among several is NaN."""
    value = holder.get(name)
    if value in (None, ""):
        return []
    return [np.nan if number in (None, "") else float(number) for number in np.ravel(value)]


def _window_ends(centre: float, width: float, function: str | None) -> Range:
    """Give the values that a window shows as black and as white (part 3, C.11.2.1.2 and C.11.2.1.3)."""
    if function == "SIGMOID":
        return centre - width, centre + width  # It reaches neither, but is within 2% of them here.
    if function == "LINEAR_EXACT" or width <= 1:
        return centre - width / 2, centre + width / 2
    return centre - width / 2, centre + width / 2 - 1


def _table_ends(holder: Dataset, index: int) -> Range | None:
    """Give the values at which a lookup table leaves black and reaches white, unless it is flat."""
    from pydicom.pixels import apply_voi

    count, first, _ = holder.VOILUTSequence[index].LUTDescriptor
    values = np.arange(first, first + (count or 2**16))
    levels = apply_voi(values, holder, index)
    steps = np.flatnonzero(levels[1:] != levels[:-1])
    if not steps.size:
        return None
    start, stop = float(values[steps[0]]), float(values[steps[-1] + 1])
    return (start, stop) if levels[0] <= levels[-1] else (stop, start)
