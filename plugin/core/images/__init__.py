"""The one decoder behind every analysis: image files in, upright 8-bit pixels out."""

from .bars import find_content
from .boxes import Box
from .chunks import Encoder
from .decoding import Picture, Source
from .files import FileFacts, UnreadableImage
from .formats import IMAGE_SUFFIXES, MAX_PIXELS, browser_can_show, is_image, read_frame
from .previews import read_preview, shrink_to_fit
from .reader import ImageReader, in_batches
from .resizing import resize, with_channels
from .scale import IntensityScale
from .thumbnails import ImageRows, read_thumbnails

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "Box",
    "Encoder",
    "FileFacts",
    "ImageReader",
    "ImageRows",
    "IntensityScale",
    "Picture",
    "Source",
    "UnreadableImage",
    "browser_can_show",
    "find_content",
    "in_batches",
    "is_image",
    "read_frame",
    "read_preview",
    "read_thumbnails",
    "resize",
    "shrink_to_fit",
    "with_channels",
]
