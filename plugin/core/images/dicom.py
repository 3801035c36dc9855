"""DICOM, through pydicom: rescale, padding and MONOCHROME1 as in the standard's part 3, C.7.5 and C.11.

A file's window is not applied to it. It goes to the survey, which chooses one range for all of a modality.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import imagecodecs
import numpy as np

from ..errors import missing_extra
from .chatter import quietly
from .dicom_tags import read_rescale, read_voi
from .files import File, FileFacts, OpenImage, Raster, UnreadableImage

if TYPE_CHECKING:
    from pydicom import Dataset

# Their values are physical quantities. Those of other modalities are counts, which grow with the bit depth.
_CALIBRATED = ("CT", "PT", "RTDOSE")


def open_dicom(file: File) -> OpenImage:
    """Read the header of a DICOM image. Of several frames, only the first is decoded."""
    header = read_header(file)
    facts = read_facts(file, header)
    dose_scaling = float(header.get("DoseGridScaling") or 1)
    is_deep = not facts.has_palette and (dose_scaling != 1 or not holds_levels(header))

    def decode(reduction: int) -> Raster:
        stored = first_frame(file.path, header)
        if facts.has_palette:
            return Raster(palette_colours(stored, header))
        window, is_descending = read_voi(header) if facts.channels == 1 else (None, False)
        inverted = (header.get("PhotometricInterpretation") == "MONOCHROME1") != is_descending
        black: np.generic
        if is_deep:
            values = rescaled(stored, header)
            values = values if dose_scaling == 1 else values * np.float32(dose_scaling)
            black = np.float32(np.nan)  # Unlike a number, it stays out of the survey.
        else:
            values = to_bytes(stored / np.float32(2**facts.bit_depth - 1))
            black = np.uint8(255 if inverted else 0)
        if (padding := _find_padding(stored, header)) is not None:
            values = np.where(padding, black, values)
        return Raster(np.atleast_3d(values), inverted=inverted, window=window)

    # Each modality has units of its own: a dose grid beside CT slices must not set their scale.
    modality = header.get("Modality", "")
    units = modality if modality in _CALIBRATED else f"{modality} {facts.bit_depth}-bit"
    return OpenImage(facts, decode, deep_type=f"dicom {units}" if is_deep else None)


def read_header(file: File) -> Dataset:
    """Read all that precedes the pixels."""
    try:
        from pydicom import dcmread
    except ImportError:
        raise UnreadableImage(missing_extra("Reading DICOM", "dicom")) from None

    header = dcmread(file.path, stop_before_pixels=True, force=True)
    if "Rows" not in header or "Columns" not in header:
        raise UnreadableImage("The DICOM file holds no image. Leave it out of the dataset.")
    return header


def read_facts(file: File, header: Dataset) -> FileFacts:
    """Gather what the header says about the image."""
    photometric = header.get("PhotometricInterpretation", "MONOCHROME2")
    return FileFacts(
        "DICOM",
        header.Columns,
        header.Rows,
        bit_depth=_bit_depth(header),
        channels=1 if photometric.startswith("MONOCHROME") else 3,
        file_size=file.size,
        multi_page=_frame_count(header) > 1,
        has_palette=photometric == "PALETTE COLOR",
    )


def holds_levels(header: Dataset) -> bool:
    """Tell whether the stored values run from black to white as they are, in at most 8 bits."""
    is_rescaled = read_rescale(header) != (1, 0) or header.get("ModalityLUTSequence")
    return _bit_depth(header) <= 8 and not is_rescaled and not header.get("PixelRepresentation")


def rescaled(stored: np.ndarray, header: Dataset) -> np.ndarray:
    """Turn stored values into the modality's units, such as Hounsfield's."""
    from pydicom.pixels import apply_modality_lut

    if header.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, header)
    slope, intercept = read_rescale(header)
    return stored if (slope, intercept) == (1, 0) else stored * np.float32(slope) + np.float32(intercept)


def palette_colours(indices: np.ndarray, header: Dataset) -> np.ndarray:
    """Look up the colours of a PALETTE COLOR image, as uint8 RGB."""
    from pydicom.pixels import apply_color_lut

    colours = apply_color_lut(indices, header)[..., :3]
    return to_bytes(colours / np.iinfo(colours.dtype).max)


def to_bytes(shares: np.ndarray) -> np.ndarray:
    """Map 0 to 1 onto uint8."""
    return np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)


def first_frame(path: str, header: Dataset) -> np.ndarray:
    """Decode the stored values of the first frame."""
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


def _decompress(dataset: Dataset, codec: Callable[[bytes], np.ndarray]) -> np.ndarray:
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


def _frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def _bit_depth(header: Dataset) -> int:
    return header.get("BitsStored") or header.BitsAllocated


def _find_padding(stored: np.ndarray, header: Dataset) -> np.ndarray | None:
    """Mark the pixels that only fill the frame, such as those outside a CT scanner's circle, if any."""
    ends = [header.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if not isinstance(ends[0], int) or stored.ndim != 2:
        return None
    # Writers mix up the signed and the unsigned form of these tags: 63,536 stands for -2,000.
    as_pixels = np.int16 if header.get("PixelRepresentation") else np.uint16
    limits = np.array([end for end in ends if isinstance(end, int)]).astype(as_pixels)
    padding = (stored >= limits.min()) & (stored <= limits.max())
    return padding if padding.any() else None
