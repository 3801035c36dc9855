"""The one decoder behind every analysis: image files in, upright 8-bit pixels out."""

from .boxes import Box
from .files import FileFacts, UnreadableImage
from .formats import IMAGE_SUFFIXES, MAX_PIXELS, browser_can_show, is_image
from .previews import read_preview, shrink_to_fit
from .reader import ImageReader, Picture, Source
from .resizing import resize, with_channels
from .scale import IntensityScale
from .thumbnails import Thumbnails, read_thumbnails

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "Box",
    "FileFacts",
    "ImageReader",
    "IntensityScale",
    "Picture",
    "Source",
    "Thumbnails",
    "UnreadableImage",
    "browser_can_show",
    "is_image",
    "read_preview",
    "read_thumbnails",
    "resize",
    "shrink_to_fit",
    "with_channels",
]
