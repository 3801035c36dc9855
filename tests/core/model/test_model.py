import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.model.agreement import agreement
from eigenlens.plugin.core.model.hierarchy import UNLISTED, found_tree, given_tree
from eigenlens.plugin.core.model.perturbations import PERTURBATIONS, perturb
from eigenlens.plugin.core.model.statistics import paired_p_value, profile_errors, wilson_interval


@given(arrays(np.uint8, (3, 4, 3)))
def test_perturbations_follow_the_paper(pixels):
    versions, positions = perturb(pixels)
    changed = {name: versions[at] for name, at in zip(PERTURBATIONS, positions, strict=True)}
    for channel, colour in enumerate(["red", "green", "blue"]):
        others = np.delete(pixels, channel, axis=2)
        for name, source in [("others", others), ("grey", pixels)]:
            version = changed[f"{colour}_to_{name}"]
            np.testing.assert_allclose(version[..., channel], source.mean(axis=2), atol=0.5)
            np.testing.assert_array_equal(np.delete(version, channel, axis=2), others)
    luma = pixels @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(changed["greyscale"], np.dstack([luma] * 3), atol=0.6)
    np.testing.assert_array_equal(changed["rotated"], pixels.transpose(1, 0, 2)[::-1])


def test_a_grey_image_has_only_two_versions():
    assert len(perturb(np.dstack([np.arange(256, dtype=np.uint8).reshape(16, 16)] * 3))[0]) == 2


@given(st.integers(0, 200), st.integers(1, 200))
def test_intervals_and_tests_equal_scipys(first, second):
    test = stats.binomtest(first, first + second)
    interval = wilson_interval(first / (first + second), first + second)
    np.testing.assert_allclose(interval, test.proportion_ci(method="wilson"), atol=1e-6)
    assert paired_p_value(first, second) == pytest.approx(test.pvalue)


@given(arrays(float, 40, elements=st.sampled_from([0.0, 0.5, 1.0, 2.0, 7.0])), arrays(bool, 40))
def test_a_quantile_is_exactly_the_items_between_its_bounds(scores, wrong):
    profile = profile_errors(scores, wrong.astype(float), 10)
    assert (profile is None) == (len(set(scores)) == 1)
    for quantile in profile.quantiles if profile else []:
        inside = (scores >= quantile.low) & (scores <= quantile.high)
        assert (quantile.size, quantile.error) == (inside.sum(), pytest.approx(wrong[inside].mean()))


def test_errors_that_follow_nothing_are_seldom_significant():
    rng = np.random.default_rng(0)
    profiles = [profile_errors(rng.normal(size=200), 1.0 * (rng.random(200) < 0.03), 10) for _ in range(200)]
    assert np.mean([profile.p_value < 0.05 for profile in profiles]) <= 0.05


def members(tree, labels, depth):
    return [{labels[at] for at in tree.order[b.start : b.stop]} for b in tree.branches if b.depth == depth]


def test_classes_that_are_confused_share_a_branch():
    families = np.arange(16) % 4
    noise = np.random.default_rng(0).uniform(0.5, 1, (16, 16))
    tree = found_tree(np.where(families[:, None] == families, 0.1, 0.001) * noise, list(map(str, range(16))))
    assert sorted(map(sorted, members(tree, families, 1))) == [[0], [1], [2], [3]]
    assert sorted(tree.order) == list(range(16))


def test_a_given_hierarchy_may_be_uneven_and_incomplete():
    labels = ["cat", "collie", "pug", "saw"]
    tree = given_tree({"animal": [{"dog": ["pug", "collie", "absent"]}, "cat"], "plant": ["oak"]}, labels)
    assert [(branch.name, branch.depth, branch.stop - branch.start) for branch in tree.branches] == [
        ("All classes", 0, 4),
        *[("animal", 1, 3), ("dog", 2, 2), ("pug", 3, 1), ("collie", 3, 1), ("cat", 2, 1)],
        *[(UNLISTED, 1, 1), ("saw", 2, 1)],
    ]
    with pytest.raises(InputError, match="none of the labels"):
        given_tree({"plant": ["oak"]}, labels)


def test_agreement_on_areas_that_can_be_counted():
    saliency, annotated = np.zeros((2, 10, 10))
    saliency[:2, :4], annotated[:4, 1:5] = 1, 1
    assert agreement(saliency, annotated) == (6 / 18, 6 / 16, 6 / 8)
    assert np.isnan(agreement(0 * saliency, annotated)).all()
