"""From a file to its pictures. Reduced decodings of large files are cached."""

import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import cv2
import numpy as np
import PIL
import simplejpeg

from ..runtime.cache import Cache, cache_key
from .boxes import Box, Region
from .files import FileFacts, read_head
from .formats import open_image
from .notes import NO_REMARK, Remark, misfit_of
from .orientation import turn_upright
from .resizing import resize
from .scale import VERSION, IntensityScale, is_widened, to_levels

LARGE_PIXELS = 2_000_000  # A smaller file decodes about as quickly as the cache is written.
LEAST_CACHED_REDUCTION = 4  # At half their size, pixels would take more room than their file.

_DECODERS = (cv2.__version__, PIL.__version__, simplejpeg.__version__)
_CACHED_HEADER = struct.Struct("<B3I")  # The remarks, and the shape.

Size = tuple[int, int]


class Source(NamedTuple):
    """An image file, or a box in one."""

    path: str
    box: Box | None = None


class Picture(NamedTuple):
    """A decoded image or crop.

    Attributes:
        position: Its place among the sources.
        pixels: Upright, opaque, uint8 of shape (height, width, 1 or 3). Crops of one file share memory.
        full_size: Its height and width in the file. `pixels` may be smaller, down to the `min_size` asked.
        file: What the file's header says.
        source: Where it is from.
    """

    position: int
    pixels: np.ndarray
    full_size: Size
    file: FileFacts
    source: Source


class NeedsScale(Exception):
    """The scale does not cover a type of deep image yet. The argument names the type."""


class Decoding:
    """One file whose header has been read, and the pictures that are to be cut from it."""

    def __init__(
        self,
        sources: Mapping[int, Source],
        regions: Mapping[int, Region | None],
        min_size: Size | None,
        scale: IntensityScale | None,
    ) -> None:
        """`sources` and their `regions` go by position."""
        self._sources, self._regions = sources, regions
        self._version = scale.version if scale else VERSION
        self._file = read_head(next(iter(sources.values())).path)
        self._image = open_image(self._file, self._version)
        self.facts = self._image.facts
        self._range = scale.ranges.get(self._image.deep_type or "") if scale else None
        whole = (self.facts.height, self.facts.width)
        self._sizes = {
            position: region.size(*whole) if region else whole for position, region in regions.items()
        }
        self._reduction = _reduction(self._sizes.values(), min_size) if min_size else 1

    def key(self) -> bytes:
        """Digest all that its pixels depend on."""
        return cache_key(self._file.identity(), self._reduction, self._range, self._version, _DECODERS)

    def pictures(self, cache: Cache) -> tuple[list[Picture], Remark]:
        """Give a picture for each region, and what to say of the file."""
        is_large = self.facts.height * self.facts.width >= LARGE_PIXELS
        if is_large and self._reduction >= LEAST_CACHED_REDUCTION:
            pixels, remarks = self._decode_reduced(cache)
        else:
            pixels, remarks = self._decode()
        pictures = []
        for position, region in self._regions.items():
            crop = pixels[region.slices(*pixels.shape[:2])] if region else pixels
            pictures.append(
                Picture(position, crop, self._sizes[position], self.facts, self._sources[position])
            )
        return pictures, remarks

    def _decode_reduced(self, cache: Cache) -> tuple[np.ndarray, Remark]:
        if stored := cache.get(key := self.key()):
            flags, *shape = _CACHED_HEADER.unpack_from(stored)
            return np.frombuffer(stored, np.uint8, offset=_CACHED_HEADER.size).reshape(shape), Remark(flags)
        pixels, remarks = self._decode()
        if len(pixels) == self.facts.height:  # Only JPEG's decoder reduces by itself.
            if self._version == 1:
                return pixels, remarks
            height, width = (round(side / self._reduction) for side in pixels.shape[:2])
            pixels = resize(pixels, (height, width))
        cache.put(key, _CACHED_HEADER.pack(remarks.value, *pixels.shape) + pixels.tobytes())
        return pixels, remarks

    def _decode(self) -> tuple[np.ndarray, Remark]:
        image = self._image
        raster = image.decode(self._reduction)
        remarks = Remark.MULTI_PAGE if self.facts.multi_page else NO_REMARK
        if raster.has_unread_bands:
            remarks |= Remark.UNREAD_BANDS
        if image.deep_type is None:
            value_range = None
        elif is_widened(raster.values):
            value_range = (0.0, 65535.0)
        elif value_range := self._range:
            remarks |= misfit_of(raster.values, value_range)
        else:
            raise NeedsScale(image.deep_type)
        return turn_upright(to_levels(raster, value_range, self._version), image.orientation), remarks


def _reduction(sizes: Iterable[Size], min_size: Size) -> int:
    """Choose the largest of 1, 2, 4 and 8 by which every size can shrink and keep `min_size`."""
    reduction = 8
    for height, width in sizes:
        while reduction > 1 and (height < reduction * min_size[0] or width < reduction * min_size[1]):
            reduction //= 2
    return reduction
