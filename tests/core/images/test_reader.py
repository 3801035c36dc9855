import math
import threading
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eigenlens.plugin.core.images import ImageReader, Source, UnreadableImage, chunks, decoding, read_preview
from eigenlens.plugin.core.runtime.threads import core_count
from support.decoding import errors, read_thumbnails, reason, save, sources


@pytest.fixture(scope="module")
def png(tmp_path_factory, photo):
    return str(save(tmp_path_factory.mktemp("reader") / "a.png", photo))


@pytest.fixture(scope="module")
def large_jpeg(tmp_path_factory, photo):
    path = tmp_path_factory.mktemp("reader") / "a.jpg"
    Image.fromarray(photo).resize((960, 1280)).save(path, quality=95)
    return str(path)


def crops(path, boxes, min_size=None):
    reader = ImageReader([Source(str(path), box) for box in boxes])
    return list(reader.map(lambda picture: picture, min_size=min_size))


def test_crops_are_cut_and_clipped(png, photo):
    inside, past, speck = crops(png, [(0.25, 0.5, 0.5, 0.25), (-1, 0.75, 1.5, 9), (0.9999, 0.5, 1e-9, 1e-9)])

    assert np.array_equal(inside.pixels, photo[64:96, 24:72])
    assert np.array_equal(past.pixels, photo[96:, :48])
    assert np.array_equal(speck.pixels, photo[64:65, 95:])


@given(box=st.tuples(*[st.floats(-2, 2)] * 4))
def test_a_box_gives_about_its_overlap_or_a_reason(png, box):
    x, y, width, height = box
    overlap = [128 * (min(y + height, 1) - max(y, 0)), 96 * (min(x + width, 1) - max(x, 0))]

    found = crops(png, [box])

    assert found or min(overlap) <= 0
    for picture in found:
        assert picture.pixels.size
        assert picture.full_size == pytest.approx(overlap, abs=1)


@pytest.mark.parametrize(
    ("box", "why"),
    [
        ((), "four finite"),
        ((0, 0, 1), "four finite"),
        ((0, None, 1, 1), "four finite"),
        ((0, 0, math.nan, 1), "four finite"),
        ((0, 0, math.inf, 1), "four finite"),
        ((0.5, 0.5, 0, 0.1), "no area"),
        ((0.5, 0.5, -0.1, 0.1), "no area"),
        ((10, 20, 30, 40), "outside"),
        ((-0.5, 0, 0.5, 1), "outside"),
    ],
)
def test_a_bad_box_fails_alone(png, box, why):
    assert why in reason(png, box)
    assert [picture.position for picture in crops(png, [None, box, (0, 0, 1, 1)])] == [0, 2]


def test_crops_follow_the_upright_image(tmp_path, photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / "a.jpg", np.rot90(photo), exif=exif, quality=95)

    (crop,) = crops(path, [(0.25, 0, 0.5, 0.25)])

    assert errors(crop.pixels, photo[:32, 24:72]).mean() < 4


def test_a_file_is_decoded_once_for_all_its_crops(png, large_jpeg, monkeypatch):
    opened, open_image = [], decoding.open_image
    monkeypatch.setattr(decoding, "open_image", lambda *args: opened.append(args) or open_image(*args))
    many = [Source(path, (0, 0, 0.5, 0.5)) for path in (png, large_jpeg) for _ in range(1500)]

    assert list(ImageReader(many).map(lambda picture: picture.position)) == list(range(3000))
    assert len(opened) == 2


def test_reduced_decoding_leaves_enough_for_the_smallest_crop(large_jpeg):
    (alone,) = crops(large_jpeg, [None], min_size=(50, 50))
    whole, small = crops(large_jpeg, [None, (0.5, 0.5, 0.125, 0.125)], min_size=(50, 50))

    assert (alone.pixels.shape[:2], alone.full_size) == ((160, 120), (1280, 960))
    assert (small.pixels.shape[:2], small.full_size) == ((80, 60), (160, 120))
    assert whole.pixels.shape[:2] == (640, 480)


def test_progress_rises_to_one_on_the_calling_thread(png, large_jpeg):
    heard = []
    reader = ImageReader(sources([png, large_jpeg] * 10))

    list(reader.map(lambda _: None, report=lambda _, done: heard.append((done, threading.get_ident()))))

    assert heard == sorted(heard)
    assert (heard[0][0], heard[-1][0]) == (0, 1)
    assert {thread for _, thread in heard} == {threading.get_ident()}


def test_a_report_that_raises_cancels_the_work(png, large_jpeg):
    def cancel(stage, done):
        if done:
            raise KeyboardInterrupt

    measured = []
    with pytest.raises(KeyboardInterrupt):
        list(ImageReader(sources([png, large_jpeg] * 5000)).map(lambda _: measured.append(1), report=cancel))

    assert len(measured) < 5000


def test_a_fault_in_the_measure_is_not_blamed_on_the_file(png):
    with pytest.raises(ZeroDivisionError):
        list(ImageReader(sources([png])).map(lambda _: 1 / 0))


@given(runs=st.lists(st.integers(1, 7), max_size=40), work=st.sampled_from(["light", "heavy"]))
def test_chunks_that_stop_early_still_cover_everything_in_order(png, large_jpeg, runs, work):
    paths = [(png, large_jpeg)[number % 2] for number, length in enumerate(runs) for _ in range(length)]
    with mock.patch.object(chunks, "MOST_SECONDS", 0):
        found = ImageReader(sources(paths)).map(lambda picture: picture.position, min_size=(8, 8), work=work)
        assert list(found) == list(range(len(paths)))


def test_tiny_images_are_read_on_one_thread_unless_measuring_them_is_heavy(tmp_path, grey, png):
    def uses_other_threads(path, **options):
        threads = ImageReader(sources([path] * 50)).map(lambda _: threading.get_ident(), **options)
        return set(threads) != {threading.get_ident()}

    tiny = save(tmp_path / "a.png", grey[:32, :32])
    assert not uses_other_threads(tiny)
    assert uses_other_threads(tiny, work="heavy") == uses_other_threads(png) == (core_count() > 1)


def test_many_tiny_images_are_read_alike_on_other_processes(tmp_path, grey, monkeypatch):
    tiny = [save(tmp_path / f"{row}.png", grey[row : row + 16, :16]) for row in range(20)]
    deep = save(tmp_path / "deep.png", grey[:16, :16].astype(np.uint16) * 16)
    files = sources([*tiny * 40, tmp_path / "gone.png", deep, *tiny])
    here = read_thumbnails(files, (8, 8))
    monkeypatch.setattr("eigenlens.plugin.core.images.reader.WORTH_PROCESSES", 100)
    monkeypatch.setattr("eigenlens.plugin.core.runtime.processes.core_count", lambda: 2)
    monkeypatch.setattr(decoding, "to_levels", None)  # This process cannot decode any more.

    there = read_thumbnails(files, (8, 8))

    np.testing.assert_array_equal(there.pixels[:], here.pixels[:])
    assert (there.skipped, there.scale, there.notes) == (here.skipped, here.scale, here.notes)


def test_few_large_results_wait_to_be_taken(tmp_path, grey):
    paths = [save(tmp_path / name, grey[:4, :4]) for name in ("a.jpg", "b.jpg")] * 1000
    four_megabytes, made = np.empty(4 << 20, np.uint8), []

    results = ImageReader(sources(paths)).map(lambda _: made.append(1) or four_megabytes)

    assert max(len(made) - taken for taken, _ in enumerate(results)) <= 5 * (2 * core_count() + 1)


def test_previews_keep_their_proportions_and_never_grow(png, large_jpeg, photo, tmp_path):
    assert np.array_equal(read_preview(Source(png), 500, None), photo)
    assert errors(read_preview(Source(large_jpeg), 128, None), photo).mean() < 5
    assert read_preview(Source(large_jpeg, (0, 0, 1, 0.001)), 64, None).shape == (1, 64, 3)
    with pytest.raises(UnreadableImage, match="missing"):
        read_preview(Source(str(tmp_path / "gone.png")), 64, None)
