from concurrent.futures import ThreadPoolExecutor

import cv2
import fiftyone as fo
import pytest

import eigenlens as el
from eigenlens.plugin.folders import frames
from eigenlens.plugin.folders.load import load_dataset
from eigenlens.plugin.store import documents
from support.folders import Folder, write_video


def snapshot(root):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [root, *root.rglob("*")]}


def test_split_and_class_folders_become_tags_and_labels(folder):
    labels = ["$a.b", "<img src=x onerror=alert(1)>", "=1+1", "猫"]
    folder.add(*(f"train/{label}/a.png" for label in labels), "val/猫/b.jpg")
    before = snapshot(folder.root)

    dataset = folder.load()

    assert dataset.persistent
    assert dataset.values("ground_truth.label") == [*labels, "猫"]
    assert dataset.values("tags") == [["train"]] * 4 + [["val"]]
    assert dataset.last().folder == "val/猫"
    assert snapshot(folder.root) == before


def test_samples_are_stored_as_fiftyone_stores_them(folder):
    ours, theirs = folder.add("train/cat/a.png").load(), fo.Dataset()
    values = {"ground_truth": fo.Classification(label="cat"), "folder": "train/cat"}
    theirs.add_sample(fo.Sample(folder.root / "train/cat/a.png", ["train"], **values))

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


def test_formats_unknown_to_fiftyone_are_image_samples(folder):
    dataset = folder.add("a.pgm", "b.tif", files={"c.dcm": "", "d.HEIC": ""}).load()

    assert [sample.media_type for sample in dataset] == ["image"] * 4
    assert not dataset.has_field("ground_truth")


def test_a_folder_is_found_again_by_its_resolved_path_after_a_rename(folder, tmp_path):
    folder.add("a.png").load().name = "renamed"
    (tmp_path / "link").symlink_to(folder.root)

    assert Folder(tmp_path / "link").load().name == "renamed"


def test_namesakes_and_clones_are_left_alone(folder, tmp_path):
    users = fo.Dataset("Photos!")  # Its slug is "photos".
    first, second = folder.add("a.png").load(), Folder(tmp_path / "two/photos").add("a.png", "b.png").load()
    assert [(each.name, len(each)) for each in (users, first, second)] == [
        ("Photos!", 0),
        ("photos-2", 1),
        ("photos-3", 2),
    ]

    clone = first.clone()
    first.delete()
    assert len(folder.add("b.png").load()) == 2
    assert len(clone) == 1


@pytest.mark.parametrize("name", ["猫", "$a.b", "x" * 200, "___"])
def test_any_folder_name_makes_a_dataset(folder, name):
    assert len(Folder(folder.root / name).add("a.png").load()) == 1


@pytest.mark.parametrize(
    ("stage", "share", "was_emptied"),
    [
        ("Identifying files", 0, False),
        ("Importing", 0, False),
        ("Importing", 0.6, False),
        ("Importing", 0.6, True),
    ],
)
def test_an_interrupted_import_is_refused_until_it_has_resumed(
    folder, monkeypatch, stage, share, was_emptied
):
    folder.add(*(f"{label}/{number}.png" for label in ("cat", "dog") for number in range(10)))
    monkeypatch.setattr(documents, "BATCH_SIZE", 1)
    if was_emptied:
        folder.load().clear()

    def interrupt(reached, done):
        if reached == stage and done >= share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.load(progress=interrupt)
    with pytest.raises(el.InputError, match="has not finished"):
        load_dataset("photos")

    folder.load()
    assert load_dataset("photos").values("filepath") == sorted(map(str, folder.root.glob("*/*")))
    assert folder.export() == folder.files()


def test_two_imports_at_once_make_one_dataset(folder):
    folder.add(*(f"{number}.png" for number in range(20)))
    with ThreadPoolExecutor() as pool:
        datasets = list(pool.map(lambda _: el.load_folder(folder.root, progress=False), range(2)))

    assert [(each.name, len(each)) for each in datasets] == [("photos", 20)] * 2


def test_a_field_of_the_users_is_not_written_to(folder):
    folder.add("a.png").load().add_sample_field("ground_truth", fo.StringField)

    dataset = folder.add("cats/b.png").load()

    assert dataset.values(["ground_truth", "classification.label"]) == ([None, None], [None, "cats"])


def test_a_folder_without_images_makes_no_dataset(folder):
    with pytest.raises(el.InputError, match="holds no images"):
        folder.add(files={"notes.txt": "x"}).load()
    with pytest.raises(el.InputError, match="is not a folder"):
        el.load_folder(folder.root / "notes.txt")
    assert not fo.dataset_exists("photos")


def test_videos_give_a_frame_a_second_outside_their_folder(folder):
    folder.add("night/a.png", files={"broken.mp4": "not a video"})
    write_video(folder.root / "day/é 50%d.avi", seconds=4)
    before = snapshot(folder.root)

    shown = folder.load().exists("video_path")

    assert [cv2.imread(path).mean() for path in shown.values("filepath")] == pytest.approx(
        [0, 50, 100, 150], abs=3
    )
    assert shown.values("video_seconds") == [0, 1, 2, 3]
    assert shown.distinct("video_path") == [str(folder.root / "day/é 50%d.avi")]
    assert shown.distinct("ground_truth.label") == ["day"]
    assert "broken.mp4" in folder.notes
    assert snapshot(folder.root) == before


def test_a_long_video_is_covered_by_a_bounded_number_of_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "MAX_FRAMES", 2)
    write_video(tmp_path / "long.avi", seconds=5)

    assert [frame.seconds for frame in frames.sample_frames(tmp_path / "long.avi")] == [0, 2.5]
