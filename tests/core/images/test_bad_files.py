import os
import shutil
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eigenlens.plugin.core.images import ImageReader
from support.decoding import errors, read, read_thumbnails, reason, save, save_tiff, sources

KINDS = {
    "a.jpg": {},
    "progressive.jpg": {"progressive": True},
    "cmyk.jpg": {"mode": "CMYK"},
    "a.png": {},
    "a.tif": {},
    "lzw.tif": {"compression": "tiff_lzw"},
    "a.webp": {},
    "a.gif": {},
    "a.bmp": {},
    "a.ppm": {},
    "a.avif": {"speed": 10},
    "a.jp2": {},
}


@pytest.fixture(scope="module")
def small_files(tmp_path_factory, photo):
    folder = tmp_path_factory.mktemp("small")
    return {name: save(folder / name, photo[20:44, 40:56], **options) for name, options in KINDS.items()}


def test_each_fault_has_its_reason(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.jpg").write_text("<html>404</html>")
    (tmp_path / "loop.png").symlink_to(tmp_path / "loop.png")
    os.mkfifo(tmp_path / "pipe.png")

    assert "missing" in reason(tmp_path / "gone.png")
    assert "empty" in reason(tmp_path / "empty.png")
    assert "not an image" in reason(tmp_path / "page.jpg")
    assert "cannot be opened" in reason(tmp_path / "loop.png")
    assert "not a file" in reason(tmp_path / "pipe.png")
    assert "not a file" in reason(tmp_path)


@pytest.mark.parametrize("name", KINDS)
def test_a_file_cut_anywhere_fails_or_has_all_its_pixels(tmp_path, small_files, name, capfd, caplog):
    data, whole = small_files[name].read_bytes(), read(small_files[name])
    paths = [tmp_path / str(length) for length in range(len(data))]
    for length, path in enumerate(paths):
        path.write_bytes(data[:length])
    reader = ImageReader(sources(paths))

    differences = list(reader.map(lambda picture: errors(picture.pixels, whole).max()))
    shutil.rmtree(tmp_path)  # Thousands of files are slow to delete once they have reached the disk.

    assert not any(differences)
    assert len(reader.skipped) > 0.9 * len(paths)
    assert not any(str(tmp_path) in why for why in reader.skipped.values())
    assert (capfd.readouterr().err, caplog.records) == ("", [])


@given(name=st.sampled_from(list(KINDS)), seed=st.integers(0, 1000))
def test_damage_never_escapes_its_file(tmp_path_factory, small_files, name, seed):
    rng = np.random.default_rng(seed)
    data = np.fromfile(small_files[name], np.uint8)
    data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
    damaged = tmp_path_factory.getbasetemp() / "damaged"
    data.tofile(damaged)

    thumbnails = read_thumbnails(sources([damaged, small_files["a.png"]]), (24, 16), channels=3)

    assert thumbnails.kept[-1] == 1
    assert np.array_equal(thumbnails.pixels[-1:][0], read(small_files["a.png"]))


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(20_000)], ids=["closed", "zero-filled"])
@pytest.mark.parametrize("name", ["a.jpg", "progressive.jpg", "cmyk.jpg"])
def test_half_a_jpeg_fails_however_it_ends(tmp_path, photo, name, ending):
    path = save(tmp_path / name, photo, **KINDS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + ending)

    assert "truncated" in reason(path)


HARMLESS = {
    "trailing bytes": lambda data: data + b"\xff\xda a motion photo's video",
    "trailing zeros": lambda data: data + bytes(100),
    "no end marker": lambda data: data[:-2],
    "bytes before the end": lambda data: data[:-2] + b"stray" * 8 + data[-2:],
    "bytes between segments": lambda data: data.replace(b"\xff\xdb", b"stray\xff\xdb", 1),
    "unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\7"),
    "damaged EXIF": lambda data: data[:2] + b"\xff\xe1\0\x10Exif\0\0II*\0\xff\xff\0\0" + data[2:],
}


@pytest.mark.parametrize("fault", HARMLESS)
def test_jpegs_that_browsers_show_are_read(tmp_path, photo, fault, capfd):
    path = save(tmp_path / "a.jpg", photo)
    clean = read(path)
    path.write_bytes(HARMLESS[fault](path.read_bytes()))

    assert errors(read(path), clean).max() <= 1
    assert capfd.readouterr().err == ""


def test_stray_bytes_do_not_hide_the_orientation(tmp_path, photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / "a.jpg", photo, exif=exif)
    path.write_bytes(path.read_bytes().replace(b"\xff\xe1", b"stray\xff\xff\xe1", 1))

    assert read(path).shape == (96, 128, 3)


def test_an_mpo_gives_its_first_image(tmp_path, photo):
    path = save(tmp_path / "a.mpo", photo, save_all=True, append_images=[Image.new("RGB", (9, 9))])

    assert np.array_equal(read(path), read(save(tmp_path / "a.jpg", photo)))


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, grey):
    header = b"IHDR" + struct.pack(">IIBBBBB", 16_385, 16_384, 8, 0, 0, 0, 0)
    png = save(tmp_path / "a.png", grey).read_bytes()
    (tmp_path / "a.png").write_bytes(png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])
    jpeg = save(tmp_path / "a.jpg", grey).read_bytes()
    (tmp_path / "a.jpg").write_bytes(jpeg.replace(struct.pack(">HH", *grey.shape), b"\x70\0\x70\0", 1))
    (tmp_path / "a.pgm").write_bytes(b"P5 20000 20000 255\n")
    with tifffile.TiffFile(save_tiff(tmp_path / "a.tif", grey), mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(3_000_000)

    for name in ("a.png", "a.jpg", "a.pgm", "a.tif"):
        assert "16,384²" in reason(tmp_path / name)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "gif"])
def test_pillows_own_limit_does_not_apply(tmp_path, grey, monkeypatch, suffix):
    path = save(tmp_path / f"a.{suffix}", grey)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)

    assert read(path).shape[:2] == grey.shape
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("deep", [False, True])
def test_bad_files_change_nothing_for_the_others(tmp_path, deep):
    rng = np.random.default_rng(0)
    # Far from zero, the range is not rounded, so any change in the surveyed sample would show.
    offset, dtype = (30_000, np.uint16) if deep else (0, np.uint8)
    images = [rng.integers(offset, offset + 50 + top, (16, 16), dtype) for top in range(200)]
    good = [save(tmp_path / f"{index}.png", image) for index, image in enumerate(images)]
    (tmp_path / "cut.png").write_bytes(good[-1].read_bytes()[:100])
    (tmp_path / "empty.png").touch()
    bad = [tmp_path / name for name in ("cut.png", "empty.png", "gone.png")]

    clean = read_thumbnails(sources(good), (8, 8))
    mixed = read_thumbnails(sources([*bad, *good[:90], *bad, *good[90:], *bad]), (8, 8))

    assert list(mixed.skipped) == [0, 1, 2, 93, 94, 95, 206, 207, 208]
    assert mixed.kept.tolist() == [*range(3, 93), *range(96, 206)]
    assert np.array_equal(mixed.pixels[:], clean.pixels[:])
    assert (mixed.scale, mixed.notes) == (clean.scale, clean.notes)
    assert read_thumbnails(sources(good[::-1]), (8, 8)).scale == clean.scale
