import base64
import io
import json
from pathlib import Path

import fiftyone as fo
import numpy as np
import pytest
from fiftyone.core.odm import get_db_conn

import eigenlens as el
from eigenlens.plugin.store import indexes
from support.datasets import HOSTILE, dataset_of, scores_of, snapshot


def compute(samples, n_components=3, **options):
    return el.compute_eigenimages(samples, n_components=n_components, size=8, **options)


def never(stage, done):
    pytest.fail("Work began")


def test_fields_are_described_indexed_and_grouped(dataset):
    run = compute(dataset)
    assert set(run.fields) <= set(dataset.list_indexes())
    assert dataset.get_field("pixel_pc_02").description.startswith("Principal component 2")
    assert dataset.app_config.sidebar_groups[-1].paths == run.fields
    assert dataset.first().pixel_pc_01 == dataset.values("pixel_pc_01")[0]


@pytest.mark.parametrize("patches_field", [None, "objects"])
def test_deleting_a_run_restores_the_dataset(dataset, patches_field):
    dataset.set_values("pixel_pc_notes", ["mine"] * 80)
    dataset.create_index("number")
    before = snapshot(dataset)
    el.delete_run(dataset, compute(dataset, patches_field=patches_field).key)
    assert snapshot(dataset) == before


def test_deleting_a_run_spares_other_runs_and_fields_that_the_user_took_over(dataset):
    other, run = compute(dataset, key="pixel"), compute(dataset)
    dataset.rename_sample_field("pixel_pc_01", "brightness")
    dataset.clone_sample_field("pixel_pc_02", "position")
    dataset.delete_sample_field("pixel_pc_03")
    dataset.set_values("pixel_pc_03", ["mine"] * 80)

    el.delete_run(dataset, run.key)

    assert dataset.count(["brightness", "position", "pixel_pc_03", *other.fields]) == (80,) * 6
    assert not dataset.has_field("pixel_pc_02")
    assert el.list_runs(dataset) == ["pixel"]


def test_a_rerun_on_another_view_leaves_no_old_scores(dataset):
    compute(dataset.limit(50), n_components=5)
    run = compute(dataset.skip(30), key="pixel_pc")
    assert sorted(dataset.exists("pixel_pc_01").values("number")) == list(range(30, 80))
    assert [name for name in dataset.get_field_schema() if name.startswith("pixel")] == run.fields
    assert sorted(name for name in dataset.list_indexes() if name.startswith("pixel")) == run.fields


def test_clashes_are_refused_before_any_work(dataset):
    dataset.set_values("pixel_pc_02", [1.0] * 80)
    sample = dataset.first()
    sample.objects.detections[0]["pixel_pc_01"] = "undeclared"
    sample.save()
    el.compute_eigenimages(dataset, key="taken")
    before = snapshot(dataset)

    with pytest.raises(el.InputError, match="'pixel_pc_02' already exists.*another key"):
        compute(dataset, progress=never)
    with pytest.raises(el.InputError, match="already have an attribute"):
        compute(dataset, patches_field="objects", progress=never)
    with pytest.raises(el.InputError, match="belongs to a run of compute_eigenimages"):
        el.compute_autoencoder_components(dataset, key="taken", progress=never)
    assert snapshot(dataset) == before


def test_read_only_labels_are_refused(dataset):
    field = dataset.get_field("objects")
    field.read_only = True
    field.save()
    with pytest.raises(el.InputError, match="'objects' is read-only"):
        compute(dataset, patches_field="objects", progress=never)


def test_many_runs_leave_the_user_indexes_and_each_gets_its_first(dataset):
    runs = [compute(dataset, 15, key=f"run{number}") for number in range(5)]
    assert len(dataset.list_indexes()) == 48
    assert {run.fields[0] for run in runs} <= set(dataset.list_indexes())
    indexes.add(dataset, [runs[-1].fields[-1]])
    assert runs[-1].fields[-1] in dataset.list_indexes()
    assert len(dataset.list_indexes()) == 48


def test_new_samples_are_scored_with_the_stored_model(dataset, blob_paths, tmp_path):
    run = compute(dataset)
    expected = scores_of(dataset, run)
    dataset.add_samples(
        [fo.Sample(str(blob_paths[7])), fo.Sample(str(tmp_path / "gone.png"))], progress=False
    )
    dataset.delete_sample_field("pixel_pc_03")
    assert run.count_unscored() == 2

    run.apply(run.unscored())

    np.testing.assert_allclose(
        dataset.values("pixel_pc_02")[:81], [*expected[:, 1], expected[7, 1]], atol=1e-5
    )
    assert list(el.load_run(dataset, run.key).skipped) == [dataset.last().id]
    assert run.count_unscored() == 0
    assert "pixel_pc_03" not in dataset._sample_collection.find_one(skip=80)


def test_another_dataset_gets_a_copy_of_the_run_but_keeps_its_own(dataset, blob_paths):
    run = compute(dataset)
    other = dataset_of(blob_paths[:10])
    run.apply(other.limit(1))
    copy = run.apply(other.skip(1))
    np.testing.assert_allclose(scores_of(other, copy), scores_of(dataset, run)[:10], atol=1e-5)

    compute(other, key="pixel_pc")
    with pytest.raises(el.InputError, match="another run called 'pixel_pc'"):
        run.apply(other)


def test_a_name_is_kept_while_its_component_means_the_same(dataset):
    run = compute(dataset)
    for field, name in zip(run.fields, HOSTILE, strict=False):
        run.name_component(field, name)
    assert list(el.load_run(dataset, run.key).names.values()) == HOSTILE[:3]
    assert "<img" not in run.figure().layout.yaxis.ticktext[0]
    assert compute(dataset.skip(1), n_components=1, key="pixel_pc").names == {"pixel_pc_01": HOSTILE[0]}


def test_runs_survive_clone_rename_and_export(dataset, tmp_path):
    run = compute(dataset)
    run.name_component("pixel_pc_01", "size")
    dataset.export(str(tmp_path), fo.types.FiftyOneDataset, progress=False)
    copies = [dataset.clone(), fo.Dataset.from_dir(str(tmp_path), fo.types.FiftyOneDataset, progress=False)]
    dataset.name += "-renamed"

    for copy in [*copies, dataset]:
        loaded = el.load_run(copy, "pixel_pc")
        np.testing.assert_array_equal(loaded.components, run.components)
        assert loaded.names == {"pixel_pc_01": "size"}
        el.delete_run(copy, "pixel_pc")
        assert not copy.has_field("pixel_pc_01")


def test_a_newer_format_is_refused_by_name_and_left_alone(dataset):
    compute(dataset)
    get_db_conn().runs.update_one(
        {"_id": dataset._doc.runs["eigenlens_pixel_pc"].id},
        {"$set": {"config.format": 2, "config.header": "new"}},
    )
    dataset.reload()
    for attempt in (
        lambda: el.load_run(dataset, "pixel_pc"),
        lambda: compute(dataset),
        lambda: el.delete_run(dataset, "pixel_pc"),
    ):
        with pytest.raises(el.InputError, match="'pixel_pc' has format 2.*Upgrade"):
            attempt()
    compute(dataset, key="other")
    assert dataset.count("pixel_pc_01") == 80


def test_loading_runs_no_stored_code(dataset, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    compute(dataset)
    document = dataset._doc.runs["eigenlens_pixel_pc"]
    stored, pickled = json.load(document.results), io.BytesIO()
    np.savez(pickled, mean=np.array([Touch()]))
    document.results.replace(
        json.dumps(stored | {"arrays": base64.b64encode(pickled.getvalue()).decode()}).encode()
    )
    document.save()

    with pytest.raises(el.InputError, match="damaged"):
        el.load_run(dataset, "pixel_pc")
    assert not (tmp_path / "ran").exists()


def test_an_unknown_key_lists_the_known_ones(dataset):
    compute(dataset)
    for function in (el.load_run, el.delete_run):
        with pytest.raises(el.InputError, match="no run 'typo'. Its runs are: pixel_pc"):
            function(dataset, "typo")
