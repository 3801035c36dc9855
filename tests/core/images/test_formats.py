import struct
import subprocess
import sys

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from eigenlens.plugin.core.images import IMAGE_SUFFIXES, ImageReader, IntensityScale, browser_can_show
from support.decoding import errors, read, read_pictures, read_thumbnails, reason, save, save_tiff, sources

# A file name, how Pillow saves it, and the mean error that its loss allows.
SAVED = [
    ("plain.jpg", {"quality": 95}, 5),
    ("progressive.jpg", {"quality": 95, "progressive": True, "subsampling": 0}, 4),
    ("rgb.jpg", {"quality": 95, "keep_rgb": True}, 3),
    ("cmyk.jpg", {"quality": 95, "mode": "CMYK"}, 3),
    ("plain.png", {}, 0),
    ("opaque.png", {"mode": "RGBA"}, 0),
    ("plain.tif", {}, 0),
    ("lzw.tif", {"compression": "tiff_lzw"}, 0),
    ("jpeg.tif", {"compression": "jpeg", "quality": 95}, 4),
    ("cmyk.tif", {"mode": "CMYK"}, 0),
    ("ycbcr.tif", {"mode": "YCbCr"}, 2),
    ("ycbcr-jpeg.tif", {"mode": "YCbCr", "compression": "jpeg", "quality": 95}, 4),
    ("lab.tif", {"mode": "LAB"}, 2),
    ("big.tif", {"big_tiff": True}, 0),
    ("lossless.webp", {"lossless": True}, 0),
    ("lossy.webp", {"quality": 95}, 4),
    ("plain.avif", {"quality": 95, "speed": 10}, 4),
    ("plain.bmp", {}, 0),
    ("plain.ppm", {}, 0),
    ("plain.jp2", {}, 0),
]


@pytest.mark.parametrize(("name", "options", "loss"), SAVED, ids=[case[0] for case in SAVED])
def test_a_picture_is_the_same_however_it_is_saved(tmp_path, photo, grey, name, options, loss):
    (picture,) = read_pictures(save(tmp_path / name, photo, **options))

    assert errors(picture.pixels, photo).mean() <= loss
    assert (picture.file.height, picture.file.width) == picture.full_size == photo.shape[:2]
    assert picture.file.file_size == (tmp_path / name).stat().st_size
    assert (tmp_path / name).suffix in IMAGE_SUFFIXES
    if not options.keys() & {"mode", "keep_rgb"}:
        assert errors(read(save(tmp_path / name, grey, **options)), grey).mean() <= loss


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("mode", ["1", "P"])
def test_palettes_and_single_bits_give_their_colours(tmp_path, photo, mode, suffix):
    path = save(tmp_path / f"a.{suffix}", photo, mode)

    assert errors(read(path), np.array(Image.fromarray(photo).convert(mode).convert("RGB"))).max() == 0


def test_a_palette_has_the_depth_of_its_indices(tmp_path):
    image = Image.frombytes("P", (4, 1), bytes([0, 5, 10, 15]))
    image.putpalette(range(48))
    image.save(tmp_path / "a.png")
    image.save(tmp_path / "a.gif", optimize=False)
    save_tiff(tmp_path / "a.tif", np.uint16([[0, 300]]), colormap=np.zeros((3, 2**16), np.uint16))
    # One row of two pixels in one bit each, after a palette of red and blue.
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 66, 62, 40, 2, 1, 1, 1)
    (tmp_path / "a.bmp").write_bytes(header + b"\0\0\xff\0\xff\0\0\0" + b"\x40\0\0\0")

    pictures = read_pictures(*(tmp_path / f"a.{suffix}" for suffix in ("png", "gif", "tif", "bmp")))

    assert [picture.file.bit_depth for picture in pictures] == [4, 4, 16, 1]


@pytest.mark.parametrize("name", ["a.pbm", "fax.tif"])
def test_bitmaps(tmp_path, grey, name):
    path = save(tmp_path / name, grey > 128, compression="group4")

    assert errors(read(path), (grey > 128) * 255).max() == 0


def test_tiff_layouts(tmp_path, photo, grey):
    planes = np.moveaxis(photo, 2, 0)
    planar = save_tiff(tmp_path / "planar.tif", planes, photometric="rgb", planarconfig="separate")
    tiled = save_tiff(tmp_path / "tiled.tif", photo, tile=(48, 48), compression="zstd", byteorder=">")
    inverted = save_tiff(tmp_path / "inverted.tif", 255 - grey, photometric="miniswhite")
    bands = np.dstack([photo, photo[..., :2]])
    five = save_tiff(tmp_path / "five.tif", bands, photometric="minisblack", planarconfig="contig")

    assert [errors(read(path), photo).max() for path in (planar, tiled, five)] == [0, 0, 0]
    assert errors(read(inverted), grey).max() == 0


def test_netpbm_variants(tmp_path):
    (tmp_path / "plain.pgm").write_bytes(b"P2\n# 9 9 9\n3 1 # size\n15\n0 5\n15\n")
    (tmp_path / "deep.ppm").write_bytes(b"P6 1 1 4095\n" + np.array([0, 2056, 4095], ">u2").tobytes())
    (tmp_path / "blanks.pgm").write_bytes(b"P5 3 1 255\n \n#")

    assert read(tmp_path / "plain.pgm").ravel().tolist() == [0, 85, 255]
    assert read(tmp_path / "deep.ppm").ravel().tolist() == [0, 128, 255]
    assert read(tmp_path / "blanks.pgm").tobytes() == b" \n#"


def test_heic(tmp_path, photo, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(photo)).save(tmp_path / "a.heic", quality=90)

    (picture,) = read_pictures(tmp_path / "a.heic")
    assert errors(picture.pixels, photo).mean() < 5
    assert picture.file.format == "HEIC"
    assert not browser_can_show(str(tmp_path / "a.heic"))

    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert 'pip install ".[heic]"' in reason(tmp_path / "a.heic")


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "deep.png", "opencv.tif"])
def test_colour_under_transparency_does_not_count(tmp_path, photo, name):
    alpha = np.full(photo.shape[:2], 255, np.uint8)
    alpha[:40], alpha[40:80] = 0, 100
    rgba, path = np.dstack([photo, alpha]), tmp_path / name
    if name == "deep.png":
        path.write_bytes(imagecodecs.png_encode(rgba.astype(np.uint16) * 257))
    elif name == "opencv.tif":
        cv2.imwrite(str(path), rgba[..., [2, 1, 0, 3]])
    else:
        save(path, rgba, lossless=True, exact=True)

    assert errors(read(path), photo * (alpha[..., None] / 255)).max() <= 0.5


@pytest.mark.parametrize("scene", ["plain", "clouded", "mostly outside the swath"])
@pytest.mark.parametrize("store", [np.uint8, lambda bands: bands * np.uint16(16), lambda bands: bands / 255])
def test_infrared_that_is_called_alpha_darkens_nothing(tmp_path, photo, grey, store, scene):
    bands = np.dstack([photo, grey // 2 + 40])
    if scene != "plain":
        bands[:90] = 255 if scene == "clouded" else 0
    path = save_tiff(tmp_path / "a.tif", store(bands), photometric="rgb", extrasamples=["unassalpha"])

    thumbnails = read_thumbnails(sources([path]), grey.shape)

    assert errors(thumbnails.pixels[:][0], bands[..., :3]).max() <= 1
    assert "first three bands" in thumbnails.notes[0]


@pytest.mark.parametrize(
    ("bands", "extra", "is_noted"),
    [
        (2, [0], True),
        (3, [0, 0], False),
        (13, [0] * 12, True),
        (4, [0, 0, 1], False),
        (4, [0, 0, 2], False),
        (5, [0, 0, 0, 2], True),
    ],
)
def test_unread_bands_are_noted(tmp_path, bands, extra, is_noted):
    values = np.full((8, 8, bands), 255, np.uint8)
    path = save_tiff(
        tmp_path / "a.tif", values, photometric="minisblack", planarconfig="contig", extrasamples=extra
    )

    assert len(read_thumbnails(sources([path]), (8, 8)).notes) == is_noted


def test_runs_of_0_1_0_go_on_laying_every_alpha_on_black(tmp_path, photo, grey):
    scene = save_tiff(tmp_path / "scene.tif", np.dstack([photo, grey]))
    ink = save(tmp_path / "ink.png", np.dstack([photo * 0, grey]))

    pixels = read_thumbnails(sources([scene, ink]), grey.shape, scale=IntensityScale.from_json(None)).pixels[
        :
    ]

    assert errors(pixels[0], photo * (grey[..., None] / 255)).max() <= 0.5
    assert pixels[1].max() == 0


def test_faint_ink_in_a_tiff_is_not_taken_for_a_band(tmp_path, photo, grey):
    path = save(tmp_path / "a.tif", np.dstack([np.full_like(photo, 200), grey // 2]))

    assert errors(read(path), grey // 2 * (200 / 255)).max() <= 0.5


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (30, 255), (255, 0), (120, 0)])
def test_ink_on_a_transparent_ground_can_be_seen(tmp_path, ink, ground):
    drawing = np.full((20, 20, 4), [ink, ink, ink, 0], np.uint8)
    drawing[5, :, 3] = 255
    save(tmp_path / "a.png", drawing)

    assert read(tmp_path / "a.png")[[5, 6], 0, 0].tolist() == [ink, ground]


@pytest.mark.parametrize("suffix", ["gif", "png"])
def test_a_transparent_palette_entry_is_black(tmp_path, suffix):
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([255, 0, 0, 0, 255, 0])
    image.save(tmp_path / f"a.{suffix}", transparency=0)

    assert read(tmp_path / f"a.{suffix}").tolist() == [[[0, 0, 0], [0, 255, 0]]]


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
def test_the_first_page_is_used_and_noted(tmp_path, grey, suffix):
    second = Image.fromarray(255 - grey)
    path = save(tmp_path / f"a.{suffix}", grey, save_all=True, append_images=[second], lossless=True)
    reader = ImageReader(sources([path]))

    assert list(reader.map(lambda picture: errors(picture.pixels, grey).max())) == [0]
    assert reader.notes == ["Only the first of several pages or frames was used, in 1 file."]


@pytest.mark.parametrize("name", ["A.PNG", "really-png.jpg", "none", "é 猫 #1 %20?.png"])
def test_names_do_not_matter(tmp_path, photo, name):
    assert errors(read(save(tmp_path / name, photo, format="PNG")), photo).max() == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "avif", "tif", "webp"])
def test_orientation_is_the_one_the_app_shows(tmp_path, photo, suffix, orientation):
    stored = Image.fromarray(photo)
    stored.getexif()[0x0112] = orientation
    stored.save(tmp_path / f"a.{suffix}", exif=stored.getexif().tobytes(), quality=98, speed=10)
    shown = photo if suffix == "webp" else np.array(ImageOps.exif_transpose(stored))

    (picture,) = read_pictures(tmp_path / f"a.{suffix}")

    assert errors(picture.pixels, shown).mean() < 4
    assert picture.full_size == shown.shape[:2]


@pytest.mark.parametrize("side", range(1, 10))
def test_tiny_jpegs_are_decoded_exactly(tmp_path, photo, side):
    path = save(tmp_path / "a.jpg", photo[: 9 * side : 9, : 9 * side : 9])

    assert errors(read(path), np.array(Image.open(path))).max() <= 1


def test_what_a_browser_can_show(tmp_path, grey):
    shown = [save(tmp_path / f"a.{suffix}", grey) for suffix in ("jpg", "png", "webp", "gif", "bmp", "avif")]
    hidden = [save(tmp_path / f"a.{suffix}", grey) for suffix in ("tif", "pgm", "jp2")]
    hidden += [save(tmp_path / "deep.png", grey.astype(np.uint16)), tmp_path / "missing.png"]
    hidden += [save(tmp_path / "tiff.png", grey, format="TIFF")]

    assert [path for path in shown + hidden if browser_can_show(str(path))] == shown


def test_importing_loads_nothing_heavy():
    heavy = "{'fiftyone', 'pillow_heif', 'pydicom', 'sklearn', 'tifffile', 'torch'}"
    script = f"import sys, eigenlens.plugin.core.images; print({heavy} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True).strip() == "set()"
