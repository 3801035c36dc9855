import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from eigenlens.plugin.core.components.explanations import Facts, in_common
from eigenlens.plugin.core.edge_cases.traits import SHARED
from eigenlens.plugin.core.metadata.signals import SIGNALS, TRAITS, measure_signals, measure_traits
from support.datasets import dataset_of, write_images
from support.drawings import EXAMPLES, Y, added, as_pixels, drawn, painted, scene


def facts_of(draw, seeds):
    images = [as_pixels(draw(seed)) for seed in seeds]
    columns = np.transpose([[*measure_signals(image), *measure_traits(image)] for image in images])
    by_name = dict(zip([*SIGNALS, *TRAITS], columns, strict=True))
    return Facts({trait: by_name[name] for name, trait in SHARED}, {})


def said_of(draw, usual):
    return in_common(facts_of(draw, range(20, 23)), facts_of(usual, range(15)))


@pytest.mark.parametrize(
    "words", [words for _, trait in SHARED for words in (trait.less, trait.more) if words]
)
def test_every_description_of_an_end_is_given_for_its_drawing_and_not_for_the_opposite(words):
    example, opposite = EXAMPLES[words]
    assert words in said_of(example, opposite)
    assert words not in said_of(opposite, example) + said_of(opposite, drawn())


def test_an_end_that_differs_too_little_to_see_or_only_lacks_something_is_not_overstated(tmp_path):
    tilted_light = added(-100 * Y)
    speck = np.zeros((128, 128), bool)
    speck[:4, :4] = True
    images = [painted(speck, 0)(seed) for seed in range(10)] + [tilted_light(seed) for seed in range(400)]
    dataset = dataset_of(write_images(tmp_path, [as_pixels(image[::4, ::4]) for image in images]))

    [found] = el.compute_eigenimages(dataset, n_components=1, size=8).explain().values()

    said = " ".join(found.low + found.high)
    assert "lower in contrast" in said
    assert "black" not in said
    assert "brighter below" not in said


def test_the_ends_of_patch_components_are_described_by_the_crops(tmp_path):
    changes = [{"blur": 3}] * 10 + [{"grain": 30}] * 10 + [{}] * 400
    crops = [as_pixels(scene(seed, **change))[32:96, 32:96, 0] for seed, change in enumerate(changes)]
    # Beside each crop lies its opposite, which must not be what is measured.
    images = [np.hstack([crop, crops[(row + 10) % 20]]) for row, crop in enumerate(crops)]
    left = [fo.Detections(detections=[fo.Detection(bounding_box=[0, 0, 0.5, 1])]) for _ in images]
    dataset = dataset_of(write_images(tmp_path, images), objects=left)
    run = el.compute_patch_components(dataset, n_components=8, patch_size=3, patches_field="objects")

    finest = run.explain()[run.fields[-1]]

    assert {"blurrier", "smoother"} <= set(finest.low) - set(finest.high)
    assert "noisier" in set(finest.high) - set(finest.low)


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
