import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from eigenlens.plugin.core.components.patches import (
    PatchReader,
    cut_patches,
    fit_patch_components,
    mean_energy,
    spread_places,
)
from eigenlens.plugin.core.images import Source


@given(st.integers(2, 9), st.integers(0, 20), st.integers(0, 20), st.sampled_from([1, 3]), st.integers(0, 99))
def test_patches_equal_slices_of_a_crop(side, spare_rows, spare_columns, channels, seed):
    image = np.random.default_rng(seed).integers(0, 256, (40, 40, channels), np.uint8)
    crop, places = image[3 : 3 + side + spare_rows, 5 : 5 + side + spare_columns], spread_places(20, seed)
    corners = [(int(y * (spare_rows + 1)), int(x * (spare_columns + 1))) for y, x in places]
    expected = [crop[top : top + side, left : left + side] for top, left in corners]
    np.testing.assert_array_equal(cut_patches(crop, places, side), expected)


@given(st.integers(0, 2**32 - 1))
def test_places_cover_the_whole_image_evenly(seed):
    counts, *_ = np.histogram2d(*spread_places(512, seed).T, bins=4, range=[(0, 1), (0, 1)])
    assert np.abs(counts - 32).max() <= 6


def test_components_and_energies_equal_scikit_learns():
    steps = np.random.default_rng(0).normal(0, 1, (30, 200, 4, 4, 3)) * [3, 5, 8]
    images = (
        (128 + steps.cumsum(axis=2).cumsum(axis=3) * [[1], [0.9], [0.7], [0.5]]).clip(0, 255).astype(np.uint8)
    )
    basis = fit_patch_components(images[:20].reshape(-1, 4, 4, 3), 5, "pca")

    reference = PCA(5, whiten=True).fit(images[:20].reshape(-1, 48))
    assert np.abs(np.vecdot(basis.directions, reference.components_)) == pytest.approx(1, abs=1e-4)
    expected = [(reference.transform(patches.reshape(-1, 48)) ** 2).mean(axis=0) for patches in images]
    np.testing.assert_allclose(list(map(mean_energy(basis, 4), images)), expected, rtol=1e-3)


@pytest.fixture(scope="module")
def photo_patches(pack):
    sources = [Source(str(path)) for path in sorted(pack("imagenet").rglob("*.[jJ][pP]*[gG]"))[::3]]
    return PatchReader(sources, 11, 300, seed=0).hold(len(sources)).patches


def orientation(component):
    """Give how much a pattern's gradients share one direction, from 0 to 1, and that direction in degrees."""
    down, across = np.gradient(component.mean(axis=2))
    doubled = ((across + 1j * down) ** 2).sum() / (across**2 + down**2).sum()
    return abs(doubled), np.angle(doubled, deg=True) / 2 % 180


def test_photos_give_brightness_gradients_and_two_colour_axes(photo_patches):
    components = fit_patch_components(photo_patches, 15, "pca").directions.reshape(15, 11, 11, 3)
    tints = components.mean(axis=(1, 2)) * 11
    blue_orange, green_violet = (
        np.abs(tints @ axis) / np.linalg.norm(axis) for axis in ([1, 0, -1], [1, -2, 1])
    )
    assert (components[0] > 0).all()
    assert min(blue_orange.max(), green_violet.max()) > 0.9
    assert blue_orange.argmax() < green_violet.argmax()
    assert sum(orientation(component)[0] > 0.9 for component in components[1:4]) >= 2


def test_ica_of_photos_gives_edges_in_many_directions(photo_patches):
    components = fit_patch_components(photo_patches, 15, "ica").directions.reshape(15, 11, 11, 3)
    angles = [angle for strength, angle in map(orientation, components) if strength > 0.6]
    assert len(angles) >= 8
    assert len({round(angle / 45) % 4 for angle in angles}) >= 3
