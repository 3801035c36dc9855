"""What holds for every export."""

import csv
import os
import signal
import subprocess
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import fiftyone as fo
import pytest
from fiftyone import ViewField as F

import eigenlens as el
from eigenlens.plugin.core.runtime.progress import silent
from eigenlens.plugin.folders.output import below_shared_folder, staged
from support.datasets import HOSTILE, blobs, dataset_of, write_images


def removed_rows(folder):
    with (folder / "removed.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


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
    assert [row["filepath"] for row in rows[:4]] == [
        Path(path).name for path in dataset.values("filepath")[:4]
    ]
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


def test_a_killed_export_does_not_look_whole_and_the_next_clears_it_away(folder, tmp_path):
    dataset = folder.add(*(f"{number}.png" for number in range(200))).load()
    script = (
        "import os, sys, eigenlens as el, fiftyone as fo\n"
        "kill = lambda stage, done: stage == 'Exporting' and done > 0.3 and os.kill(os.getpid(), 9)\n"
        "el.export_cleaned(fo.load_dataset(sys.argv[1]), sys.argv[2], progress=kill)"
    )
    killed = subprocess.run([sys.executable, "-c", script, dataset.name, tmp_path / "out"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not (tmp_path / "out").exists()

    el.export_cleaned(dataset, tmp_path / "out", progress=False)
    assert sorted(os.listdir(tmp_path)) == ["out", "photos"]  # noqa: PTH208


@pytest.mark.parametrize("format", ["source", "images"])
def test_a_target_inside_the_source_is_refused(folder, tmp_path, format):
    dataset = folder.add("a.png").load()
    (tmp_path / "shortcut").symlink_to(folder.root)

    with pytest.raises(el.InputError, match="inside the dataset's own folder"):
        el.export_cleaned(dataset, tmp_path / "shortcut/clean", format=format)


def test_files_that_end_up_in_one_place_fail_the_export(blob_paths, tmp_path):
    def write_twice():
        with staged(tmp_path / "out", link=True) as output:
            for path in blob_paths[:2]:
                output.copy_image(str(path), "same.png")
            output.finish(silent)

    with pytest.raises(el.InputError, match="Only 1 of 2 files"):
        write_twice()
    assert list(tmp_path.iterdir()) == []


def test_the_working_folder_can_be_the_target(dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    el.export_cleaned(dataset, ".", format="images")

    assert len(list(Path().iterdir())) == 81


def test_only_a_dataset_from_a_folder_has_a_source(dataset, tmp_path):
    with pytest.raises(el.InputError, match="came from a folder"):
        el.export_cleaned(dataset, tmp_path, format="source")


@pytest.mark.parametrize(
    ("kind", "paths", "names"),
    [
        (PurePosixPath, ["/data/me/x/a.jpg", "/data/me/b.jpg"], ["x/a.jpg", "b.jpg"]),
        (PurePosixPath, ["/data/me/x/a.jpg", "/home/me/y/b.jpg"], ["x/a.jpg", "y/b.jpg"]),
        (PureWindowsPath, [r"C:\me\x\a.jpg", r"D:\b.jpg"], ["x/a.jpg", "b.jpg"]),
    ],
)
def test_files_on_different_drives_get_short_names(kind, paths, names):
    assert below_shared_folder(list(map(kind, paths))) == names


def test_images_alone_keep_their_names(folder):
    folder.add("a.jpg", "a.png", "x/a.jpg").load()

    assert folder.export(format="images") == folder.files()
