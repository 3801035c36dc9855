"""Short ways to write image files and to read them through the product."""

from types import SimpleNamespace

import numpy as np
import tifffile
from PIL import Image

from eigenlens.plugin.core import images
from eigenlens.plugin.core.images import ImageReader, Source
from eigenlens.plugin.core.runtime.progress import silent


def save(path, pixels, mode=None, **options):
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(path, **options)
    return path


def save_tiff(path, values, **options):
    tifffile.imwrite(path, values, **options)
    return path


def sources(paths):
    return [Source(str(path)) for path in paths]


def read_thumbnails(sources, size, channels=None, scale=None, report=silent):
    reader = ImageReader(sources, scale)
    pixels = images.read_thumbnails(reader, size, channels, report)
    return SimpleNamespace(
        pixels=pixels, kept=reader.kept, skipped=reader.skipped, scale=reader.scale, notes=reader.notes
    )


def read_pictures(*paths):
    reader = ImageReader(sources(paths))
    pictures = list(reader.map(lambda picture: picture))
    assert reader.skipped == {}
    return pictures


def read(path):
    return read_pictures(path)[0].pixels


def read_together(*paths):
    return [picture.pixels for picture in read_pictures(*paths)]


def reason(path, box=None):
    reader = ImageReader([Source(str(path), box)])
    assert list(reader.map(lambda picture: picture)) == []
    return reader.skipped[0]


def errors(pixels, expected):
    """The absolute differences. Grey equals the same grey in three channels."""
    assert pixels.shape[:2] == expected.shape[:2]
    return np.abs(np.atleast_3d(pixels).astype(float) - np.atleast_3d(expected))
