import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from eigenlens.plugin.core.images import resize
from eigenlens.plugin.core.means.averages import average, place, shrink
from eigenlens.plugin.core.means.kmeans import fit_clusters

IMAGES = array_shapes(min_dims=3, max_dims=3, min_side=2, max_side=20).flatmap(
    lambda shape: st.sampled_from([1, 3]).flatmap(lambda channels: arrays(np.uint8, (*shape, channels)))
)


@given(IMAGES, st.data())
def test_moments_of_overlapping_groups_equal_numpys(images, data):
    groups = st.sets(st.integers(0, len(images) - 1), min_size=1).map(sorted).map(np.array)
    members = data.draw(st.lists(groups, min_size=1, max_size=4))
    means, deviations = average(images, members)
    np.testing.assert_allclose(means, [images[group].mean(axis=0) for group in members], atol=1e-4)
    np.testing.assert_allclose(deviations, [images[group].std(axis=0) for group in members], atol=1e-4)


def test_many_bright_images_lose_no_precision():
    images = np.random.default_rng(0).integers(254, 256, (30_000, 2, 2, 1), np.uint8)
    means, deviations = average(images, [np.arange(len(images))])
    np.testing.assert_allclose(means[0], images.mean(axis=0), rtol=1e-7)
    np.testing.assert_allclose(deviations[0], images.std(axis=0), rtol=1e-6)


@given(IMAGES)
def test_shrinking_a_batch_equals_resizing_each_image(images):
    expected = [resize(image.astype(np.float32), (8, 8)) for image in images]
    np.testing.assert_allclose(shrink(images, 8), expected, atol=0.01)


def test_a_group_splits_into_its_modes_largest_first():
    images = np.random.default_rng(0).integers(0, 60, (1500, 12, 12, 1), np.uint8)
    is_left = np.arange(1500) % 3 == 0
    images[is_left, :, :6] += 150
    groups = (np.arange(1500) >= 1494).astype(int)
    members = [np.flatnonzero(groups == group) for group in (0, 1)]
    means = average(images, members).means

    clusters = fit_clusters(images, members, n_clusters=2)
    placing = place(images, groups, means, clusters)

    assert clusters.groups.tolist() == [0, 0, 1]
    assert placing.nearest.tolist() == np.where(groups, 2, is_left).tolist()
    np.testing.assert_array_equal(placing.sums[1], images[placing.nearest == 1].sum(axis=0))
    expected = np.sqrt(((images - means[groups]) ** 2).mean(axis=(1, 2, 3)))
    np.testing.assert_allclose(placing.distances, expected, rtol=1e-4)


@pytest.mark.filterwarnings("error")
def test_identical_images_form_one_cluster():
    assert len(fit_clusters(np.full((40, 5, 5, 3), 77, np.uint8), [np.arange(40)], 4).groups) == 1
