import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA, FastICA

from eigenlens.plugin.core.components import ica
from eigenlens.plugin.core.components.basis import fit_components
from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.runtime.rows import RowFile


def with_falling_spectrum(count, dimensions, seed, decay=0.7):
    rng = np.random.default_rng(seed)
    rank = min(count, dimensions, 60)
    mixed = (
        rng.standard_normal((count, rank))
        * np.arange(1, rank + 1) ** -decay
        @ rng.standard_normal((rank, dimensions))
    )
    return (128 + 20 * mixed + rng.normal(0, 2, mixed.shape)).clip(0, 255).astype(np.uint8)


def best_matches(found, planted):
    return np.abs(np.corrcoef(found.T, planted.T)[: found.shape[1], found.shape[1] :]).max(axis=0)


def assert_equals_exact_pca(rows, n_components):
    basis = fit_components(rows, n_components)
    exact = PCA(n_components + 1, svd_solver="full").fit(rows.astype(float))
    ratios = exact.explained_variance_ratio_
    np.testing.assert_allclose(basis.variance_ratios, ratios[:-1], rtol=1e-3)
    gaps = 1 - ratios[1:] / ratios[:-1]
    separated = np.minimum(gaps, [1, *gaps[:-1]]) > 0.01
    assert (np.abs(np.vecdot(basis.directions, exact.components_[:-1]))[separated] >= 0.999).all()


@given(st.integers(20, 300), st.integers(20, 1500), st.integers(1, 15), st.floats(0, 1.2), st.integers(0, 99))
def test_pca_equals_the_exact_solver(count, dimensions, n_components, decay, seed):
    assert_equals_exact_pca(with_falling_spectrum(count, dimensions, seed, decay), n_components)


def test_pca_of_many_rows_equals_the_exact_solver():
    assert_equals_exact_pca(with_falling_spectrum(13_000, 600, seed=0), 15)


def test_pca_of_pure_noise_equals_the_exact_solver():
    assert_equals_exact_pca(np.random.default_rng(0).integers(0, 256, (900, 700), np.uint8), 10)


@pytest.mark.parametrize("method", ["pca", "ica"])
def test_scores_are_standardised_and_rebuild_the_projection(method):
    rows = with_falling_spectrum(400, 700, seed=1)
    basis = fit_components(rows, 5, method)
    scores = basis.transform(rows)

    np.testing.assert_allclose(np.cov(scores.T), np.eye(5), atol=1e-3)
    exact = PCA(5, svd_solver="full").fit(rows.astype(float))
    np.testing.assert_allclose(
        basis.mean + scores @ basis.patterns, exact.inverse_transform(exact.transform(rows)), atol=0.2
    )


def test_signs_do_not_depend_on_the_order_of_rows_or_on_where_they_are_kept():
    rows = with_falling_spectrum(300, 800, seed=2)
    on_disk = RowFile((800,), np.uint8)
    on_disk.append(rows[::-1])
    np.testing.assert_allclose(
        fit_components(on_disk, 6).directions, fit_components(rows, 6).directions, atol=1e-3
    )


@pytest.mark.parametrize("count", [60, 2000])
@pytest.mark.parametrize("independent", ["auto", "scores"])
def test_ica_recovers_planted_sources(count, independent):
    rng = np.random.default_rng(0)
    sources = np.stack(
        [rng.uniform(-2, 2, count), rng.choice([-1.0, 1.0], count), rng.exponential(size=count)], 1
    )
    rows = sources @ rng.standard_normal((3, 600)) + rng.normal(0, 0.05, (count, 600))
    scores = fit_components(rows, 3, "ica", independent=independent).transform(rows)
    assert best_matches(scores, sources).min() > (0.99 if count > 100 else 0.9)


def test_ica_puts_a_rare_group_at_a_high_end():
    rows = with_falling_spectrum(2000, 100, seed=3)
    rows[:12, :30] = 0
    scores = fit_components(rows, 10, "ica").transform(rows)
    assert any(set(np.argsort(-column)[:12]) == set(range(12)) for column in scores.T)


def test_ica_reaches_the_contrast_of_scikit_learn():
    rng = np.random.default_rng(0)
    white = PCA(whiten=True).fit_transform(rng.laplace(size=(5000, 12)) @ rng.standard_normal((12, 12)))
    theirs = FastICA(whiten=False, random_state=0).fit_transform(white)
    ours = white @ ica.fit_ica(white).matrix.T
    assert ica.non_gaussianity(ours) == pytest.approx(ica.non_gaussianity(theirs), rel=1e-3)


def test_ica_says_when_it_does_not_converge(monkeypatch):
    rows = with_falling_spectrum(500, 50, seed=4)
    monkeypatch.setattr(ica, "MOST_STEPS", 2)
    assert "did not converge" in fit_components(rows, 8, "ica").notes[0]


@pytest.mark.parametrize("dimensions", [10, 900])
@pytest.mark.parametrize(
    ("distinct", "copies", "message"),
    [(1, 1, "only 1"), (4, 1, "at most 3"), (1, 30, "identical"), (3, 10, "only 2 independent")],
)
def test_too_little_variety_is_refused(dimensions, distinct, copies, message):
    rows = np.repeat(
        np.random.default_rng(0).integers(0, 256, (distinct, dimensions), np.uint8), copies, axis=0
    )
    with pytest.raises(InputError, match=message):
        fit_components(rows, 5)
