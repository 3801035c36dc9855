"""How Eigenlens 0.1.0 read files. Its stored runs must see new samples as they saw their own.

It read each DICOM file through its own first window, ignored padding and DoseGridScaling, and believed
every TIFF that calls a band alpha.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from . import dicom
from .dicom_tags import find_holder, read_numbers
from .files import File, OpenImage, Raster
from .tiff import open_tiff

if TYPE_CHECKING:
    from pydicom import Dataset


def _open_dicom(file: File) -> OpenImage:
    header = dicom.read_header(file)
    facts = dicom.read_facts(file, header)
    window = _first_window(header)
    is_windowed = facts.channels == 1 and bool(window or header.get("VOILUTSequence"))
    is_deep = not (dicom.holds_levels(header) or is_windowed or facts.has_palette)

    def decode(reduction: int) -> Raster:
        stored = dicom.first_frame(file.path, header)
        if facts.has_palette:
            return Raster(dicom.palette_colours(stored, header))
        values = dicom.rescaled(stored, header)
        if is_windowed:
            shares = _apply_window(values, *window) if window else _apply_table(values, header)
            values = dicom.to_bytes(shares)
        elif not is_deep:
            values = dicom.to_bytes(values / np.float32(2**facts.bit_depth - 1))
        inverted = header.get("PhotometricInterpretation") == "MONOCHROME1"
        return Raster(np.atleast_3d(values), inverted=inverted)

    return OpenImage(facts, decode, deep_type=f"dicom {header.get('Modality', '')}" if is_deep else None)


def _first_window(header: Dataset) -> tuple[float, float, str] | None:
    """Give the first window's centre, width and function, if it is valid."""
    holder = find_holder(header, "FrameVOILUTSequence")
    centres, widths = read_numbers(holder, "WindowCenter"), read_numbers(holder, "WindowWidth")
    if centres and widths and widths[0] > 0 and np.isfinite(centres[0]):
        return centres[0], widths[0], holder.get("VOILUTFunction")
    return None


def _apply_window(values: np.ndarray, centre: float, width: float, function: str) -> np.ndarray:
    """Map the window onto 0 to 1. pydicom's version maps onto a range that varies with the header."""
    offsets = values.astype(np.float32) - centre
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * offsets / width)
    if function == "LINEAR_EXACT" or width <= 1:
        return offsets / width + 0.5
    return (offsets + 0.5) / (width - 1) + 0.5


def _apply_table(values: np.ndarray, header: Dataset) -> np.ndarray:
    from pydicom.pixels import apply_voi

    _, _, bits = header.VOILUTSequence[0].LUTDescriptor
    return apply_voi(np.rint(values).astype(np.int32), header) / np.float32(2**bits - 1)


Opener = Callable[[File], OpenImage]

OPENERS: dict[Opener, Opener] = {
    dicom.open_dicom: _open_dicom,
    open_tiff: partial(open_tiff, trust_alpha=True),
}
"""What stands in for each of today's header readers that differs."""
