import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import data

from eigenlens.plugin.core.edge_cases.reasons import UNEXPLAINED_GROUP, Norms
from eigenlens.plugin.core.edge_cases.statistics import SIDE, describe_pixels
from eigenlens.plugin.core.edge_cases.traits import TRAITS, measure
from eigenlens.plugin.core.images import resize, with_channels
from support.drawings import EXAMPLES, X, Y, added, drawn, stripes


def thumbnail(pixels):
    return with_channels(resize(pixels, (SIDE, SIDE)), 3)


def traits_of(images):
    images = [np.clip(image, 0, 255).astype(np.uint8) for image in images]
    return np.array([measure(image, thumbnail(image)) for image in images])


def explain(norms, images):
    return norms.explain(traits_of(images), np.full(len(images), -1))


@pytest.fixture(scope="module")
def crops():
    photo, corners = data.chelsea(), np.random.default_rng(0).integers(0, 100, (120, 2))
    return [photo[top : top + 200, left : left + 300] for top, left in corners]


@pytest.fixture(scope="module")
def norms(crops):
    return Norms.fit(traits_of(crops), np.full(len(crops), -1))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda image: image // 20, "Darker"),
        (lambda image: image + 90.0, "Brighter"),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 3), "Blurrier"),
        (lambda image: image + np.random.default_rng(0).normal(0, 20, image.shape), "Noisier"),
        (lambda image: image * (np.arange(200) < 120)[:, None, None], "Black at the bottom"),
        (lambda image: image * (np.arange(300) > 100)[:, None], "Black at the left"),
        (lambda image: with_channels(image, 1), "Less colourful"),
    ],
)
def test_a_reason_starts_with_what_was_done(crops, norms, spoil, words):
    assert explain(norms, [spoil(crop) for crop in crops[:8]]).startswith(words)
    assert explain(norms, [spoil(crops[0])]).startswith(words)


def test_the_figures_in_a_reason_are_the_medians_of_the_group_and_of_the_rest(crops, norms):
    def brightness(images):
        return np.median([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).mean() / 255 for image in images])

    dark = [crop // 4 for crop in crops[:8]]
    assert f"(brightness {brightness(dark):.2f}, usually {brightness(crops):.2f})" in explain(norms, dark)


def test_what_holds_for_only_half_of_a_group_is_not_said(crops, norms):
    assert explain(norms, [*crops[:6], *(crop // 20 for crop in crops[:6])]) == UNEXPLAINED_GROUP


def test_dark_images_are_not_called_dark_in_a_class_that_is_dark(crops):
    traits = traits_of([*crops[:30], *(crop // 5 for crop in crops[:30])])
    norms = Norms.fit(traits, np.repeat([0, 1], 30), class_count=2)

    assert norms.explain(traits[30:], np.full(30, 1)) == UNEXPLAINED_GROUP
    assert norms.explain(traits[30:], np.full(30, 0)).startswith("Darker")


def said(draw, usual, monkeypatch, words):
    """Tell whether some words are said of drawings among others, when no other trait may be named."""
    ordinary = Norms.fit(traits_of(map(usual, range(12))), np.full(12, -1))
    alone = [
        trait if words in (trait.less, trait.more) else trait._replace(less="", more="") for trait in TRAITS
    ]
    monkeypatch.setattr("eigenlens.plugin.core.edge_cases.reasons.TRAITS", alone)
    images = [draw(seed) for seed in range(20, 23)]
    [answer] = {explain(ordinary, some).lower().startswith(f"{words} (") for some in (images, images[:1])}
    return answer


@pytest.mark.parametrize("words", [words for trait in TRAITS for words in (trait.less, trait.more) if words])
def test_every_reason_is_given_for_its_drawing_and_not_for_the_opposite(words, monkeypatch):
    example, opposite = EXAMPLES[words]
    assert said(example, opposite, monkeypatch, words)
    assert not said(opposite, example, monkeypatch, words)
    assert not said(opposite, drawn(), monkeypatch, words)


@pytest.mark.parametrize("period", [2, 3, 4, 16])
@pytest.mark.parametrize("words", ["mainly horizontal edges", "more slanted edges"])
def test_upright_stripes_of_any_width_are_neither_horizontal_nor_slanted(words, period, monkeypatch):
    def on_a_ramp(seed):
        return (
            drawn(level=0, grain=0)(seed) + (40 * (np.arange(128) % period < period / 2) + 60 * Y)[..., None]
        )

    assert not said(on_a_ramp, drawn(), monkeypatch, words)


@pytest.mark.parametrize(
    ("words", "usual"),
    [
        ("mainly horizontal edges", stripes(X)),
        ("mainly vertical edges", stripes(Y)),
        ("bluer", added([50, 0, -50])),
        ("more violet", added([-20, 40, -20])),
        ("brighter below", added(-100 * Y)),
        ("brighter on the left", added(100 * X)),
        ("leaning to the left", drawn(height=0.4, lean=0.6)),
        ("darker in the middle", drawn(level=160)),
    ],
)
def test_lacking_what_is_usual_is_not_called_its_opposite(words, usual, monkeypatch):
    assert not said(drawn(), usual, monkeypatch, words)


def test_a_group_s_reason_holds_only_for_images_that_are_so(crops, norms):
    blurred = [cv2.GaussianBlur(crop, (0, 0), 3) for crop in crops[:8]]
    barely = cv2.GaussianBlur(crops[0], (0, 0), 0.5)
    reason = explain(norms, [*blurred, 255 - crops[0]])

    holds = norms.holds(reason, traits_of([*blurred, 255 - crops[0], barely]), np.full(10, -1))

    assert reason.startswith("Blurrier")
    assert holds.tolist() == [True] * 8 + [False] * 2


def test_nothing_is_said_of_what_could_not_be_measured(crops):
    sharpness = [trait.label for trait in TRAITS].index("sharpness")
    ordinary, blurred = traits_of(crops[:30]), traits_of([cv2.GaussianBlur(crops[0], (0, 0), 3)] * 2)
    ordinary[0, sharpness] = blurred[1, sharpness] = np.nan
    norms = Norms.fit(ordinary, np.full(30, -1))

    assert norms.explain(blurred[:1], np.array([-1])).startswith("Blurrier")
    assert "sharpness" not in norms.explain(blurred[1:], np.array([-1]))


@given(arrays(np.uint8, st.tuples(st.integers(1, 300), st.integers(1, 300), st.sampled_from([1, 3]))))
def test_any_image_has_finite_measurements_that_fit_half_precision(pixels):
    statistics, traits = describe_pixels(pixels, thumbnail(pixels)), measure(pixels, thumbnail(pixels))

    assert np.isfinite(statistics.astype(np.float16)).all()
    # An image without edges is neither sharp nor blurred.
    assert all(
        np.isfinite(value) or trait.less == "blurrier" for trait, value in zip(TRAITS, traits, strict=True)
    )
    assert traits.shape == (len(TRAITS),)
    as_colour = with_channels(pixels, 3)
    np.testing.assert_array_equal(describe_pixels(as_colour, thumbnail(as_colour)), statistics)
