import numpy as np
import pytest
from sklearn.linear_model import Ridge

from eigenlens.plugin.core.edge_cases.search import LEAST_RIVALS, RIDGE, Search


def standardised(rows):
    return ((rows - rows.mean(axis=0)) / rows.std(axis=0)).astype(np.float32)


@pytest.mark.parametrize("width", [8, 90, 400])
def test_levels_and_directions_are_those_of_ridge_regression_refitted_without_each_row(width):
    rows = np.random.default_rng(0).normal(size=(60, width))
    members = np.arange(5)
    rows[members, :4] += 6
    rows, target = standardised(rows), np.isin(np.arange(60), members).astype(float)
    ridge = Ridge(alpha=RIDGE * 60)
    left_out = np.array(
        [ridge.fit(np.delete(rows, at, 0), np.delete(target, at)).predict(rows[[at]])[0] for at in range(60)]
    )
    left_out -= target.mean()

    search = Search(rows)
    found = search.run([members])[0]

    assert found.members.tolist() == members.tolist()
    assert found.level == pytest.approx(np.exp(np.log(left_out[:5]).mean()), rel=1e-3)
    assert found.rivals == pytest.approx(max(np.sort(left_out[5:])[-6:].mean(), LEAST_RIVALS), rel=1e-2)
    np.testing.assert_allclose(search.direction(members), ridge.fit(rows, target).coef_, atol=1e-5)


@pytest.mark.parametrize("size", [4, 20, 100])
def test_the_best_set_is_the_planted_one_whatever_its_size(size):
    rng = np.random.default_rng(size)
    rows = rng.normal(size=(800, 100))
    rows[:size] += rng.normal(size=100)
    search = Search(standardised(rows))

    best = max(search.run(search.pairs(np.arange(800))), key=lambda candidate: candidate.gap)

    assert best.members.tolist() == list(range(size))
