import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from eigenlens.plugin.core.copies import are_identical, copies_across, group_copies
from eigenlens.plugin.core.copies.likeness import LENIENT
from eigenlens.plugin.core.images import ImageReader, Source
from eigenlens.plugin.core.runtime.progress import silent
from eigenlens.plugin.figures.copies import difference
from support.datasets import blobs, write_images
from support.edits import EDITS, original, resized, save_all


def reader_of(paths):
    return ImageReader([Source(str(path)) for path in paths])


def best_of(paths):
    return group_copies(reader_of(paths), silent).best


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_grouped_with_its_original_alone(tmp_path, edit):
    rng, originals = np.random.default_rng(0), [original(seed) for seed in range(40)]
    best = best_of(save_all(tmp_path, originals + [edit(image, rng) for image in originals]))
    assert np.mean(best[:40] == best[40:]) >= 0.95
    assert np.all(best % 40 == np.arange(80) % 40)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=10), st.integers(0, 1000))
@settings(max_examples=15, deadline=None, derandomize=True)
def test_groups_are_the_pictures_and_the_largest_leads(tmp_path_factory, pictures, seed):
    rng = np.random.default_rng(seed)
    images = [
        original(seed + each).resize((side, side))
        for each, side in zip(pictures, 90 + rng.permutation(60), strict=False)
    ]
    largest = {
        each: max((i for i, other in enumerate(pictures) if other == each), key=lambda i: images[i].width)
        for each in pictures
    }
    assert best_of(save_all(tmp_path_factory.mktemp("copies"), images)).tolist() == [
        largest[each] for each in pictures
    ]


def test_the_least_compressed_is_best_and_only_equal_pixels_are_identical(tmp_path):
    image, touched = original(0).convert("L"), original(0).convert("L")
    touched.putpixel((5, 5), image.getpixel((5, 5)) ^ 1)
    paths = [tmp_path / name for name in ("poor.jpg", "good.jpg", "grey.png", "colour.png", "touched.png")]
    for path, each, quality in zip(
        paths, [image, image, image, image.convert("RGB"), touched], [30, 95, 0, 0, 0], strict=True
    ):
        each.save(path, quality=quality)
    assert best_of(paths[:2]).tolist() == [1, 1]
    copies = group_copies(reader := reader_of(paths), silent)
    assert len(set(copies.best)) == 1
    assert paths[copies.best[0]].suffix == ".png"
    assert are_identical(reader, copies, silent).tolist() == [False, False, True, True, False]


def test_blank_images_and_products_on_white_are_not_copies(tmp_path):
    blanks = [Image.new("RGB", (64, 64), colour) for colour in ("black", "black", "white", "white")]
    products = [ImageOps.expand(original(seed, (60, 80)), 40, "white") for seed in range(20)]
    assert best_of(save_all(tmp_path, blanks + products)).tolist() == list(range(24))


@pytest.mark.parametrize("side", [24, 32, 64])
def test_soft_spots_are_not_copies_though_one_can_be_stretched_onto_another(tmp_path, side):
    assert best_of(write_images(tmp_path, blobs(100, side))).tolist() == list(range(100))


@pytest.mark.parametrize("size", [(70, 60), (12, 16)])
def test_a_fixed_camera_s_frames_with_different_things_in_them_are_not_copies(tmp_path, size):
    frames = [original(0) for _ in range(6)]
    for number, frame in enumerate(frames):
        frame.paste(ImageOps.autocontrast(original(number + 1).crop((0, 0, *size))), (20 * number, 60))
    assert best_of(save_all(tmp_path, frames)).tolist() == list(range(6))


def test_a_slow_pan_does_not_chain(tmp_path):
    panorama = Image.fromarray(np.hstack([original(seed) for seed in range(5)]))
    best = best_of(
        save_all(tmp_path, [panorama.crop((left, 0, left + 200, 150)) for left in range(0, 800, 10)])
    )
    assert len(set(best)) < 40
    assert np.abs(best - np.arange(80)).max() * 10 <= 0.7 * 200


def test_close_copies_do_not_hide_remoter_ones(tmp_path):
    rng, whole = np.random.default_rng(0), original(0)
    images = [resized(each, rng) for each in (whole, whole.crop((30, 20, 190, 140))) for _ in range(60)]
    assert len(set(best_of(save_all(tmp_path, images)))) == 1


def test_only_copies_on_the_other_side_are_shared(tmp_path):
    a, b, c, d = map(original, range(4))
    blank = Image.new("L", (32, 32))
    paths = save_all(tmp_path, [a, a, b, c, ImageOps.flip(c), blank, a, ImageOps.mirror(b), d, d, blank])
    shared = copies_across(reader_of([tmp_path / "missing.png", *paths]), np.arange(12) > 6, silent)
    assert np.flatnonzero(shared).tolist() == [1, 2, 3, 7, 8]


def test_a_difference_shows_what_was_changed_and_not_the_mirroring(tmp_path):
    stamped = original(0, (192, 192))
    stamped.paste("white", (20, 20, 40, 40))
    paths = save_all(tmp_path, [original(0, (192, 192)), ImageOps.mirror(stamped)])
    shown = difference(*reader_of(paths).map(lambda picture: picture))
    assert shown[22:38, 22:38].mean() > 200
    assert shown[60:180, 60:180].mean() < 10


def test_a_difference_is_black_where_a_crop_shows_nothing(tmp_path):
    whole = original(0, (192, 192))
    paths = save_all(tmp_path, [whole, whole.crop((0, 0, 150, 150))])
    assert difference(*reader_of(paths).map(lambda picture: picture))[155:].max() == 0


def test_a_change_of_hue_moves_no_edge(tmp_path):
    channels = [original(seed).convert("L") for seed in range(3)]
    images = [Image.merge("RGB", channels), Image.merge("RGB", channels[1:] + channels[:1])]
    assert len(set(best_of(save_all(tmp_path, images)))) == 1


def test_bars_are_found_beside_a_scan_whose_ground_is_as_black(tmp_path):
    scan = Image.new("RGB", (200, 200))
    scan.paste(original(0, (160, 160)), (20, 20), Image.fromarray(np.hypot(*np.mgrid[-80:80, -80:80]) < 80))
    assert len(set(best_of(save_all(tmp_path, [scan, ImageOps.pad(scan, (360, 200))])))) == 1


def test_a_lenient_search_takes_in_a_copy_that_noise_has_spoilt(tmp_path):
    clean = np.asarray(original(0, (128, 128)).convert("L"))
    noisy = np.random.default_rng(0).normal(clean, 19).clip(0, 255).astype(np.uint8)
    paths = save_all(tmp_path, [Image.fromarray(clean), Image.fromarray(noisy), original(1)])
    assert len(set(best_of(paths))) == 3
    assert len(set(group_copies(reader_of(paths), silent, LENIENT).best)) == 2
