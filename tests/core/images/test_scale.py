import json

import imagecodecs
import numpy as np
import pytest

from eigenlens.plugin.core.images import IntensityScale, Source, read_preview
from support.decoding import errors, read, read_thumbnails, read_together, save, save_tiff, sources


def twelve_bit(levels):
    return np.rint(levels * (4095 / 255)).astype(np.uint16)


DEPTHS = {
    "8 bits": lambda levels: levels,
    "times 257": lambda levels: levels.astype(np.uint16) * 257,
    "times 256": lambda levels: levels.astype(np.uint16) * 256,
    "12 in 16": twelve_bit,
    "10 in 16": lambda levels: levels.astype(np.uint16) * 4,
    "8 in 16": lambda levels: levels.astype(np.uint16),
    "signed 12": lambda levels: twelve_bit(levels).astype(np.int16),
    "signed 16": lambda levels: (levels.astype(np.int32) * 257 - 32768).astype(np.int16),
    "signed 8": lambda levels: (levels.astype(np.int16) - 128).astype(np.int8),
    "16 in 32": lambda levels: levels.astype(np.int32) * 257,
    "float": lambda levels: (levels / 255).astype(np.float32),
    "half": lambda levels: (levels / 255).astype(np.float16),
    "double to 255": lambda levels: levels.astype(np.float64),
    "float about 0": lambda levels: (levels / 127.5 - 1).astype(np.float32),
}


def save_all(folder, images):
    return [save_tiff(folder / f"{index}.tif", image) for index, image in enumerate(images)]


@pytest.mark.parametrize("depth", DEPTHS)
def test_a_picture_is_the_same_at_any_depth(tmp_path, photo, grey, depth):
    for levels in (photo, grey):
        photometric = "rgb" if levels.ndim == 3 else "minisblack"
        path = save_tiff(tmp_path / "a.tif", DEPTHS[depth](levels), photometric=photometric)
        assert errors(read(path), levels).max() <= 1


def test_deep_colour_png_keeps_its_low_bits(tmp_path, photo):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(twelve_bit(photo)))

    assert errors(read(tmp_path / "a.png"), photo).max() == 0


def test_mixed_depths_agree_and_are_reported(tmp_path, grey):
    depths = ["8 bits", "times 257", "12 in 16", "signed 16", "float"]
    paths = save_all(tmp_path, [DEPTHS[depth](levels) for levels in (grey, grey // 5) for depth in depths])

    thumbnails = read_thumbnails(sources(paths), grey.shape)

    assert max(errors(image, grey).max() for image in thumbnails.pixels[:5]) <= 1
    assert max(errors(image, grey // 5).max() for image in thumbnails.pixels[5:]) <= 1
    assert "2 files of 8 bits, 6 files of 16 bits, 2 files of 32 bits" in thumbnails.notes[0]


@pytest.mark.parametrize("depth", ["times 257", "12 in 16", "signed 12", "float"])
@pytest.mark.parametrize(("bright_count", "dark_count"), [(1, 1), (9, 1), (2, 8)])
def test_a_dark_scan_stays_dark(tmp_path, grey, depth, bright_count, dark_count):
    bright = DEPTHS[depth](grey)
    dark = (bright * 0.3).astype(bright.dtype)

    images = read_together(*save_all(tmp_path, [dark] * dark_count + [bright] * bright_count))

    assert errors(images[0], grey * 0.3).max() <= 1
    assert errors(images[-1], grey).max() <= 1


@pytest.mark.parametrize(("depth", "hot"), [("12 in 16", 60_000), ("float", 1e30), ("float", -1e30)])
def test_a_hot_pixel_in_every_file_blackens_nothing(tmp_path, grey, depth, hot):
    values = DEPTHS[depth](grey)
    values[0, 0] = hot

    assert errors(read(save_tiff(tmp_path / "a.tif", values))[1:], grey[1:]).max() == 0


@pytest.mark.parametrize("count", [2, 3, 20])
@pytest.mark.parametrize("odd", ["noise", "mask", "blank"])
def test_one_odd_file_blackens_nothing(tmp_path, grey, count, odd):
    noise = np.random.default_rng(0).integers(0, 65536, grey.shape, np.uint16)
    odd_one = {"noise": noise, "mask": (noise > 30_000) * np.uint16(65535), "blank": noise * 0 + 60_000}[odd]
    paths = save_all(tmp_path, [odd_one] + [twelve_bit(grey)] * count)

    thumbnails = read_thumbnails(sources(paths), grey.shape)

    assert errors(thumbnails.pixels[1:2][0], grey).max() == 0
    assert any("read as white" in note for note in thumbnails.notes) == (odd != "mask")


def test_a_mix_that_cannot_be_told_from_darkness_is_noted(tmp_path, grey):
    paths = save_all(tmp_path, [twelve_bit(grey), twelve_bit(grey) * 16] * 3)

    (note,) = read_thumbnails(sources(paths), (8, 8)).notes

    assert "3 files fit in 12 bits" in note


def test_nan_and_infinity_poison_nothing(tmp_path, grey):
    values = DEPTHS["float"](grey)
    values[:10], values[10], values[11] = np.nan, np.inf, -np.inf

    holed, void = read_together(*save_all(tmp_path, [values, values * np.nan]))

    assert errors(holed[12:], grey[12:]).max() == 0
    assert (holed[:10].max(), holed[10].min(), holed[11].max(), void.max()) == (0, 255, 0, 0)


@pytest.mark.parametrize("padding", [-1024, -3024, -32768])
def test_ct_keeps_its_contrast_whatever_the_padding(tmp_path, grey, padding):
    hounsfield = grey.astype(np.int16) * 10 - 1024
    hounsfield[:20] = padding

    levels = read(save_tiff(tmp_path / "a.tif", hounsfield))

    assert errors(levels[20:], grey[20:] * (10 * 255 / (1024 + 2047))).max() <= 1


@pytest.mark.parametrize(
    "store",
    [
        lambda levels: levels.astype(np.uint16) * 10 + 31_744,
        lambda levels: (levels / 10 + 280).astype(np.float32),
        lambda levels: (levels * 1e-7).astype(np.float32),
        lambda levels: (levels / -3 - 5).astype(np.float32),
    ],
    ids=["offset", "kelvin", "tiny", "decibels"],
)
def test_values_in_other_units_keep_their_contrast(tmp_path, grey, store):
    levels = read(save_tiff(tmp_path / "a.tif", store(grey)))

    assert np.ptp(levels) > 120
    assert abs(np.corrcoef(levels.ravel(), grey.ravel())[0, 1]) > 0.999


@pytest.mark.parametrize("value", [np.float32(0), np.float32(np.nan), np.int16(-5), np.uint16(1000)])
def test_a_flat_image_stays_flat(tmp_path, value):
    assert np.ptp(read(save_tiff(tmp_path / "a.tif", np.full((5, 5), value)))) == 0


def test_a_stored_scale_reads_new_images_as_it_read_its_own(tmp_path, grey):
    bright, dark, new_type = save_all(tmp_path, [twelve_bit(grey), twelve_bit(grey // 8), grey / 255])
    fitted = read_thumbnails(sources([bright]), (8, 8)).scale
    scale = IntensityScale.from_json(json.loads(json.dumps(fitted.to_json())))

    later = read_thumbnails(sources([dark, new_type]), grey.shape, scale=scale)

    assert scale == fitted == IntensityScale({"uint16": (0, 4095)})
    assert errors(later.pixels[:1][0], grey // 8).max() == 0
    assert errors(later.pixels[1:][0], grey).max() == 0
    assert errors(read_preview(Source(str(dark)), 500, scale), grey // 8).max() == 0


def test_an_8_bit_dataset_needs_no_scale(tmp_path, grey):
    stages = set()

    thumbnails = read_thumbnails(
        sources([save(tmp_path / "a.png", grey)]), (8, 8), report=lambda stage, _: stages.add(stage)
    )

    assert (thumbnails.scale, thumbnails.notes, stages) == (None, [], {"Reading images"})
