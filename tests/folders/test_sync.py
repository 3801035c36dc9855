"""Opening a folder again."""

import io
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import eigenlens as el
from eigenlens.plugin.core.runtime.cache import cache_root
from support.folders import BOX, MASK, YOLO_ROW, Folder, voc, write_video

OTHER_ROW = "0 .1 .1 .1 .1\n"


def test_new_files_join_while_edits_and_deletions_hold(folder):
    dataset = folder.add("cat/a.png", "cat/b.png", "dog/c.png").load()
    el.tag_for_removal(folder.view("cat/a.png"))
    folder.view("cat/b.png").set_values("ground_truth.label", ["lynx"])
    dataset.delete_samples(folder.view("dog/c.png"))
    dataset.delete_sample_field("folder")

    folder.add("dog/d.png").load()

    assert folder.values("ground_truth.label") == {
        "cat/a.png": "cat",
        "cat/b.png": "lynx",
        "dog/d.png": "dog",
    }
    assert dataset.values("tags") == [["remove"], [], []]
    assert not dataset.has_field("folder")


def test_renamed_and_moved_files_keep_their_samples_and_take_their_new_class_and_split(folder):
    dataset = folder.add("train/cat/a.png", "train/cat/b.png", "train/dog/a.png", "val/dog/x.png").load()
    el.tag_for_removal(folder.view("train/cat/a.png"), "blurred")
    dataset.delete_samples(folder.view("train/cat/b.png"))
    ids = dataset.values("id")
    (folder.root / "train/cat").rename(folder.root / "train/cats")
    (folder.root / "train/dog/a.png").rename(folder.root / "val/dog/y.png")

    assert folder.load().values("id") == ids
    assert folder.values("tags") == {
        "train/cats/a.png": ["train", "remove"],
        "val/dog/y.png": ["val"],
        "val/dog/x.png": ["val"],
    }
    assert dataset.values("ground_truth.label") == ["cats", "dog", "dog"]
    assert sorted(folder.export()) == ["val/dog/x.png", "val/dog/y.png"]


def test_files_that_swap_names_or_have_twins_keep_their_own_decisions(folder):
    folder.add("set/a.png", "set/b.png").add(files={"set/twin.png": folder.files()["set/a.png"]}).load()
    el.tag_for_removal(folder.view("set/a.png"))
    before = folder.files()
    folder.add(files={"set/a.png": before["set/b.png"], "set/b.png": before["set/a.png"]}).load()
    (folder.root / "set").rename(folder.root / "all")
    folder.load()

    assert folder.values("tags") == {"all/a.png": [], "all/b.png": ["remove"], "all/twin.png": []}


def test_a_moved_root_keeps_its_dataset_and_a_copy_or_a_stranger_does_not(folder, tmp_path):
    dataset = folder.add("images/a.png", "images/b.png", files={"masks/a.png": MASK}).load()
    el.tag_for_removal(folder.view("images/b.png"))
    copy = Folder(shutil.copytree(folder.root, tmp_path / "copy"))
    assert copy.load() is not dataset

    moved = Folder(folder.root.rename(tmp_path / "moved"))
    assert Folder(tmp_path / "stranger").add("images/a.png", "images/b.png").load() is not dataset

    assert moved.load() is dataset
    assert moved.values("segmentation.mask_path")["images/a.png"] == str(moved.root / "masks/a.png")
    assert sorted(moved.export()) == ["images/a.png", "masks/a.png"]


def test_a_missing_file_is_reported_and_its_sample_stays(folder):
    folder.add("a.png", "b.png").load()
    content = folder.files()["a.png"]
    (folder.root / "a.png").unlink()

    assert len(folder.load()) == 2
    assert "gone. They stay in the dataset (1): a.png" in folder.notes
    with pytest.raises(el.InputError, match="missing"):
        folder.export()
    assert len(folder.add(files={"back.png": content}).load()) == 2
    assert not folder.notes


@pytest.mark.usefixtures("brief_training")
def test_a_replaced_file_loses_its_scores_until_the_survey_scores_it_again(folder):
    dataset = folder.add(*(f"{number:02}.png" for number in range(12))).load()
    el.survey(dataset, progress=False)
    el.compute_signals(dataset.skip(1), key="others", progress=False)
    el.compute_signals(dataset, key="mine", progress=False)
    black = io.BytesIO()
    Image.new("RGB", (40, 20)).save(black, "PNG")
    os.utime(folder.root / "01.png")

    folder.add(files={"00.png": black.getvalue()}).load()
    assert [value is None for value in dataset.values("signal_brightness")] == [True] + [False] * 11

    el.survey(dataset, progress=False)
    first = dataset.first()
    assert (first.signal_brightness, first.mine_brightness, first.others_brightness) == (0, 0, None)
    assert first.edge_score == max(dataset.values("edge_score"))


def test_a_mended_label_file_is_read_again_and_its_objects_keep_their_tags(folder):
    dataset = folder.add("a.jpg", files={"a.txt": YOLO_ROW + "0 .1 oops\n"}).load()
    el.tag_for_removal(dataset.to_patches("ground_truth"), "wrong")
    [before] = dataset.first().ground_truth.detections

    folder.add(files={"a.txt": OTHER_ROW + YOLO_ROW, "classes.txt": "cat\ndog"}).load()

    added, kept = dataset.first().ground_truth.detections
    assert (added.label, kept.label, kept.id, kept.tags, kept.remove_reason) == (
        "cat",
        "dog",
        before.id,
        ["remove"],
        "wrong",
    )
    assert folder.export()["a.txt"] == OTHER_ROW.encode()


def test_labels_that_the_user_edited_are_kept_until_they_are_cleared(folder):
    dataset = folder.add("a.jpg", files={"a.txt": YOLO_ROW}).load()
    dataset.set_values("ground_truth.detections.label", [["2"]])

    folder.add(files={"a.txt": YOLO_ROW + OTHER_ROW}).load()
    assert folder.boxes() == {"a.jpg": [("2", BOX)]}
    assert "both in FiftyOne and on disk" in folder.notes
    with pytest.raises(el.InputError, match="both in FiftyOne and on disk"):
        folder.export()

    dataset.set_values("ground_truth", [None])
    assert folder.load().values("ground_truth.detections.label") == [["1", "0"]]


def test_a_touched_and_renamed_video_keeps_its_frames_and_decisions(folder):
    write_video(folder.root / "a.avi", seconds=3)
    dataset = folder.load()
    el.tag_for_removal(dataset.limit(1))
    dataset.delete_samples(dataset.last())
    before = dataset.values(["id", "filepath", "tags"])

    os.utime((folder.root / "a.avi").rename(folder.root / "b.avi"))

    assert folder.load().values(["id", "filepath", "tags"]) == before
    assert dataset.distinct("video_path") == [str(folder.root / "b.avi")]


def test_clearing_the_cache_loses_nothing(folder):
    write_video(folder.root / "a.avi", seconds=2)
    dataset = folder.add("b.tif", "c.tif").load()
    el.make_previews(dataset, progress=False)
    dataset.delete_samples(folder.view("c.tif"))

    shutil.rmtree(cache_root(), ignore_errors=True)

    paths = [*dataset.values("filepath"), *dataset.distinct("eigenlens_preview")]
    assert [Path(path).exists() for path in paths] == [True] * 4
    assert len(folder.add("d.png").load()) == 4


@pytest.mark.parametrize("broken", ["<annotation>", voc("cat").replace(">10<", ">oops<"), None])
def test_tags_outlive_a_label_file_that_is_broken_or_away_for_a_while(folder, broken):
    whole = {"a.xml": voc("cat"), "b.xml": voc("dog")}
    dataset = folder.add("a.jpg", "b.jpg", files=whole).load()
    el.tag_for_removal(dataset.to_patches("ground_truth").limit(1), "wrong")
    for name in whole:
        (folder.root / name).unlink()

    folder.add(files=dict.fromkeys(whole, broken) if broken else {}).load()
    assert folder.boxes() == {"a.jpg": [("cat", BOX)], "b.jpg": []}
    assert "no longer give" in folder.notes

    folder.add(files=whole).load()
    assert dataset.values("ground_truth.detections.remove_reason") == [["wrong"], [None]]
    assert (folder.notes, folder.export()["a.xml"].decode()) == ("", voc())
