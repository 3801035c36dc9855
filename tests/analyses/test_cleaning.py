import csv
from pathlib import Path

import fiftyone as fo
import pytest
from fiftyone import ViewField as F

import eigenlens as el
from support.datasets import HOSTILE, blobs, dataset_of, snapshot, write_images


def removed_rows(folder):
    with (folder / "removed.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_extremes_never_hold_an_unscored_sample(dataset):
    dataset.set_values("score", [None, float("nan"), *map(float, range(78))])
    assert el.extremes(dataset, "score", "low", 3).values("score") == [0, 1, 2]
    assert el.extremes(dataset.limit(5), "score", "high", 10).values("score") == [2, 1, 0]
    assert "score" not in dataset.list_indexes()


@pytest.mark.parametrize(("field", "message"), [("nothing", "does not exist"), ("filepath", "not numeric")])
def test_extremes_need_a_numeric_field(dataset, field, message):
    with pytest.raises(el.InputError, match=message):
        el.extremes(dataset, field)


def test_undo_takes_back_the_latest_tagging_only(dataset):
    dataset.set_values("tags", [["remove"], ["train"], None, *[[]] * 77])
    loaded = dataset.skip(1).first()
    assert el.tag_for_removal(dataset.limit(3), "first").tagged == 2
    assert el.tag_for_removal(dataset.limit(5), "second").tagged == 2

    assert dataset.values("remove_reason")[:6] == [None, "first", "first", "second", "second", None]
    assert dataset[loaded.id].tags == ["train", "remove"]
    assert el.without_removed(dataset).values("number") == list(range(5, 80))

    el.undo_removal(dataset)
    assert dataset.match_tags("remove").values("number") == [0, 1, 2]
    el.undo_removal(dataset)
    assert dataset.values("tags")[:3] == [["remove"], ["train"], []]
    with pytest.raises(el.InputError, match="nothing to undo"):
        el.undo_removal(dataset)


def test_a_sample_that_was_loaded_before_tagging_keeps_the_tag_when_saved(dataset):
    sample = dataset.first()
    el.tag_for_removal(dataset.limit(1))
    sample.tags.append("seen")
    sample.save()
    assert dataset.values("tags")[0] == ["remove", "seen"]


def test_tagging_nothing_changes_nothing(dataset):
    before = snapshot(dataset)
    assert el.tag_for_removal(dataset.limit(0)).tagged == 0
    assert snapshot(dataset) == before


def test_tagging_respects_a_users_field_and_read_only_tags(dataset):
    dataset.set_values("remove_reason", ["mine"] * 80)
    with pytest.raises(el.InputError, match="'remove_reason' already exists"):
        el.tag_for_removal(dataset)
    dataset.delete_sample_field("remove_reason")
    tags = dataset.get_field("tags")
    tags.read_only = True
    tags.save()
    with pytest.raises(el.InputError, match="read-only"):
        el.tag_for_removal(dataset)
    assert dataset.count_sample_tags() == {}


def test_an_export_leaves_out_the_removed_and_lists_them_as_text(dataset, tmp_path):
    for number, reason in enumerate(HOSTILE):
        el.tag_for_removal(dataset.match(F("number") == number), reason)
    el.tag_for_removal(dataset.skip(10).limit(1).to_patches("objects").limit(1), "bad box")
    assert dataset.values("remove_reason")[:4] == HOSTILE

    el.export_cleaned(dataset, tmp_path / "out")

    copy = fo.Dataset.from_dir(str(tmp_path / "out"), fo.types.FiftyOneDataset, progress=False)
    assert copy.values("number") == list(range(4, 80))
    assert copy.count("objects.detections") == 151
    rows = removed_rows(tmp_path / "out")
    assert [row["reason"] for row in rows] == [HOSTILE[0], "'=1+1", "$a.b", "猫", "bad box"]
    assert [row["filepath"] for row in rows[:4]] == dataset.values("filepath")[:4]
    assert (rows[4]["label_field"], rows[4]["label"]) == ("objects", "near")
    assert len(dataset) == 80


@pytest.mark.parametrize(
    ("format", "pattern"),
    [
        ("class-folders", "val/*/*.png"),
        ("coco", "val/data/*.png"),
        ("voc", "val/labels/*.xml"),
        ("yolo", "labels/val/*.txt"),
    ],
)
def test_an_export_keeps_the_splits(dataset, tmp_path, format, pattern):
    dataset.set_values("tags", [["val"]] * 20 + [["train"]] * 60)
    el.tag_for_removal(dataset.limit(3))
    el.export_cleaned(dataset, tmp_path, format=format)
    assert len(list(tmp_path.glob(pattern))) == 17
    assert len(list(tmp_path.rglob("*.png"))) == 77


def test_an_export_overwrites_nothing_and_stays_in_its_folder(dataset, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(el.InputError, match="not empty"):
        el.export_cleaned(dataset, tmp_path)
    dataset.set_values("parity.label", ["../escaped"] * 80)
    with pytest.raises(el.InputError, match="cannot name a folder"):
        el.export_cleaned(dataset, tmp_path / "out", format="class-folders")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_cancelled_export_leaves_nothing(dataset, tmp_path):
    def cancel_halfway(stage, done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        el.export_cleaned(dataset, tmp_path / "out", format="images", progress=cancel_halfway)
    assert list(tmp_path.rglob("*.*")) == []


def test_an_export_takes_masks_from_another_folder_along_and_writes_nothing_there(tmp_path):
    images, masks = (write_images(tmp_path / name, blobs(3)) for name in ("images", "100% masks"))
    dataset = dataset_of(images, mask=[fo.Segmentation(mask_path=str(path)) for path in masks])

    el.export_cleaned(dataset, tmp_path / "out")

    assert {path.name for path in tmp_path.iterdir()} == {"images", "100% masks", "out"}
    copy = fo.Dataset.from_dir(str(tmp_path / "out"), fo.types.FiftyOneDataset, progress=False)
    for original, exported in zip(masks, map(Path, copy.values("mask.mask_path")), strict=True):
        assert exported.is_relative_to(tmp_path / "out")
        assert exported.read_bytes() == original.read_bytes()
