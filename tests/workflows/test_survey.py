from itertools import islice

import huggingface_hub
import numpy as np
import pytest

import eigenlens as el
from eigenlens.plugin.workflows import survey
from support.datasets import blobs, dataset_of, write_images

pytestmark = pytest.mark.usefixtures("brief_training")


def planned(dataset):
    return [step.key for step in survey.usual_steps(dataset)]


def test_previews_are_made_only_where_they_help(blob_paths, tmp_path):
    (tmp_path / "empty.png").touch()
    assert "previews" not in planned(dataset_of([*blob_paths, tmp_path / "gone.png", tmp_path / "empty.png"]))

    scans = dataset_of(
        write_images(tmp_path, blobs(2).astype(np.uint16), ".tif"), small=list(map(str, blob_paths))
    )
    assert "previews" in planned(scans)
    scans.app_config.media_fields, scans.app_config.grid_media_field = ["filepath", "small"], "small"
    scans.save()
    assert "previews" not in planned(scans)


def test_without_a_network_edge_cases_come_from_an_autoencoder(dataset, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", unreachable)

    messages = el.survey(dataset).messages

    assert el.list_runs(dataset) == [
        "ae_pc",
        "copy",
        "density",
        "edge",
        "mean",
        "patch_pc",
        "pixel_pc",
        "signal",
    ]
    assert el.load_run(dataset, "edge").options["features"] == "autoencoder"
    assert any("could not be downloaded" in message for message in messages)
    assert any("could not be downloaded" in note for note in el.load_run(dataset, "edge").notes)
    sorted_by = {
        *el.load_run(dataset, "pixel_pc").fields,
        *el.load_run(dataset, "ae_pc").fields,
        "edge_score",
    }
    assert sorted_by <= set(dataset.list_indexes())


@pytest.mark.parametrize(("suffix", "side"), [(".png", 64), (".jpg", 1100)])
def test_it_gives_exactly_the_scores_of_single_calls_without_a_cache(tmp_path, monkeypatch, suffix, side):
    paths = write_images(tmp_path, blobs(16, side), suffix)
    together, alone = (dataset_of([*paths, tmp_path / "gone.png"]) for _ in range(2))

    el.survey(together)

    monkeypatch.setenv("EIGENLENS_CACHE_GB", "0")
    for compute in (
        el.compute_eigenimages,
        el.compute_signals,
        el.compute_patch_components,
        el.find_edge_cases,
    ):
        run = compute(alone)
        fields = [field.replace("edge_map", "edge_map.map") for field in run.fields]
        np.testing.assert_equal(together.values(fields), alone.values(fields))
        assert list(el.load_run(together, run.key).skipped) == [together.last().id]


def test_an_analysis_that_refuses_stops_no_other(blob_paths):
    dataset = dataset_of(blob_paths[:8])
    assert "No run 'edge': 8 images are too few" in str(el.survey(dataset))
    assert el.list_runs(dataset) == ["ae_pc", "copy", "mean", "patch_pc", "pixel_pc", "signal"]


def test_an_analysis_that_crashes_stops_no_other_but_a_cancel_does(blob_paths, monkeypatch):
    def cancel(stage, done):
        if stage == "Reading images":
            raise TimeoutError

    dataset = dataset_of(blob_paths[:8])
    with pytest.raises(TimeoutError):
        el.survey(dataset, progress=cancel)

    monkeypatch.setattr("eigenlens.plugin.analyses.metadata.signals.measure_picture", lambda *_, **__: 1 / 0)
    assert "No run 'signal': It failed with ZeroDivisionError" in str(el.survey(dataset))
    assert el.list_runs(dataset) == ["ae_pc", "copy", "mean", "patch_pc", "pixel_pc"]


@pytest.fixture
def quick_steps(monkeypatch):
    steps = survey.usual_steps
    monkeypatch.setattr(survey, "usual_steps", lambda images: islice(steps(images), 3))


def test_the_cheapest_come_first(dataset, monkeypatch):
    assert planned(dataset) == ["pixel_pc", "density", "mean", "signal", "patch_pc", "copy", "edge", "ae_pc"]
    monkeypatch.setattr(survey, "EDGE_CASES_BEFORE_TRAINING", 50)
    assert planned(dataset)[-2:] == ["ae_pc", "edge"]


@pytest.mark.usefixtures("quick_steps")
def test_a_deleted_run_stays_deleted_until_it_is_asked_for(dataset):
    el.delete_run(dataset, el.compute_eigenimages(dataset).key)
    el.survey(dataset)
    dataset.delete_run("eigenlens_mean")  # Through FiftyOne, and not through Eigenlens.
    dataset.name += "-renamed"

    assert "Left out the run 'mean', which was deleted." in el.survey(dataset).messages
    assert el.list_runs(dataset) == ["density"]
    el.survey(dataset, restore_deleted=True)
    assert el.list_runs(dataset) == ["density", "mean", "pixel_pc"]


@pytest.mark.usefixtures("quick_steps")
def test_a_run_that_the_user_computes_meanwhile_is_not_replaced(dataset):
    def compute_own(stage, done):
        if stage == "Reading images" and not el.list_runs(dataset):
            el.compute_eigenimages(dataset, n_components=2, size=8)

    assert "Kept the run 'pixel_pc'" in str(el.survey(dataset, progress=compute_own))
    assert el.load_run(dataset, "pixel_pc").components.shape == (2, 8, 8, 1)
