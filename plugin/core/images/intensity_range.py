"""Finds a dataset's intensity range from a sample of its deep images."""

import math
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..runtime.progress import Report
from ..runtime.threads import map_in_threads
from .files import Range, Raster, read_head
from .formats import may_be_deep, open_image
from .scale import is_widened

_STAGE = "Measuring intensities"
_SAMPLE_FILES = 64
_SAMPLE_PIXELS = 1 << 16
_HOT_SHARE = 0.001  # Of an image's pixels, at each end.
_ODD_SHARE = 0.1  # Of the files, at each end.
_ODD_SPANS = 3  # How far past the usual range, in multiples of it, a file must reach to be left out.


class _Finding(NamedTuple):
    """What one file says about the range: its values' extent, whether they had 8 bits, and its window."""

    extent: Range
    is_widened: bool
    window: Range | None


def find_range(paths: Iterable[str], deep_type: str, version: int, report: Report) -> Range:
    """Choose black and white for the files among `paths` that hold one type of deep value.

    The result depends on those files' contents alone, so renaming or reordering them, or mixing in
    unreadable ones, changes nothing.
    """
    candidates = _in_content_order(paths, report)
    extents: list[Range] = []
    blanks: list[Range] = []
    windows: list[Range] = []
    widened = 0
    for done, found in enumerate(map_in_threads(partial(_inspect, deep_type, version), candidates)):
        report(_STAGE, (1 + max(done / len(candidates), len(extents) / _SAMPLE_FILES)) / 2)
        if found is None:
            continue
        low, high = found.extent
        if found.is_widened:
            widened += low < high
        else:
            (extents if low < high else blanks).append((low, high))
            if found.window:
                windows.append(found.window)
        if len(extents) == _SAMPLE_FILES:
            break

    if 2 * len(windows) > len(extents) + len(blanks):
        # One range that takes in every usual window shows what each of them would, and keeps exposures apart.
        return _usual_extent(windows)
    low, high = _usual_extent(extents or blanks or [(0, 1)])
    if widened > _ODD_SHARE * len(extents) and low >= 0:
        # Among full-range files, a dimmer one is either 12-bit or truly dim.
        return (0.0, 4095.0 if high <= 4095 else 65535.0)
    if extents and high - low < min(abs(low), abs(high)) / 3:
        return (low, high)  # Far from zero, as with thermal counts or CT stored with an offset.
    is_whole = deep_type != "float" and all(end == round(end) for end in (low, high))
    return (-_power_of_two(-low) if low < -high / 16 else 0.0, _white(high, low, is_whole))


def _in_content_order(paths: Iterable[str], report: Report) -> list[str]:
    """Shuffle the files that may be deep, by a checksum of their middle."""
    unique = dict.fromkeys(paths)
    checksums = {}
    for done, path in enumerate(unique):
        if done % 256 == 0:
            report(_STAGE, done / len(unique) / 2)
        with suppress(ValueError, OSError):
            file = read_head(path)
            if may_be_deep(file):
                with Path(path).open("rb") as stream:
                    stream.seek(file.size // 2)
                    checksums[path] = zlib.crc32(stream.read(4096), zlib.crc32(file.head))
    return sorted(checksums, key=checksums.__getitem__)


def _inspect(deep_type: str, version: int, path: str) -> _Finding | None:
    """Look at a file, if it holds values of this type."""
    try:
        image = open_image(read_head(path), version)
        if image.deep_type != deep_type:
            return None
        raster = image.decode(1)
        extent = _extent(raster)
    except Exception:  # The file gets its reason when its turn comes to be read.
        return None
    return _Finding(extent, is_widened(raster.values), raster.window) if extent else None


def _extent(raster: Raster) -> Range | None:
    """Give one image's lowest and highest value, but for hot pixels, padding and what cannot be seen."""
    step = math.ceil(math.sqrt(raster.values[..., 0].size / _SAMPLE_PIXELS))
    values = raster.values[::step, ::step]
    if raster.alpha is not None:
        values = values[raster.alpha[::step, ::step, 0] > 0]
    # The top of the type marks saturation or missing data.
    top = (np.finfo if values.dtype.kind == "f" else np.iinfo)(values.dtype).max
    values = np.sort(values[np.isfinite(values) & (values != top)]).astype(np.float64)
    if not values.size:
        return None

    hot = min(math.ceil(_HOT_SHARE * values.size / raster.values.shape[2]), values.size // 16)
    hot *= raster.values.shape[2]
    values = values[hot : values.size - hot]
    # CT scanners and map rasters pad with one value far below the data.
    rest = values[values > values[0]]
    if values[0] < 0 and rest.size and rest[0] - values[0] > (rest[-1] - rest[0]) / 4 > 0:
        values = rest
    return float(values[0]), float(values[-1])


def _usual_extent(extents: list[Range]) -> Range:
    """Span all the files but the few that reach far past the others."""
    lows, highs = np.sort(extents, axis=0).T
    odd = math.ceil(_ODD_SHARE * len(extents)) if len(extents) > 2 else 0
    low, high = lows[odd], highs[-1 - odd]
    reach = _ODD_SPANS * (high - low)
    return float(lows[lows >= low - reach].min()), float(highs[highs <= high + reach].max())


def _white(high: float, low: float, is_whole: bool) -> float:
    """Round up to the top of a bit depth, or to 1, so that a picture keeps its brightness in any of them."""
    if high <= 0:
        return 0.0 if low < 0 else 1.0
    if high > 64:
        return max(_power_of_two(math.floor(high) + 1) - 1, 255.0 if low >= 0 else 0.0)
    if is_whole and low >= 0:
        return 255.0
    # Interpolation overshoots 1 a little.
    return 1.0 if 1 / 16 < high < 1.25 else _power_of_two(high)


def _power_of_two(value: float) -> float:
    return 2.0 ** min(math.ceil(math.log2(value)), 1000)
