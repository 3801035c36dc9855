"""The analyses that need only stored predictions or scores."""

import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from support.models import add_predictions, lamp_dataset, red_dataset


def test_the_component_whose_tail_hurts_ranks_first(dataset):
    components = el.compute_eigenimages(dataset, n_components=3, size=8)
    scores = np.array(dataset.values("pixel_pc_02"))
    dataset.clone_sample_field("parity", "ground_truth")
    add_predictions(dataset, "guess", lambda number: scores[number] >= np.sort(scores)[-8])
    dataset.evaluate_classifications("guess", eval_key="eval", progress=False)

    el.compute_error_profile(dataset, "eval")
    run = el.compute_error_profile(dataset, "eval")
    assert set(run.profiles) == set(components.fields)
    worst = el.load_run(dataset, "profile").ranking[0]
    assert worst[:4] == ("pixel_pc_02", "high", 1, 1)
    assert worst.significant
    assert [(q.size, q.error) for q in run.profiles["pixel_pc_02"].quantiles] == [(8, 0)] * 9 + [(8, 1)]
    with pytest.raises(el.InputError, match="not a field of numbers"):
        el.compute_error_profile(dataset, "eval", "filepath")


def test_detections_are_judged_by_image_and_by_object(tmp_path):
    lamps = lamp_dataset(tmp_path)
    lamps.evaluate_detections("predictions", eval_key="eval", progress=False)
    with pytest.raises(el.InputError, match="no scores to relate"):
        el.compute_error_profile(lamps, "eval")
    el.compute_density_maps(lamps, "ground_truth")
    on_objects = "ground_truth.detections.density_rarity"
    run = el.compute_error_profile(lamps, "eval", ["row", on_objects])
    assert [quantile.error for quantile in run.profiles["row"].quantiles] == [0, 0, 1, 1, 1]
    assert (run.profiles[on_objects].end, run.profiles[on_objects].quantiles[-1].error) == ("high", 1)
    missed = [float(row >= 2) for row in lamps.values("row")]
    assert lamps.values("ground_truth.detections.profile_error", unwind=True) == missed

    lamps.evaluate_detections("predictions", eval_key="again", progress=False)
    assert el.compute_difficulty(lamps, "eval, again", patches_field="ground_truth").counts == [15, 0, 30]


def test_other_kinds_of_evaluation(dataset):
    view = dataset.limit(20)
    for field, values in {"size": [0] * 20, "guess": range(20)}.items():
        view.set_values(field, [fo.Regression(value=value) for value in values])
    view.evaluate_regressions("guess", "size", eval_key="squares", progress=False)
    for field, masks in {"mask": np.ones((20, 1, 20)), "found": 1 + np.tri(20, k=-1)[:, None]}.items():
        view.set_values(field, [fo.Segmentation(mask=mask.astype(np.uint8)) for mask in masks])
    view.evaluate_segmentations("found", "mask", eval_key="pixels", progress=False)
    for key, errors in {"squares": np.arange(20) ** 2, "pixels": np.arange(20) / 20}.items():
        quantiles = el.compute_error_profile(dataset, key, "number", quantiles=2).profiles["number"].quantiles
        assert [quantile.error for quantile in quantiles] == pytest.approx(errors.reshape(2, 10).mean(axis=1))


def test_difficulty_is_the_share_of_models_that_were_right(tmp_path):
    reds = red_dataset(tmp_path, 12)
    for epoch, wrong in enumerate([8, 5, 2]):
        add_predictions(reds, f"epoch_{epoch}", lambda number, wrong=wrong: number < wrong)
    reds.evaluate_classifications("epoch_2", eval_key="last", progress=False)
    abstained, not_run = reds.values("id")[-2:]
    reds.set_values("epoch_0", {abstained: fo.Classification(), not_run: None}, key_field="id")

    run = el.compute_difficulty(reds, ["epoch_0", "epoch_1", "last"])
    thirds = [0] * 2 + [1] * 3 + [2] * 3 + [3] * 2 + [2]
    assert reds.values("difficulty_share_right") == [*(third / 3 for third in thirds), None]
    assert (run.counts, list(run.skipped), run.impossible) == ([2, 3, 4, 2], [not_run], 2 / 11)
    for predictions, message in [("epoch_0", "two or more"), ("epoch_0, number", "'number' holds no")]:
        with pytest.raises(el.InputError, match=message):
            el.compute_difficulty(reds, predictions)


def test_a_map_of_components_is_a_brain_visualization(dataset):
    scored = dataset.skip(10)
    run = el.compute_eigenimages(scored, n_components=3, size=8)
    scores = np.transpose(scored.values(run.fields))
    el.map_components(dataset, run.key, "axes")
    results = dataset.load_brain_results("eigenlens_pixel_pc_map")
    assert list(results.sample_ids) == scored.values("id")
    np.testing.assert_allclose(results.points, scores[:, :2])

    from sklearn.manifold import trustworthiness

    assert trustworthiness(scores, el.map_components(dataset, run.key).results.points) > 0.9
    crops = el.compute_eigenimages(dataset, n_components=2, size=8, patches_field="objects")
    for samples in (dataset, dataset.to_patches("objects")):
        labels = el.map_components(samples, crops.key, "axes").results.label_ids
        assert list(labels) == dataset.values("objects.detections.id", unwind=True)
    el.delete_run(dataset, crops.key)
    assert dataset.list_brain_runs() == ["eigenlens_pixel_pc_map"]
    with pytest.raises(el.InputError, match="has no components"):
        el.map_components(dataset, el.compute_density_maps(dataset, "objects").key)
