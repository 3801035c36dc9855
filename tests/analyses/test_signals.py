import fiftyone as fo
import numpy as np
import pytest
from PIL import Image

import eigenlens as el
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
    assert len(run.figure().data) == 11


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
