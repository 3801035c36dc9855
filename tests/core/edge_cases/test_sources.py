import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens.plugin.core.edge_cases.batches import has_more_flagged, is_foreign
from eigenlens.plugin.core.edge_cases.frames import find_split_frames
from eigenlens.plugin.core.edge_cases.sources import find_second_source

SEEDS = st.integers(0, 999)


def clusters(sizes, seed, distance=12):
    """Round clouds that are equally far from each other, and the cloud of each row."""
    cloud = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.random.default_rng(seed).normal(size=(len(cloud), 20))
    return rows + distance / 2**0.5 * np.eye(20)[cloud], cloud


@settings(max_examples=10)
@given(smaller=st.integers(40, 190), seed=SEEDS)
def test_the_smaller_of_two_sources_is_found(smaller, seed):
    rows, cloud = clusters([200, smaller], seed)
    np.testing.assert_array_equal(find_second_source(rows), cloud == 1)


@settings(max_examples=20)
@given(sizes=st.sampled_from([[5], [300], [300, 12], [100] * 3, [60] * 10]), seed=SEEDS)
def test_one_cloud_a_few_strays_or_many_classes_are_not_two_sources(sizes, seed):
    assert find_second_source(clusters(sizes, seed)[0]) is None


@given(count=st.integers(1, 2000), seed=SEEDS)
def test_a_batch_that_is_only_a_little_odder_passes_however_large(count, seed):
    rng = np.random.default_rng(seed)
    reference, batch = rng.normal(size=(800, 4)), rng.normal(0.3, size=(count, 4))
    assert not is_foreign(batch, reference)
    assert not has_more_flagged(int(np.sum(batch[:, 0] > 2.5)), count, reference[:, 0] > 2.5)


def test_one_score_that_is_higher_throughout_makes_a_batch_foreign():
    reference, batch = np.split(np.random.default_rng(0).normal(size=(840, 3)), [800])
    reference[:, 0] = batch[:, 0] = np.nan
    assert is_foreign(batch + np.array([0, 0, 3]), reference)


@given(seed=SEEDS, roboflow=st.booleans())
def test_frames_in_two_splits_are_found_and_classes_that_are_numbered_in_a_row_are_not(seed, roboflow):
    rows, cloud = clusters([20] * 15, seed, distance=40)
    files = [f"/a/{number:04}{f'_jpg.rf.{number * 7919:x}' * roboflow}.jpg" for number in range(300)]
    splits = np.arange(300) % 5 // 4

    pairs = find_split_frames(files, splits, ["elephant"] * 300, rows)

    assert pairs[:, 0].tolist() == np.flatnonzero(splits).tolist()
    assert (cloud[pairs[:, 0]] == cloud[pairs[:, 1]]).all()
    assert not len(find_split_frames(files, splits, cloud.tolist(), rows))
    assert not len(find_split_frames(files, cloud % 2, ["elephant"] * 300, rows))
