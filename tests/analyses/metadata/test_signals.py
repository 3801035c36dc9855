from dataclasses import replace

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps
from skimage import data

import eigenlens as el
from eigenlens.plugin.store import records
from support.datasets import dataset_of


def test_signals_describe_the_pixels_and_the_file(tmp_path):
    paths = [tmp_path / name for name in ("red.jpg", "gone.png", "grey.wrong.png")]
    Image.new("RGB", (2000, 1000), (255, 0, 0)).save(paths[0])
    Image.fromarray(np.full((30, 20), 51 * 257, np.uint16)).save(paths[2], "TIFF")
    dataset = dataset_of(paths)

    run = el.compute_signals(dataset)

    red, gone, grey = dataset
    assert (red.signal_resolution, red.signal_aspect_ratio, red.signal_channels, red.signal_bit_depth) == (
        2,
        2,
        3,
        8,
    )
    assert red.signal_saturation == pytest.approx(1, abs=0.01)
    assert red.signal_file_size == paths[0].stat().st_size
    assert (grey.signal_format, grey.signal_bit_depth, grey.signal_empty) == ("TIFF", 16, 1)
    assert grey.signal_brightness == pytest.approx(0.2)
    assert list(run.skipped) == [gone.id]
    assert len(run.figure().data) == len(run.fields)


def test_crops_and_new_samples_are_measured(tmp_path):
    pixels = np.zeros((40, 80), np.uint8)
    pixels[:, 40:] = 255
    Image.fromarray(pixels).save(tmp_path / "halves.png")
    halves = [
        fo.Detections(detections=[fo.Detection(bounding_box=[x, 0, 0.5, 1]) for x in (0, 0.5)])
        for _ in range(2)
    ]
    dataset = dataset_of([tmp_path / "halves.png"] * 2, objects=halves)

    el.compute_signals(dataset.limit(1), patches_field="objects").apply(dataset.skip(1))

    assert dataset.values("objects.detections.signal_brightness") == [[0, 1], [0, 1]]
    assert dataset.distinct("objects.detections.signal_aspect_ratio") == [1]


@pytest.fixture
def awkward(tmp_path):
    """A sharp photo, a blurred one, that one between bars, and a flat image with a palette."""
    sharp = Image.fromarray(data.camera()[100:280, 100:420])
    blurred = sharp.filter(ImageFilter.GaussianBlur(5))
    flat = Image.new("P", (40, 40), (90, 120, 200))
    images = [sharp, blurred, ImageOps.expand(blurred, (0, 70)), flat]
    paths = [tmp_path / f"{at}.png" for at in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return dataset_of(paths)


def test_the_blurriest_are_the_blurred_photos(awkward):
    _, blurred, barred, flat = awkward

    run = el.compute_signals(awkward)

    blurriest = el.extremes(awkward, "signal_sharpness", end="low", count=2)
    assert set(blurriest.values("id")) == {blurred.id, barred.id}
    assert (flat.signal_sharpness, flat.signal_empty, flat.signal_bit_depth) == (None, 1, 1)
    assert (run.count_unscored(), run.skipped) == (0, {})


def test_a_run_of_0_1_0_measures_new_samples_as_it_did_its_own(awkward):
    run = el.compute_signals(awkward.limit(1))
    records.write(awkward, run.header, replace(run.body, details={}))

    el.load_run(awkward, "signal").apply(awkward)

    # What that release gives for these files.
    assert awkward.values("signal_sharpness") == pytest.approx([0.5668, 0.0411, 0.5022, 0.0], abs=1e-3)
    assert awkward.last().signal_bit_depth == 8
