import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation
from skimage.measure import points_in_poly

from eigenlens.plugin.core.density import Atlas, Shape, layers, rectangles
from eigenlens.plugin.core.density.rarity import rarity
from eigenlens.plugin.core.images.boxes import Region
from support.rasters import box_coverage, mask_coverage

quick = settings(max_examples=40, deadline=None, derandomize=True)
sizes = st.tuples(st.integers(1, 24), st.integers(1, 24))
seeds = st.integers(0, 10_000)
boxes = st.tuples(
    st.floats(-0.2, 0.95), st.floats(-0.2, 0.95), st.floats(1e-3, 1), st.floats(1e-3, 1)
).filter(lambda box: min(box[0] + box[2], box[1] + box[3]) > 1e-3)


def atlas_of(covered, size, images=None):
    images = images or range(len(covered))
    return Atlas.of([[Shape("thing", *pair)] for pair in zip(covered, images, strict=True)], size)


@quick
@given(st.lists(boxes, min_size=1, max_size=8), sizes)
def test_boxes_cover_cells_by_area(boxes, size):
    atlas = atlas_of([rectangles.from_box(box) for box in boxes], size)

    np.testing.assert_allclose(atlas.coverage(0), sum(box_coverage(box, size) for box in boxes), atol=1e-4)
    np.testing.assert_allclose(atlas.objects.areas, [box_coverage(b, size).mean() for b in boxes], atol=1e-6)


@quick
@given(boxes, sizes, sizes, seeds)
def test_a_mask_covers_what_its_pixels_do(box, mask_size, size, seed):
    mask = np.random.default_rng(seed).random(mask_size) < 0.6
    expected = mask_coverage(mask, box, size)
    if not expected.any():
        with pytest.raises(rectangles.MalformedLabel, match="covers nothing"):
            rectangles.from_mask(mask, box)
        return

    np.testing.assert_allclose(layers.paint(rectangles.from_mask(mask, box), size), expected, atol=1e-4)


@quick
@given(seeds)
def test_a_polygon_covers_the_points_inside_it(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 7, endpoint=False) + rng.uniform(0, 0.5, 7)
    ring = rng.uniform(0.2, 0.8, 2) + rng.uniform(0.1, 0.5, (7, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    y, x = (np.mgrid[:256, :256].reshape(2, -1) + 0.5) / 256
    expected = points_in_poly(np.c_[x, y], ring).reshape(16, 16, 16, 16).mean(axis=(1, 3))

    painted = layers.paint(rectangles.from_polygons([ring.tolist()], (16, 16)), (16, 16))

    np.testing.assert_allclose(painted, expected, atol=0.035)
    assert painted.sum() == pytest.approx(expected.sum(), rel=0.005)


def test_a_polygon_smaller_than_a_cell_keeps_its_area():
    triangle = [(0.5, 0.5), (0.502, 0.5005), (0.5, 0.503)]

    painted = layers.paint(rectangles.from_polygons([triangle], (8, 8)), (8, 8))

    assert painted.mean() == pytest.approx(0.003 * 0.002 / 2, rel=1e-3)


@quick
@given(seeds)
def test_regions_and_neighbours_agree_with_the_masks(seed):
    rng = np.random.default_rng(seed)
    masks = rng.random((12, 192, 128)) < 0.0008
    atlas = atlas_of([rectangles.from_mask(m, (0, 0, 1, 1)) for m in masks], (8, 8), [0] * 6 + [1] * 6)
    (left, top), (right, bottom) = np.sort(rng.random((2, 2)), axis=0)
    region = atlas.searchable(Region(left, top, right, bottom))
    cells = masks.reshape(12, 64, 3, 64, 2).any(axis=(2, 4))
    near = (cells & binary_dilation(cells[0], np.ones((3, 3)))).any(axis=(1, 2))

    assert (atlas.touching(region) == masks[:, *region.slices(192, 128)].any(axis=(1, 2))).all()
    beside = atlas.footprints.beside(np.arange(12) == 0, atlas.images)
    assert beside.tolist() == [False, *near[1:6], *[False] * 6]


def test_painting_along_the_way_and_storing_change_no_map(monkeypatch):
    monkeypatch.setattr(layers, "MOST_WAITING", 10)
    boxes = np.random.default_rng(0).uniform(0.05, 0.5, (100, 4))
    shapes = [
        Shape("rare" if at < 3 else "common", rectangles.from_box(box), at, ((0,), (0, 1), ())[at % 3])
        for at, box in enumerate(boxes)
    ]
    made = Atlas.of([shapes[at : at + 7] for at in range(0, 100, 7)], (6, 8))
    atlas = Atlas.from_arrays(made.names, made.to_arrays())

    assert (len(atlas.layers.pictures), len(atlas.layers.rectangles)) == (3, 3)
    for group, kept in [(None, {0, 1, 2}), (0, {0, 1}), (1, {1})]:
        expected = sum(box_coverage(boxes[at], (6, 8)) for at in range(3, 100) if at % 3 in kept)
        np.testing.assert_allclose(atlas.coverage(0, group), expected, atol=1e-4)


def test_an_object_does_not_vouch_for_itself():
    still = np.zeros((4, 2))

    assert rarity(np.array([[0.9, 0.9]]), still[:1]) == pytest.approx([0])
    assert rarity(np.array([[0.1, 0.1], [0.9, 0.9]]), still[:2]) == pytest.approx([1, 1], abs=1e-3)
    *usual, stray = rarity(np.array([[0.1, 0.1], [0.12, 0.1], [0.1, 0.14], [0.9, 0.9]]), still)
    assert max(usual) < -2
    assert stray == pytest.approx(2, abs=1e-3)


def test_an_even_spread_is_neither_rare_nor_concentrated_however_few_there_are():
    rng = np.random.default_rng(0)

    assert abs(rarity(rng.random((3000, 2)), np.zeros((3000, 2))).mean()) < 0.05
    assert np.mean([rarity(rng.random((3, 2)), np.zeros((3, 2))) for _ in range(100)]) > 0
