import shutil

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image, ImageOps

import eigenlens as el
from support.datasets import blobs, dataset_of, repeating_dataset, snapshot, write_images
from support.edits import exposed, original, save_all


@pytest.fixture
def dataset(tmp_path):
    return repeating_dataset(tmp_path)


def rows(dataset, view):
    return sorted(map(dataset.values("id").index, view.values("id")))


def test_fields_and_views(dataset):
    before = snapshot(dataset)
    run = el.find_copies(dataset)
    found = {
        row: tuple(values)
        for row, values in enumerate(zip(*dataset.values(run.fields), strict=True))
        if any(values)
    }
    assert found == {
        2: (1, "identical", True),
        22: (1, "identical", False),
        23: (1, "edited", False),
        0: (2, "edited", True),
        20: (2, "edited", False),
        1: (3, "edited", True),
        21: (3, "edited", False),
    }
    run = el.load_run(dataset, "copy")
    views = [run.leaks, run.leaked, run.conflicts, run.spares]
    assert [rows(dataset, view) for view in views] == [[0, 20], [0], [1, 21], [20, 21, 22, 23]]
    el.delete_run(dataset, "copy")
    assert snapshot(dataset) == before


@pytest.mark.parametrize("order", [("leaked", "spares"), ("spares", "leaked")])
def test_no_order_of_removals_loses_a_picture(dataset, order):
    run = el.find_copies(dataset)
    for name in order:
        getattr(run, name).tag_samples("remove")
    left = dataset.match_tags("remove", bool=False)
    assert left.count_values("copy_group") == {None: 17, 1: 1, 2: 1, 3: 1}


def test_views_follow_labels_and_ignore_predictions_and_cropped_objects(dataset):
    run = el.find_copies(dataset)
    dataset.set_values("ground_truth.label", ["cat"] * 24)
    dataset.set_values("guess", [fo.Classification(label=str(row), confidence=0.5) for row in range(24)])
    objects = [["car", "bus"] if row < 20 else ["van"] if row == 23 else ["car"] for row in range(24)]
    dataset.set_values(
        "objects",
        [fo.Detections(detections=[fo.Detection(label=name) for name in names]) for names in objects],
    )
    assert rows(dataset, run.conflicts) == [2, 22, 23]
    with pytest.raises(el.InputError, match="whole images"):
        el.find_copies(dataset.to_patches("objects"))


def test_the_only_labelled_copy_is_no_spare(dataset):
    run = el.find_copies(dataset)
    dataset.limit(1).clear_sample_field("ground_truth")
    assert rows(dataset, run.spares) == [0, 21, 22, 23]


def test_a_damaged_file_is_skipped_and_a_lone_image_has_no_copy(tmp_path):
    paths = save_all(tmp_path, [original(0), original(1), original(1)])
    paths[0].write_bytes(b"not an image")
    dataset = dataset_of(paths)
    with pytest.warns(el.ResultWarning, match="1 image could not be used"):
        el.find_copies(dataset)
    assert dataset.values("copy_group") == [None, 1, 1]
    run = el.find_copies(dataset.skip(2), key="lone")
    assert len(run.spares) == len(run.leaks) == 0
    assert str(run).endswith("No image has a copy.")


def test_compare_finds_copies_in_another_dataset(tmp_path):
    train = dataset_of(save_all(tmp_path / "train", [original(seed) for seed in range(20)]))
    paths = save_all(tmp_path / "test", [ImageOps.mirror(original(seed)) for seed in range(15, 35)], ".jpg")
    test = dataset_of(paths)
    run = el.compare(train, test)
    assert "5 of its images are also in" in run.verdict
    assert test.values("compare_shared") == ["image"] * 5 + [None] * 15
    assert train.values("compare_shared") == [None] * 15 + ["image"] * 5


def test_compare_finds_a_copied_folder_among_any_number_of_images(tmp_path, monkeypatch):
    monkeypatch.setattr("eigenlens.plugin.analyses.compare.inputs.MOST_SEARCHED", 10)
    paths = save_all(tmp_path / "train", [*map(original, range(20)), Image.new("L", (9, 9))])
    shutil.copytree(tmp_path / "train", tmp_path / "test")
    dataset = dataset_of(
        paths + sorted((tmp_path / "test").iterdir()), tags=[["train"]] * 21 + [["test"]] * 21
    )
    with pytest.warns(el.ResultWarning, match="only unedited copies"):
        assert el.compare(dataset, "test").shared_images == 20


def test_compare_does_not_restate_the_class_that_it_was_given_but_does_for_a_split(tmp_path):
    names = ["tumour", "cyst", "healthy"] * 20
    dataset = dataset_of(
        write_images(tmp_path, blobs(60)),
        ground_truth=[fo.Classification(label=name) for name in names],
        tags=[["test" if name == "tumour" else "train"] for name in names],
    )
    assert "share" not in {found.kind for found in el.compare(dataset, "ground_truth=tumour").findings}
    assert el.compare(dataset, "test").findings[0].kind == "share"


def test_two_odd_pictures_are_no_group_however_often_they_recur(tmp_path):
    rng, images = np.random.default_rng(0), blobs(300, side=64)
    images[:8, 32:] = 0
    odd = [exposed(original(seed, (64, 64)), rng).convert("L") for seed in (0, 1) for _ in range(8)]
    dataset = dataset_of(write_images(tmp_path, [*images, *map(np.asarray, odd)]))
    run = el.find_edge_cases(dataset)
    groups = dataset.values("edge_group")
    assert groups[:8] == [1] * 8
    pictures = np.append(np.arange(300), np.repeat([300, 301], 8))
    assert all(len(set(pictures[np.equal(groups, group.value)])) >= 3 for group in run.groups)
    assert min(dataset.values("edge_score")[300:]) > run.threshold
    assert run.apply(dataset).dataset.values("edge_group") == groups
