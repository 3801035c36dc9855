import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import data
from skimage.measure import shannon_entropy

from eigenlens.plugin.core.metadata.signals import SIGNALS, TRAITS, measure_signals, measure_traits

images = arrays(np.uint8, st.tuples(st.integers(1, 20), st.integers(1, 20), st.sampled_from([1, 3])))


def signals(pixels):
    return dict(zip(SIGNALS, measure_signals(np.atleast_3d(pixels)), strict=True))


def traits(pixels):
    return dict(zip(TRAITS, measure_traits(np.atleast_3d(pixels)), strict=True))


@given(images)
def test_signals_equal_their_plain_definitions(pixels):
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.shape[2] == 3 else pixels
    found = signals(pixels)
    assert found["brightness"] == pytest.approx(grey.mean() / 255)
    assert found["contrast"] == pytest.approx(grey.std() / 255, abs=1e-9)
    assert found["entropy"] == pytest.approx(shannon_entropy(grey), abs=1e-9)
    assert found["saturation"] == pytest.approx(np.ptp(pixels, axis=2).mean() / 255)
    assert found["clipped_dark"] == pytest.approx((grey <= 2).mean())
    assert found["clipped_bright"] == pytest.approx((grey >= 253).mean())
    assert np.isfinite([*found.values(), *measure_traits(pixels)]).all()


def test_noise_is_recovered_from_a_slope():
    slope = np.linspace(60, 190, 200)[:, None] + np.random.default_rng(0).normal(0, 10, (200, 200))
    assert signals(slope.astype(np.uint8))["noise"] == pytest.approx(10 / 255, rel=0.05)


def test_sharpness_falls_with_blur_but_not_with_exposure_or_resolution():
    photo = data.camera()
    sharpness = [signals(cv2.GaussianBlur(photo, (0, 0), sigma))["sharpness"] for sigma in (0.3, 2, 4, 8)]
    assert sharpness == sorted(sharpness, reverse=True)
    assert signals(photo // 3)["sharpness"] == pytest.approx(signals(photo)["sharpness"], abs=0.02)
    assert signals(photo.repeat(2, 0).repeat(2, 1)) == pytest.approx(signals(photo), abs=0.02, rel=0.01)


@pytest.mark.parametrize("quality", [None, 75])
@pytest.mark.parametrize(
    ("bars", "level"),
    [((71, 71, 0, 0), 0), ((0, 0, 45, 45), 114), ((0, 150, 0, 0), 0), ((30, 30, 30, 30), 255)],
)
@pytest.mark.parametrize("sigma", [0.3, 5])
def test_bars_do_not_change_the_sharpness(sigma, bars, level, quality):
    def sharpness(pixels):
        if quality:
            pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)
        return signals(pixels)["sharpness"]

    photo = cv2.GaussianBlur(data.coffee()[100:300, 100:500], (0, 0), sigma)
    barred = cv2.copyMakeBorder(photo, *bars, cv2.BORDER_CONSTANT, value=(level,) * 3)

    assert sharpness(barred) == pytest.approx(sharpness(photo), abs=0.05)


def test_the_outline_of_a_shape_on_a_plain_ground_is_no_bar():
    shaded = np.tile(np.linspace(150, 250, 200).astype(np.uint8), (200, 1))
    disc = shaded * cv2.circle(np.zeros_like(shaded), (100, 100), 40, 1, -1)
    square = np.pad(np.full((100, 100), 200, np.uint8), 50)

    assert min(signals(shape)["sharpness"] for shape in (disc, square)) > 0.5


def test_a_blank_half_is_empty():
    pixels = np.random.default_rng(0).integers(0, 256, (100, 100), np.uint8)
    pixels[50:] = 128
    assert signals(pixels)["empty"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("ground", "figure"), [(0, 200), (255, 40)])
def test_traits_find_place_size_and_tilt_on_any_ground(ground, figure):
    def ellipse(centre, axes, degrees):
        return traits(
            cv2.ellipse(np.full((128, 128), ground, np.uint8), centre, axes, degrees, 0, 360, figure, -1)
        )

    upright = ellipse((48, 80), (10, 25), 0)
    assert (upright["x"], upright["y"], upright["tilt"]) == pytest.approx(
        (48.5 / 128, 80.5 / 128, 0), abs=0.02
    )
    assert ellipse((64, 64), (20, 50), 0)["size"] == pytest.approx(2 * upright["size"], rel=0.05)
    assert upright["width"] < 0
    assert ellipse((64, 64), (10, 25), 30)["tilt"] < -0.4  # Clockwise, so its top leans to the right.
