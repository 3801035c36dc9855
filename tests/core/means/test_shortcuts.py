import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens.plugin.core.images import Source
from eigenlens.plugin.core.means.shortcuts import check_shortcuts
from support.decoding import read_thumbnails


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 200, (count, 16, 16, 1), np.uint8)


def check(images, labels, files=None):
    groups = {str(label): np.flatnonzero(labels == label) for label in np.unique(labels)}
    return check_shortcuts(images, groups, files or list(map(str, range(len(images)))))


def strong(result):
    return {(score.group, score.cue) for score in result.scores if score.is_strong}


def test_a_mark_in_the_middle_is_not_blamed_on_the_border():
    images, labels = noise(300), np.arange(300) % 3
    images[labels == 1, 6:10, 6:10] = 255
    result = check(images, labels)
    assert strong(result) == {("1", "thumbnail")}
    assert result.accuracy["border"] == pytest.approx(result.chance, abs=0.1)
    assert result.accuracy["thumbnail"] > 0.6


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 8), st.integers(10, 40))
def test_unrelated_labels_are_never_reported(seed, n_groups, count):
    assert not strong(check(noise(n_groups * count, seed), np.arange(n_groups * count) % n_groups))


def test_crops_of_one_file_do_not_vouch_for_each_other():
    images, labels = noise(40).repeat(10, axis=0), np.arange(400) // 200
    assert strong(check(images, labels))
    assert not strong(check(images, labels, [str(at // 10) for at in range(400)]))


def test_small_groups_are_not_judged():
    assert check(noise(30), np.arange(30) < 9) is None


def test_on_real_photos_a_corner_mark_is_reported_and_neither_true_nor_shuffled_labels_are(pack):
    folders = sorted(path for path in pack("cifar10").iterdir() if path.is_dir())
    paths = [path for folder in folders for path in sorted(folder.iterdir())[:200]]
    images = read_thumbnails([Source(str(path)) for path in paths], (32, 32)).pixels[:]
    labels = np.arange(len(images)) // 200
    assert not strong(check(images, labels))

    images[labels == 3, :3, :3] = 255
    assert ("3", "border") in strong(check(images, labels))
    assert {group for group, _ in strong(check(images, labels))} == {"3"}

    shuffled = check(images, np.random.default_rng(0).permutation(labels))
    assert not strong(shuffled)
    assert max(shuffled.accuracy.values()) < 0.13
