"""Real files against independent readers."""

import re

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from pydicom import dcmread
from pydicom.pixels import apply_color_lut, apply_modality_lut

from eigenlens.plugin.core.images import ImageReader, IntensityScale
from support.decoding import errors, read, read_thumbnails, sources


def files(pack, pattern):
    paths = sorted(pack("formats").glob(pattern))
    assert paths
    return paths


def png_on_black(path):
    """Pillow's own PNG decoder, helped where it does not scale values or their transparent one."""
    image = ImageOps.exif_transpose(Image.open(path))
    bits = path.read_bytes()[24]
    if image.mode in ("I;16", "L"):
        # Whether Pillow scales the transparent value depends on its version.
        _, has_key, after = path.read_bytes().partition(b"tRNS")
        values, key = np.array(image), int.from_bytes(after[:2]) if has_key else -1
        white = np.iinfo(values.dtype).max
        return values * (255 / white) * (values != key * white // (2**bits - 1))
    if image.mode == "RGB" and bits == 16 and "transparency" in image.info:
        values = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)[..., ::-1]
        return np.array(image) * (values != image.info["transparency"]).any(axis=2, keepdims=True)
    rgba = np.array(image.convert("RGBA"))
    return rgba[..., :3] * (rgba[..., 3:] / 255)


def test_pngsuite(pack, capfd):
    paths = files(pack, "pngsuite/*.png")
    reader = ImageReader(sources(paths))

    for path, picture in zip(paths, reader.map(lambda picture: picture), strict=True):
        if named := re.fullmatch(r".{4}\d[gcpa](\d\d)", path.stem):  # The suite's names end in the depth.
            assert picture.file.bit_depth == int(named[1]), path.name
        # Pillow drops the low byte of colour and of alpha, where we round.
        allowed = 2 if picture.file.bit_depth == 16 else 0.5
        assert errors(picture.pixels, png_on_black(path)).max() <= allowed, path.name
    assert reader.scale == IntensityScale({"uint16": (0, 65535)})
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("pattern", ["exif-*/*.jpg", "mri-tiff/*.tif"])
def test_photos_and_mri(pack, pattern):
    for path in files(pack, pattern):
        assert errors(read(path), cv2.imread(str(path))[..., ::-1]).max() <= 1, path.name


def test_the_eight_orientations_look_alike(pack):
    upright, *others = read_thumbnails(sources(files(pack, "exif-orientation/*.jpg")), (40, 40)).pixels[:]

    # Each portrait shows its own number, so they are not identical.
    assert len(others) == 8
    assert max(errors(other, upright).mean() for other in others) < 2


def test_dicom(pack):
    for path in files(pack, "dicom/*.dcm"):
        scan, pixels = dcmread(path), read(path)
        values = scan.pixel_array[0] if int(scan.get("NumberOfFrames", 1)) > 1 else scan.pixel_array
        if scan.PhotometricInterpretation == "PALETTE COLOR":
            expected = apply_color_lut(values, scan) / 257
        elif "WindowCenter" in scan:
            centres, widths = np.ravel(scan.WindowCenter), np.ravel(scan.WindowWidth)
            ends = [min(centres - widths / 2), max(centres + widths / 2 - 1)]
            expected = np.interp(apply_modality_lut(values, scan), ends, [0, 255])
        elif scan.BitsStored <= 8:
            expected = values * (255 / (2**scan.BitsStored - 1))
        else:
            # With no window there is no one right range, but the levels must follow the values.
            assert np.corrcoef(pixels.ravel(), values.ravel())[0, 1] > 0.999, path.name
            assert np.ptp(pixels) > 50, path.name
            continue
        assert errors(pixels, expected).max() <= 0.51, path.name
