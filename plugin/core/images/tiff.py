"""TIFF, through tifffile, which reads every sample type and layout."""

import struct
from typing import TYPE_CHECKING

import numpy as np
from PIL.TiffImagePlugin import TiffImageFile

from .chatter import quietly
from .files import TRUNCATED, File, FileFacts, OpenImage, Raster, UnreadableImage, split_alpha
from .orientation import upright_size

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

_WHITE_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _CIELAB = 0, 2, 3, 5, 6, 8
_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA = 1, 2
_JPEG_COMPRESSIONS = (6, 7)
_LAYOUT_TAGS = {258, 273, 279, 320, 324, 325, 338, 339, 347}  # Depths, offsets, lengths and tables.
_ALPHA_SAMPLE_SIDE = 256
_OPAQUE_SHARE = 0.2  # More than a band saturates outside clouds, and less than a soft cut-out keeps opaque.


def open_tiff(file: File, trust_alpha: bool = False) -> OpenImage:
    """Read the header of a TIFF's first page. With `trust_alpha`, a band that is called alpha always is."""
    from tifffile import TiffFile

    with quietly, TiffFile(file.path) as tiff:
        page = tiff.pages.first
        if not _is_whole(tiff, file.size):
            raise UnreadableImage(TRUNCATED)
        multi_page = tiff.pages.is_multipage or page.imagedepth > 1
        orientation = page.tags.valueof("Orientation", 1)
    if page.dtype is None or page.dtype.kind not in "buif":
        raise UnreadableImage("The TIFF holds neither integers nor real numbers. Save it with either.")

    needs_pillow = page.photometric == _CIELAB or (
        page.photometric == _YCBCR and page.compression not in _JPEG_COMPRESSIONS
    )
    is_deep = page.dtype not in (np.uint8, np.bool_) and page.photometric not in (_PALETTE, _CMYK)
    deep_type = "float" if page.dtype.kind == "f" else page.dtype.name
    orientation = int(orientation) if orientation in range(1, 9) else 1

    def decode(reduction: int) -> Raster:
        if needs_pillow:
            with TiffImageFile(file.path) as image:
                return Raster(np.array(image.convert("RGB")))
        with quietly, TiffFile(file.path) as tiff:
            return _decode_page(tiff.pages.first, trust_alpha)

    facts = FileFacts(
        "TIFF",
        *upright_size(page.imagewidth, page.imagelength, orientation),
        bit_depth=int(np.max(page.bitspersample)),
        channels=3 if page.photometric == _PALETTE else page.samplesperpixel,
        file_size=file.size,
        multi_page=multi_page,
        has_palette=page.photometric == _PALETTE,
    )
    # Pillow turns a TIFF upright by itself.
    return OpenImage(facts, decode, 1 if needs_pillow else orientation, deep_type if is_deep else None)


def _is_whole(tiff: TiffFile, file_size: int) -> bool:
    """Look for what tifffile would make up: tags, and strips of the first page, that were cut off."""
    page, layout, stream = tiff.pages.first, tiff.tiff, tiff.filehandle
    stream.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, stream.read(layout.tagnosize))
    entries = struct.iter_unpack(
        f"{layout.byteorder}H{layout.tagsize - 2}x", stream.read(count * layout.tagsize)
    )
    strips = zip(page.dataoffsets, page.databytecounts, strict=True)
    return all(tag in page.tags for (tag,) in entries if tag in _LAYOUT_TAGS) and all(
        start + length <= file_size for start, length in strips
    )


def _decode_page(page: TiffPage, trust_alpha: bool) -> Raster:
    # The axes are (separate samples, depth, height, width, interleaved samples).
    stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    values = np.moveaxis(stored[..., 0], 0, -1) if len(stored) > 1 else stored[0]

    if page.photometric == _PALETTE:
        palette = np.asarray(page.colormap).T
        # Some writers put 8-bit colours in the 16-bit palette.
        palette = palette >> 8 if palette.max() > 255 else palette
        return Raster(palette.astype(np.uint8)[values[..., 0].astype(np.intp)])
    if page.photometric == _CMYK:
        light = 1 - values[..., :4] / np.float32(2**page.bitspersample - 1)
        return Raster(np.rint(255 * light[..., :3] * light[..., 3:]).astype(np.uint8))
    if isinstance(page.bitspersample, int) and page.bitspersample < 8:
        values = np.rint(values * np.float32(255 / (2**page.bitspersample - 1))).astype(np.uint8)

    samples = values.shape[2]
    # OpenCV writes RGBA without naming the fourth sample.
    is_called_alpha = page.extrasamples[-1:] == (_STRAIGHT_ALPHA,) or (
        page.photometric == _RGB and samples == 4 and not page.extrasamples
    )
    colours = values[..., : 3 if samples - is_called_alpha >= 3 else 1]
    has_alpha = is_called_alpha and (trust_alpha or _is_opacity(values[..., -1], colours))
    raster = split_alpha(np.dstack([colours, values[..., -1]]) if has_alpha else colours)
    # Premultiplied colour is already on black, so nothing is lost with its alpha.
    used = colours.shape[2] + has_alpha + page.extrasamples.count(_PREMULTIPLIED_ALPHA)
    return raster._replace(inverted=page.photometric == _WHITE_IS_ZERO, has_unread_bands=samples > used)


def _is_opacity(band: np.ndarray, colours: np.ndarray) -> bool:
    """Tell opacity from a band such as near infrared, which GDAL and tifffile call alpha by default.

    Much of what a true alpha shows is fully opaque, whereas a measured band seldom reaches its top.
    """
    step = 1 + max(band.shape) // _ALPHA_SAMPLE_SIDE
    band, colours = band[::step, ::step], colours[::step, ::step]
    top = 1 if band.dtype.kind == "f" else np.iinfo(band.dtype).max
    # Clouds and snow saturate every band, so they tell nothing.
    telling = (band > 0) & (colours != top).any(axis=2)
    shown = colours[telling]
    is_one_ink = (shown == shown[:1]).all()  # Then the picture is in the alpha, however faint it is.
    return bool(is_one_ink or (band[telling] == top).mean() > _OPAQUE_SHARE)
