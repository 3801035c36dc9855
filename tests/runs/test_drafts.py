import gc

import pytest

import eigenlens as el
from eigenlens.plugin.runs.catalog import ANALYSES
from support.datasets import blobs, dataset_of, write_images


def test_every_analysis_has_a_check():
    assert [name for name, entry in ANALYSES.items() if not hasattr(entry.load(), "check")] == []


def test_a_run_records_its_options_whether_they_were_given_or_not(dataset):
    run = el.compute_eigenimages(dataset, "ica", 3, size="8x4", patches_field="objects", key="mine")
    assert run.options == dict(method="ica", n_components=3, size=[8, 4], independent="auto", seed=0)


def test_a_run_whose_key_is_not_one_that_a_user_could_give_is_refreshed_in_place(dataset):
    dataset.rename_sample_field("objects", "2d")
    run = el.compute_eigenimages(dataset, n_components=2, size=8, patches_field="2d")
    assert [run.refresh().key] == el.list_runs(dataset) == ["2d_pixel_pc"]


def test_the_garbage_collector_is_left_alone(dataset):
    seen = set()
    el.compute_signals(dataset, progress=lambda *_: seen.add((gc.get_freeze_count(), gc.isenabled())))
    assert seen == {(0, True)}


@pytest.mark.filterwarnings("error::eigenlens.ResultWarning")
@pytest.mark.parametrize(("count", "distinct", "expected"), [(80, 80, 15), (9, 9, 4), (2, 2, 1), (40, 4, 3)])
def test_by_default_few_images_get_fewer_components_and_no_warning(tmp_path, count, distinct, expected):
    dataset = dataset_of(write_images(tmp_path, blobs(distinct)) * (count // distinct))

    run = el.compute_eigenimages(dataset)

    assert run.options["n_components"] == len(run.fields) == expected
    assert [name for name in dataset.get_field_schema() if name.startswith("pixel_pc")] == run.fields
