import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from eigenlens.plugin.core.edge_cases import model as edge
from eigenlens.plugin.core.edge_cases.distance import Distance
from eigenlens.plugin.core.edge_cases.model import MOST_GROUPS, THRESHOLD, EdgeModel, fit_model
from eigenlens.plugin.core.errors import TooFewError

WIDTH = 120
ASPECTS = [(0, 60), (60, WIDTH)]
SHIFTS = np.random.default_rng(99).normal(size=(40, WIDTH))


def planted(count, kinds=0, each=8, seed=0, strength=1.0):
    """Rows whose lengths vary, as those of photos do, and the planted kind of each, or -1."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, WIDTH)) * rng.lognormal(0, 0.25, (count, 1))
    kind = np.full(count, -1)
    kind[: kinds * each] = np.repeat(np.arange(kinds), each)
    rows[kind >= 0] += strength * SHIFTS[kind[kind >= 0]]
    return rows.astype(np.float32), kind


def no_class(rows):
    return np.full(len(rows), -1)


def fit_and_judge(rows, **options):
    model = fit_model(rows, ASPECTS, no_class(rows), **options)
    return model, model.judge(rows, no_class(rows))


def test_groups_are_found_that_distance_alone_would_miss():
    rows, kind = planted(800, kinds=3)

    model, verdicts = fit_and_judge(rows)

    assert average_precision_score(kind >= 0, Distance.fit(rows, (0, WIDTH))(rows)) < 0.3
    assert average_precision_score(kind >= 0, verdicts.scores) > 0.95
    assert model.group_count == 3
    members = [kind[verdicts.groups == group] for group in range(3)]
    assert sorted(np.unique(kinds).tolist() for kinds in members) == [[0], [1], [2]]
    assert min(map(len, members)) >= 7


def test_a_stored_model_puts_new_rows_in_the_same_groups():
    rows, kind = planted(800, kinds=3, strength=1.5)
    model, verdicts = fit_and_judge(rows)
    new_rows, _ = planted(800, kinds=3, seed=1, strength=1.5)

    stored = EdgeModel.from_arrays(model.to_arrays())

    np.testing.assert_array_equal(stored.judge(rows, no_class(rows)).scores, verdicts.scores)
    new_groups = stored.judge(new_rows, no_class(new_rows)).groups
    assert (new_groups == verdicts.groups)[kind >= 0].mean() > 0.9
    assert (new_groups[kind < 0] >= 0).mean() < 0.01


def test_new_rows_look_no_odder_than_those_fitted_on():
    rng = np.random.default_rng(0)
    fitted, new = rng.normal(size=(2, 150, WIDTH))
    distance = Distance.fit(fitted, (0, WIDTH))
    assert abs(np.median(distance(new)) - np.median(distance(fitted))) < 0.75


def test_a_lone_oddity_is_flagged_and_has_no_group():
    rows, _ = planted(300, kinds=1, each=1, strength=6)
    _, verdicts = fit_and_judge(rows)
    assert np.flatnonzero(verdicts.scores > THRESHOLD).tolist() == [0]
    assert verdicts.groups[0] == -1


@settings(max_examples=12)
@given(count=st.integers(12, 300), seed=st.integers(0, 99))
def test_rows_without_structure_are_hardly_flagged(count, seed):
    model, verdicts = fit_and_judge(planted(count, seed=seed)[0], seed=seed)
    assert model.group_count <= count // 100
    assert (verdicts.scores > THRESHOLD).sum() <= 1 + 0.03 * count


def test_identical_rows_are_all_ordinary():
    model, verdicts = fit_and_judge(np.ones((30, WIDTH), np.float32))
    assert model.group_count == 0
    np.testing.assert_allclose(verdicts.scores, 0, atol=1e-6)


def test_there_are_at_most_thirty_groups_of_one_kind_each_and_the_rest_stay_flagged():
    rows, kind = planted(1500, kinds=36, each=4, strength=5)
    model, verdicts = fit_and_judge(rows)
    assert model.group_count == verdicts.groups.max() + 1 == MOST_GROUPS
    assert all(len(set(kind[verdicts.groups == group])) == 1 for group in range(MOST_GROUPS))
    assert (verdicts.scores[kind >= 0] > THRESHOLD).all()


def test_a_row_that_is_ordinary_in_another_class_is_odd_in_its_own():
    rows, _ = planted(300)
    classes = np.arange(300) % 2
    rows += 5 * SHIFTS[classes]
    classes[0] = 1

    within = fit_model(rows, ASPECTS, classes, class_count=2).judge(rows, classes)

    assert np.flatnonzero(within.scores > THRESHOLD).tolist() == [0]
    assert fit_and_judge(rows)[1].scores[0] < THRESHOLD


def test_a_group_too_rare_for_the_random_sample_is_found_among_the_oddest(monkeypatch):
    monkeypatch.setattr(edge, "RANDOM_SAMPLE", 400)
    monkeypatch.setattr(edge, "ODDEST_SAMPLE", 60)
    rows, kind = planted(20_000, kinds=1, each=10, strength=4)

    _, verdicts = fit_and_judge(rows)

    np.testing.assert_array_equal(verdicts.groups == 0, kind == 0)


def test_every_exposure_is_ordinary_when_each_picture_comes_in_the_same_order_of_exposures():
    pictures, exposures = np.divmod(np.arange(900), 3)
    rows = planted(300)[0][pictures] + 2 * exposures[:, None] * SHIFTS[0].astype(np.float32)

    _, verdicts = fit_and_judge(rows, pictures=lambda positions: pictures[positions])

    assert (verdicts.scores > THRESHOLD).mean() < 0.03


def test_too_few_rows_are_refused():
    with pytest.raises(TooFewError, match="11 images are too few"):
        fit_and_judge(planted(11)[0])
