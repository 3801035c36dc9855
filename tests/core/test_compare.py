import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from eigenlens.plugin.core.compare import (
    Aspect,
    Gap,
    Resampling,
    describe,
    find_differences,
    likeness,
    read_appearance,
    shape_aspects,
)
from eigenlens.plugin.core.compare.resampling import corrected_p_values
from eigenlens.plugin.core.density import Atlas, Shape
from eigenlens.plugin.core.images import ImageReader, Source
from support.datasets import blobs, write_images


def sizes(table):
    """Make an aspect of each column, of a kind that is never folded."""
    return [Aspect("size", str(at), column[:, None]) for at, column in enumerate(table.T)]


def p_value(values, in_b, units=None):
    return find_differences(sizes(values[:, None]), Resampling(in_b, units))[0].p_value


def differences_between(folder, first, second, classes=None):
    paths = write_images(folder, np.concatenate([first, second]).round().clip(0, 255).astype(np.uint8))
    appearance = read_appearance(ImageReader([Source(str(path)) for path in paths]), (16, 16))
    return find_differences(
        [*appearance.aspects(), *appearance.class_means(classes or {})],
        Resampling(np.arange(len(paths)) >= len(first)),
    )


@pytest.mark.parametrize(("in_a", "in_b", "shift"), [(40, 40, 0.4), (300, 25, 0.4), (3000, 2500, 0.04)])
def test_one_test_agrees_with_students(in_a, in_b, shift):
    sides = np.repeat([False, True], [in_a, in_b])
    values = np.random.default_rng(0).normal(shift * sides)
    expected = stats.ttest_ind(values[sides], values[~sides]).pvalue
    assert p_value(values, sides) == pytest.approx(expected, abs=0.03)


def test_units_agree_with_an_exact_test_of_their_means():
    means = np.random.default_rng(1).normal(np.repeat([0, 1], 6))
    exact = stats.permutation_test((means[:6], means[6:]), lambda a, b: a.mean() - b.mean()).pvalue
    units = np.repeat(np.arange(12), 30)
    assert p_value(means[units], units >= 6, units) == pytest.approx(exact, abs=0.03)


def test_random_halvings_of_patients_seldom_differ_unless_the_unit_is_ignored():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(30), rng.integers(5, 40, 30))
    aspects = sizes(rng.lognormal(size=(30, 12))[units] + rng.normal(0, 0.3, (len(units), 12)))
    halvings = [rng.permutation(30)[units] < 15 for _ in range(100)]

    def alarms(sides, units):
        runs = (find_differences(aspects, Resampling(in_b, units, seed)) for seed, in_b in enumerate(sides))
        return sum(differences[0].significant for differences in runs)

    assert alarms(halvings, units) <= 9  # A rate of 5% exceeds this in 3% of seeds.
    assert alarms(halvings[:10], None) == 10


def test_units_that_are_split_unevenly_raise_no_false_alarms():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(40), 20)
    in_b = np.tile(np.arange(20) < 2, 40)
    rare = (sizes((rng.random((800, 10)) < 0.02) * 1.0) for _ in range(30))
    resampling = Resampling(in_b, units)
    assert sum(find_differences(aspects, resampling)[0].significant for aspects in rare) <= 4


@pytest.mark.parametrize(
    ("in_a", "in_b", "possible"), [(50, 2, False), (4, 4, False), (4, 5, True), (3, 7, True)]
)
def test_too_few_units_give_no_p_value(in_a, in_b, possible):
    units = np.repeat(np.arange(in_a + in_b), 10)
    values = np.random.default_rng(0).normal(10 * (units >= in_a))
    found = p_value(values, units >= in_a, units)
    assert found < 0.05 if possible else found is None


def test_copies_of_a_test_cost_nothing_and_independent_ones_cost_what_sidak_says():
    statistics = np.random.default_rng(0).normal(size=(20, 20_000))
    statistics[:, 0] = [2.5, *[0] * 19]
    [alone] = corrected_p_values(statistics[:1])
    assert corrected_p_values(statistics[[0] * 20]).tolist() == [alone] * 20
    assert corrected_p_values(statistics)[0] == pytest.approx(1 - stats.norm.cdf(2.5) ** 20, abs=0.01)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(8, 40), st.integers(41, 80), st.floats(0.01, 100), st.floats(-100, 100), st.integers(0, 99)
)
def test_the_result_depends_neither_on_the_scale_nor_on_which_side_is_which(in_a, in_b, scale, offset, seed):
    sides = np.repeat([False, True], [in_a, in_b])
    table = np.random.default_rng(seed).normal(0.5 * sides[:, None], size=(len(sides), 3))
    first = find_differences(sizes(table), Resampling(sides))
    second = find_differences(sizes(scale * table + offset), Resampling(~sides))
    second = {found.gap.aspect.name: found for found in second}
    for found in first:
        column = found.gap.aspect.values
        spread = np.sqrt((column[sides].var(ddof=1) + column[~sides].var(ddof=1)) / 2)
        twin = second[found.gap.aspect.name]
        assert found.gap.effect == pytest.approx(abs(column[sides].mean() - column[~sides].mean()) / spread)
        assert twin.gap.effect == pytest.approx(found.gap.effect)
        assert twin.p_value == pytest.approx(found.p_value, abs=0.06)


def test_many_dimensions_of_noise_add_little_to_an_effect():
    in_b = np.arange(1000) >= 500
    values = np.random.default_rng(0).normal(size=(1000, 30))
    values[in_b, 0] += 0.5
    assert Gap.of(Aspect("mean", "mean image", values), in_b).effect == pytest.approx(0.5, abs=0.08)


def test_darker_images_give_one_finding_that_accounts_for_the_rest(tmp_path):
    first, second = (2.2 * blobs(150, seed=seed).clip(max=115) for seed in (0, 1))
    differences = differences_between(tmp_path, first, 0.9 * second)
    [lead] = [found for found in differences if found.significant]
    assert describe(lead, ("old", "new")).startswith("Images in new are darker than in old")
    assert {"mean image", "contrast", "white area"} <= {other.gap.aspect.name for other in lead.related}


def test_a_second_cause_is_not_folded_under_the_first(tmp_path):
    noisy = np.random.default_rng(0).normal(0.6 * blobs(100, seed=1), 4)
    names = [
        found.gap.aspect.name
        for found in differences_between(tmp_path, blobs(100), noisy)
        if found.significant
    ]
    assert {"noise", "sharpness"} & set(names)
    assert len({"brightness", "peak brightness", "mean image", "PC 1"} & set(names)) == 1


def test_less_contrast_is_not_called_darker(tmp_path):
    flatter = blobs(150, seed=1).astype(float)
    flatter = 0.6 * flatter + 0.4 * flatter.mean(axis=(1, 2), keepdims=True)
    differences = differences_between(tmp_path, blobs(150), flatter)
    texts = " ".join(describe(found, ("A", "B")) for found in differences if found.significant)
    assert "lower in contrast" in texts
    assert "darker" not in texts


@pytest.mark.parametrize(("step", "expected"), [(4, ["mean image of 0"]), (1, [])])
def test_a_class_is_listed_only_if_it_moved_unlike_the_others(tmp_path, step, expected):
    moved = blobs(160, seed=1)
    moved[::step] = np.roll(moved[::step], 4, axis=2)
    classes = {str(name): np.arange(name, 320, 4) for name in range(4)}
    differences = differences_between(tmp_path, blobs(160), moved, classes)
    names = [found.gap.aspect.name for found in differences if found.significant]
    assert [name for name in names if name.startswith("mean image of")] == expected
    assert (names[0] == "mean image of 0") == bool(expected)


def test_identical_images_have_nothing_to_compare(tmp_path):
    assert differences_between(tmp_path, *np.full((2, 10, 8, 8), 7.0)) == []


def test_a_class_that_moves_to_both_edges_differs_though_its_centre_stays():
    rng, in_b = np.random.default_rng(0), np.arange(200) >= 100
    x = rng.normal(0.45 + 0.3 * in_b * (-1) ** np.arange(200), 0.03)
    y = rng.uniform(0, 0.9, 200)
    boxes = np.column_stack([x, y, x + 0.1, y + 0.1])
    atlas = Atlas.of(
        [[Shape("car", box[None], at, (int(in_b[at]),)) for at, box in enumerate(boxes)]], (8, 8)
    )
    [found] = find_differences(shape_aspects(atlas), Resampling(in_b))
    assert found.significant
    assert "car is spread differently" in describe(found, ("A", "B"))


def test_likeness_finds_the_strays_and_does_not_learn_the_units():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    in_b, features = units >= 30, rng.normal(size=(60, 40))[units]
    assert (
        likeness(features, Resampling(in_b, units))[1] < 0.7 < 0.9 < likeness(features, Resampling(in_b))[1]
    )

    features = rng.normal(5 * in_b[:, None], size=(600, 3))
    features[[7, 400]] = features[[401, 8]]
    scores, auc = likeness(features, Resampling(in_b))
    assert set(np.flatnonzero(scores > 0.5)) == {7, 400}
    assert auc > 0.98
