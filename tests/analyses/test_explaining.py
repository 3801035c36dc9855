import numpy as np

import eigenlens as el
from support.datasets import dataset_of, write_images


def test_components_name_the_signal_trait_field_and_unit_that_they_follow(tmp_path):
    rng = np.random.default_rng(0)
    level, place = rng.uniform(20, 120, 300), rng.uniform(-3, 3, 300)
    y, x = np.mgrid[:32, :32]
    images = level[:, None, None] + 90 * np.exp(
        -((x - 15.5 - place[:, None, None]) ** 2 + (y - 15.5) ** 2) / 50
    )
    images += rng.normal(0, 2, images.shape)
    images[:12, :3] += 40
    patients = ["odd one"] * 12 + [f"P{number % 20}" for number in range(288)]
    dataset = dataset_of(
        write_images(tmp_path, images.astype(np.uint8)), patient=patients, dose=level, luck=rng.random(300)
    )

    first, second, third, noise, _ = (
        el.compute_eigenimages(dataset, n_components=5, size=32).explain().values()
    )

    assert {"brightness, 1.00", "dose, 1.00"} <= set(first.follows)
    assert any(text.startswith("horizontal position") for text in second.follows)
    assert third.high[0] == "patient is odd one (10 of 10)"
    assert third.prominence > 10 > first.prominence
    assert first.doubts == second.doubts == third.doubts == []
    assert not any(
        "luck" in text or "patient" in text for found in (first, second, noise) for text in found.follows
    )


def test_components_of_noise_are_marked_unstable_and_follow_no_field(tmp_path):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (120, 16, 16), np.uint8)
    dataset = dataset_of(
        write_images(tmp_path, images), luck=rng.random(120), shelf=[str(n % 30) for n in range(120)]
    )
    explanations = el.compute_eigenimages(dataset, n_components=8, size=16).explain().values()
    assert sum("changes when the images are resampled" in found.doubts for found in explanations) >= 6
    assert not any(
        "luck" in text or "shelf" in text for found in explanations for text in found.follows + found.high
    )


def test_a_component_that_only_small_thumbnails_show_is_marked(tmp_path):
    rng = np.random.default_rng(0)
    checks = np.indices((16, 16)).sum(axis=0) % 2 - 0.5
    images = 128 + rng.normal(0, 5, (200, 1, 1)) + rng.normal(0, 40, (200, 1, 1)) * checks
    dataset = dataset_of(write_images(tmp_path, images.clip(0, 255).astype(np.uint8)))
    [found] = el.compute_eigenimages(dataset, n_components=1, size=8).explain().values()
    assert found.doubts == ["is not found at twice the size"]
