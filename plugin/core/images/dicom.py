"""DICOM, through pydicom: rescale, window and MONOCHROME1 as in the standard's part 3, C.11."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import imagecodecs
import numpy as np

from ..errors import missing_extra
from .chatter import quietly
from .files import File, FileFacts, OpenImage, Raster, UnreadableImage

if TYPE_CHECKING:
    from pydicom import Dataset


def open_dicom(file: File) -> OpenImage:
    """Read the header of a DICOM image. Of several frames, only the first is decoded."""
    try:
        from pydicom import dcmread
    except ImportError:
        raise UnreadableImage(missing_extra("Reading DICOM", "dicom")) from None

    header = dcmread(file.path, stop_before_pixels=True, force=True)
    if "Rows" not in header or "Columns" not in header:
        raise UnreadableImage("The DICOM file holds no image. Leave it out of the dataset.")
    photometric = header.get("PhotometricInterpretation", "MONOCHROME2")
    is_grey = photometric.startswith("MONOCHROME")
    bit_depth = header.get("BitsStored") or header.BitsAllocated

    slope, intercept = _rescale(header)
    window = _window(header)
    is_rescaled = (slope, intercept) != (1, 0) or bool(header.get("ModalityLUTSequence"))
    is_windowed = is_grey and bool(window or header.get("VOILUTSequence"))
    is_plain = bit_depth <= 8 and not is_rescaled and not header.get("PixelRepresentation")
    is_deep = not (is_plain or is_windowed or photometric == "PALETTE COLOR")

    def decode(reduction: int) -> Raster:
        from pydicom.pixels import apply_color_lut, apply_modality_lut

        values = _first_frame(file.path, header)
        if photometric == "PALETTE COLOR":
            colours = apply_color_lut(values, header)[..., :3]
            return Raster(_to_bytes(colours / np.iinfo(colours.dtype).max))
        if header.get("ModalityLUTSequence"):
            values = apply_modality_lut(values, header)
        elif is_rescaled:
            values = values * np.float32(slope) + np.float32(intercept)
        if is_windowed:
            values = _to_bytes(_apply_window(values, *window) if window else _apply_voi_table(values, header))
        elif is_plain:
            values = _to_bytes(values / np.float32(2**bit_depth - 1))
        return Raster(np.atleast_3d(values), inverted=photometric == "MONOCHROME1")

    multi_page = _frame_count(header) > 1
    channels = 1 if is_grey else 3
    facts = FileFacts("DICOM", header.Columns, header.Rows, bit_depth, channels, file.size, multi_page)
    # Each modality has units of its own: a dose grid beside CT slices must not set their scale.
    return OpenImage(facts, decode, deep_type=f"dicom {header.get('Modality', '')}" if is_deep else None)


def _first_frame(path: str, header: "Dataset") -> np.ndarray:
    from pydicom import dcmread, uid
    from pydicom.pixels import pixel_array

    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax in uid.JPEGLSTransferSyntaxes:
        return _decompress(dcmread(path, force=True), imagecodecs.jpegls_decode)
    if syntax in uid.JPEG2000TransferSyntaxes:
        return _decompress(dcmread(path, force=True), imagecodecs.jpeg2k_decode)
    if syntax in uid.JPEGTransferSyntaxes and (header.BitsStored > 8 or "Lossless" in syntax.name):
        return _decompress(dcmread(path, force=True), imagecodecs.jpeg8_decode)
    if syntax in uid.MPEGTransferSyntaxes:
        raise UnreadableImage(f"The DICOM file holds a video ({syntax.name}). Export its frames as images.")
    if _frame_count(header) > 1 and header.preamble and syntax != uid.DeflatedExplicitVRLittleEndian:
        return pixel_array(path, index=0)  # This reads only that frame, but forgives fewer faults.

    dataset = dcmread(path, force=True)
    if syntax is None:
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        )
    return pixel_array(dataset, index=0)


def _decompress(dataset: "Dataset", codec: Callable[[bytes], np.ndarray]) -> np.ndarray:
    """Decode a first frame for which pydicom would need more packages, one of them under the GPL."""
    from pydicom.encaps import get_frame
    from pydicom.pixels import convert_color_space

    with quietly:
        values = codec(get_frame(dataset.PixelData, 0, number_of_frames=_frame_count(dataset)))
    if dataset.PhotometricInterpretation == "YBR_FULL":
        return convert_color_space(values, "YBR_FULL", "RGB")
    # These codecs know nothing of signs, so the highest stored bit has to be extended.
    unused_bits = max(8 * values.itemsize - dataset.BitsStored, 0)
    sign = "i" if dataset.get("PixelRepresentation") else "u"
    return (values << unused_bits).view(f"{sign}{values.itemsize}") >> unused_bits


def _frame_count(header: "Dataset") -> int:
    return int(header.get("NumberOfFrames") or 1)


def _holder(header: "Dataset", macro: str) -> "Dataset":
    """Find where the first frame's attributes are: enhanced images keep them in functional groups."""
    for name in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        if (groups := header.get(name)) and (items := groups[0].get(macro)):
            return items[0]
    return header


def _first_number(value: Any, default: float) -> float:
    return default if value in (None, "") else float(np.ravel(value)[0])


def _rescale(header: "Dataset") -> tuple[float, float]:
    holder = _holder(header, "PixelValueTransformationSequence")
    return _first_number(holder.get("RescaleSlope"), 1) or 1, _first_number(holder.get("RescaleIntercept"), 0)


def _window(header: "Dataset") -> tuple[float, float, str] | None:
    """Give the first window's centre, width and function, if there is a valid one."""
    holder = _holder(header, "FrameVOILUTSequence")
    centre, width = (_first_number(holder.get(name), np.nan) for name in ("WindowCenter", "WindowWidth"))
    return (centre, width, holder.get("VOILUTFunction")) if width > 0 and np.isfinite(centre) else None


def _apply_window(values: np.ndarray, centre: float, width: float, function: str) -> np.ndarray:
    """Map the window onto 0 to 1. pydicom's version maps onto a range that varies with the header."""
    offsets = values.astype(np.float32) - centre
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * offsets / width)
    if function == "LINEAR_EXACT" or width <= 1:
        return offsets / width + 0.5
    return (offsets + 0.5) / (width - 1) + 0.5


def _apply_voi_table(values: np.ndarray, header: "Dataset") -> np.ndarray:
    from pydicom.pixels import apply_voi

    _, _, bits = header.VOILUTSequence[0].LUTDescriptor
    return apply_voi(np.rint(values).astype(np.int32), header) / np.float32(2**bits - 1)


def _to_bytes(shares: np.ndarray) -> np.ndarray:
    return np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)
