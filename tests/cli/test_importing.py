import shutil
from pathlib import Path

import cv2
import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from eigenlens.plugin.cli import datasets, frames
from eigenlens.plugin.cli.datasets import load_dataset
from eigenlens.plugin.cli.importing import import_folder
from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.progress import silent
from eigenlens.plugin.store.sides import usual_comparison


def dataset_of(folder):
    return import_folder(folder, silent)[0]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [folder, *folder.rglob("*")]}


def test_split_and_class_folders_become_tags_and_labels(make_folder):
    labels = ["$a.b", "<img src=x onerror=alert(1)>", "=1+1", "猫"]
    root = make_folder(*(f"train/{label}/a.png" for label in labels), "val/猫/b.jpg")
    before = snapshot(root)

    dataset = dataset_of(root)

    assert dataset.persistent
    assert dataset.values("ground_truth.label") == [*labels, "猫"]
    assert dataset.values("tags") == [["train"]] * 4 + [["val"]]
    assert dataset.last().folder == "val/猫"
    assert snapshot(root) == before


def test_samples_are_stored_as_fiftyone_stores_them(make_folder):
    root = make_folder("train/cat/a.png")
    ours, theirs = dataset_of(root), fo.Dataset()
    label = fo.Classification(label="cat")
    theirs.add_sample(fo.Sample(root / "train/cat/a.png", ["train"], ground_truth=label, folder="train/cat"))

    def stored(dataset):
        document = dataset._sample_collection.find_one()
        assert document["_dataset_id"] == dataset._doc.id
        assert 0.999 <= document["_rand"] <= 1
        del document["ground_truth"]["_id"]
        varying = {"_id", "_dataset_id", "_rand", "created_at", "last_modified_at"}
        return {name: type(value) if name in varying else value for name, value in document.items()}

    def schema(dataset):
        return {name: str(field) for name, field in dataset.get_field_schema(flat=True).items()}

    assert stored(ours) == stored(theirs)
    assert schema(ours) == schema(theirs)


def test_formats_unknown_to_fiftyone_are_image_samples(make_folder):
    dataset = dataset_of(make_folder("a.pgm", "b.tif", files={"c.dcm": "", "d.HEIC": ""}))

    assert [sample.media_type for sample in dataset] == ["image"] * 4
    assert not dataset.has_field("ground_truth")


def test_a_folder_is_found_again_by_its_resolved_path_after_a_rename(make_folder, tmp_path):
    root = make_folder("a.png")
    dataset_of(root).name = "renamed"
    (tmp_path / "link").symlink_to(root)

    assert dataset_of(tmp_path / "link").name == "renamed"


def test_namesakes_and_clones_are_left_alone(make_folder):
    users = fo.Dataset("Photos!")  # Its slug is "photos".
    first = dataset_of(make_folder("a.png", name="one/photos"))
    second = dataset_of(make_folder("a.png", "b.png", name="two/photos"))
    assert [(item.name, len(item)) for item in (users, first, second)] == [
        ("Photos!", 0),
        ("photos-2", 1),
        ("photos-3", 2),
    ]

    clone = first.clone()
    first.delete()
    assert len(dataset_of(make_folder("b.png", name="one/photos"))) == 2
    assert len(clone) == 1


@pytest.mark.parametrize("name", ["猫", "$a.b", "x" * 200, "___"])
def test_any_folder_name_makes_a_dataset(make_folder, name):
    assert len(dataset_of(make_folder("a.png", name=name))) == 1


def test_new_files_join_while_edits_and_deletions_hold(make_folder):
    dataset = dataset_of(make_folder("a.png", "b.png", "c.png"))
    dataset.limit(1).tag_samples("remove")
    dataset.delete_samples(dataset.last())

    again, messages = import_folder(make_folder("cats/d.png"), silent)

    assert [Path(path).name for path in again.values("filepath")] == ["a.png", "b.png", "d.png"]
    assert again.values("tags") == [["remove"], [], []]
    assert "3 images, 1 of them new" in messages[0]


def test_an_interrupted_import_is_refused_until_it_is_finished(make_folder, monkeypatch):
    root = make_folder(*(f"{number}.png" for number in range(5)))
    monkeypatch.setattr(datasets, "BATCH_SIZE", 2)

    def interrupt(stage, done):
        if done > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_folder(root, interrupt)
    assert len(fo.load_dataset("photos")) == 2
    with pytest.raises(InputError, match="has not finished"):
        load_dataset("photos")

    dataset_of(root)
    assert load_dataset("photos").values("filepath") == sorted(map(str, root.iterdir()))


def test_a_field_of_another_type_is_not_written_to(make_folder):
    dataset = dataset_of(make_folder("a.png"))
    dataset.add_sample_field("ground_truth", fo.StringField)

    with pytest.raises(InputError, match="'ground_truth' does not hold Classification"):
        dataset_of(make_folder("cats/b.png"))
    assert [sample.ground_truth for sample in load_dataset("photos")] == [None]


def test_a_folder_without_images_makes_no_dataset(make_folder):
    with pytest.raises(InputError, match="holds no images"):
        dataset_of(make_folder(files={"notes.txt": "x"}))
    assert not fo.dataset_exists("photos")


def write_video(path, seconds):
    """Write 10 frames a second, each as bright as five times its number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (32, 32))
    for number in range(10 * seconds):
        writer.write(np.full((32, 32, 3), 5 * number, np.uint8))
    writer.release()


def test_videos_give_a_frame_a_second_outside_their_folder(make_folder):
    root = make_folder(files={"broken.mp4": "not a video"})
    write_video(root / "day/é 50%d.avi", seconds=4)
    before = snapshot(root)

    dataset, messages = import_folder(root, silent)

    paths = dataset.values("filepath")
    assert [cv2.imread(path).mean() for path in paths] == pytest.approx([0, 50, 100, 150], abs=3)
    assert dataset.values("video_seconds") == [0, 1, 2, 3]
    assert dataset.distinct("video_path") == [str(root / "day/é 50%d.avi")]
    assert dataset.distinct("ground_truth.label") == ["day"]
    assert "broken.mp4" in messages[1]
    assert snapshot(root) == before

    shutil.rmtree(Path(paths[0]).parent)  # The user empties the cache.
    assert dataset_of(root).values("filepath") == paths
    assert all(Path(path).exists() for path in paths)


def test_a_long_video_is_covered_by_a_bounded_number_of_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "MAX_FRAMES", 2)
    write_video(tmp_path / "long.avi", seconds=4)

    assert [frame.seconds for frame in frames.sample_frames(tmp_path / "long.avi")] == [0, 2]


def test_masks_become_labels_of_their_own_images(make_folder):
    root = make_folder(
        *(f"{split}/{name}" for split in ("train", "val") for name in ("data/a.jpg", "labels/a.png")),
        "val/data/b.jpg",
    )
    masks = dataset_of(root).values("segmentation.mask_path")
    assert masks == [str(root / "train/labels/a.png"), str(root / "val/labels/a.png"), None]


@pytest.mark.parametrize(
    ("prefixes", "expected"),
    [
        (["0001TP_0", "Seq05VD_f"], ["0001TP", "Seq05VD"]),
        (["IMG_"], []),
        (["a", "b"], []),
        (["cat/cat_", "dog/Dog_"], []),
    ],
)
def test_names_that_sort_the_files_into_several_series_give_a_field(make_folder, prefixes, expected):
    dataset = dataset_of(
        make_folder(*(f"{prefix}{number}.png" for prefix in prefixes for number in range(6)))
    )
    assert (dataset.distinct("series") if dataset.has_field("series") else []) == expected


def test_camvids_validation_split_is_found_to_share_its_drive_with_training(pack):
    dataset = dataset_of(pack("camvid"))
    suggested = usual_comparison(dataset)
    assert suggested == {"view_b": "val", "against": "train", "unit": "series"}
    verdict = el.compare(dataset, **suggested).verdict
    assert verdict.startswith("val is not independent of train: it shares its only unit of 'series'.")


def test_load_folder_gives_the_commands_dataset_and_warns_of_its_notes(make_folder):
    root = make_folder("a.png", "a_mask.png")
    with pytest.warns(el.ResultWarning, match="masks of other images"):
        assert el.load_folder(str(root)) is dataset_of(root)
    with pytest.raises(InputError, match="is not a folder"):
        el.load_folder(root / "a.png")
