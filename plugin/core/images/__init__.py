"""The one decoder behind every analysis: image files in, upright 8-bit pixels out."""

from .bars import find_content
from .boxes import Box
from .decoding import Picture, Source
from .files import FileFacts, UnreadableImage
from .formats import IMAGE_SUFFIXES, MAX_PIXELS, browser_can_show, is_image, read_frame
from .passes import Reads, Request, read_alone, read_together
from .previews import read_preview, shrink_to_fit
from .reader import ImageReader
from .resizing import resize, with_channels
from .scale import IntensityScale
from .thumbnails import ImageRows, thumbnails_of

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "Box",
    "FileFacts",
    "ImageReader",
    "ImageRows",
    "IntensityScale",
    "Picture",
    "Reads",
    "Request",
    "Source",
    "UnreadableImage",
    "browser_can_show",
    "find_content",
    "is_image",
    "read_alone",
    "read_frame",
    "read_preview",
    "read_together",
    "resize",
    "shrink_to_fit",
    "thumbnails_of",
    "with_channels",
]
