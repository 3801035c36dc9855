"""Datasets as version 0.1.0 stored them."""

import hashlib
import json
import os
import shutil
import time
from pathlib import Path

import fiftyone as fo
import pytest
from fiftyone.utils.yolo import load_yolo_annotations

import eigenlens as el
from eigenlens.plugin.core.runtime.cache import cache_folder
from support.folders import BOX, YOLO_ROW, picture, write_video


def import_as_released(folder, samples, deleted=()):
    dataset = folder.dataset = fo.Dataset("photos", persistent=True)
    dataset.add_samples(samples, progress=False)
    dataset.info["eigenlens_import"] = {
        "folder": str(folder.root),
        "dataset_id": str(dataset._doc.id),
        "finished": True,
    }
    dataset.save()
    imported = [*dataset.values("filepath"), *map(str, deleted)]
    (cache_folder("imports") / f"{dataset._doc.id}.json").write_text(json.dumps(imported))
    return dataset


def yolo_samples(folder, *stems):
    read = (load_yolo_annotations(str(folder.root / f"{stem}.txt"), {}) for stem in stems)
    return [
        fo.Sample(folder.root / f"{stem}.jpg", ground_truth=boxes)
        for stem, boxes in zip(stems, read, strict=True)
    ]


def test_classes_decisions_and_deletions_stay_without_the_cache(folder):
    folder.add("case1/a.png", "case1/b.png", "case2/c.png", "case2/d.png")
    labels = {"case1/a.png": "case1", "case1/b.png": "case2", "case2/c.png": "case2"}
    samples = [
        fo.Sample(folder.root / path, ground_truth=fo.Classification(label=label))
        for path, label in labels.items()
    ]
    dataset = import_as_released(folder, samples, deleted=[folder.root / "case2/d.png"])
    el.tag_for_removal(folder.view("case1/a.png"))

    assert sorted(folder.export()) == ["case2/b.png", "case2/c.png"]
    shutil.rmtree(cache_folder("imports"))
    assert folder.add("case3/e.png").load() is dataset
    assert folder.values("ground_truth.label") == labels | {"case3/e.png": "case3"}


def test_misread_poses_are_mended_and_edited_boxes_are_kept(folder):
    rows = {"pose.txt": "1 .5 .5 .5 .5 .45 .45 2 .55 .55 2\n", "edited.txt": YOLO_ROW + "0 .1 .1 .1 .1\n"}
    folder.add("pose.jpg", "edited.jpg", files=rows)
    samples = yolo_samples(folder, "pose", "edited")
    samples[1].ground_truth.detections.pop()
    import_as_released(folder, samples)

    folder.load()

    assert folder.boxes() == {"pose.jpg": [("1", BOX)], "edited.jpg": [("1", BOX)]}
    assert folder.export() == folder.files() | {"edited.txt": YOLO_ROW.encode()}


def test_rows_that_a_file_gained_since_are_not_taken_for_deleted(folder):
    folder.add("a.jpg", files={"a.txt": YOLO_ROW})
    import_as_released(folder, yolo_samples(folder, "a"))
    folder.add(files={"a.txt": YOLO_ROW + "0 .1 .1 .1 .1\n"})
    os.utime(folder.root / "a.txt", (time.time() + 1,) * 2)

    with pytest.raises(el.InputError, match="both in FiftyOne and on disk"):
        folder.export()


@pytest.mark.usefixtures("brief_training", "empty_cache")
def test_frames_and_previews_leave_the_cache(folder):
    write_video(video := folder.add("a.tif").root / "v.avi", seconds=2)
    identity = f"{video}:{video.stat().st_size}:{video.stat().st_mtime_ns}"
    frames = cache_folder("frames", hashlib.sha256(identity.encode()).hexdigest()[:16])
    (frames / "v_000001.jpg").write_bytes(picture("a.jpg"))
    frame = fo.Sample(frames / "v_000001.jpg", ["keep"], video_path=str(video), video_seconds=0.0)
    dataset = import_as_released(folder, [fo.Sample(folder.root / "a.tif"), frame], [frames / "v_000011.jpg"])
    el.make_previews(dataset, progress=False)
    dataset.limit(1).set_values("eigenlens_preview", [str(cache_folder("previews") / "a.png")])

    el.survey(folder.load(), progress=False)
    shutil.rmtree(cache_folder())

    assert dataset.values("tags") == [[], ["keep"]]
    assert all(
        Path(path).exists() for path in [*dataset.values("filepath"), dataset.first().eigenlens_preview]
    )


def test_real_coco_is_taken_over_as_unedited(pack, folder):
    for part in ("val2017", "annotations"):
        shutil.copytree(pack("coco-masks") / part, folder.root / part)
    parsed = fo.Dataset.from_dir(
        dataset_type=fo.types.COCODetectionDataset,
        data_path=str(folder.root / "val2017"),
        labels_path=str(folder.root / "annotations/instances_val2017.json"),
        label_types="segmentations",
        label_field="ground_truth",
        progress=False,
    )
    import_as_released(folder, [sample.copy() for sample in parsed])

    assert folder.export() == folder.files()
