import json
from pathlib import Path

import fiftyone as fo
import numpy as np
import pytest

from eigenlens.plugin.cli.importing import import_folder
from eigenlens.plugin.core.progress import silent

BOX = [0.25, 0.25, 0.5, 0.5]
YOLO_ROW = "1 0.5 0.5 0.5 0.5\n"
VOC = """<annotation><size><width>40</width><height>20</height></size><object><name>{}</name>
<bndbox><xmin>10</xmin><ymin>5</ymin><xmax>30</xmax><ymax>15</ymax></bndbox></object></annotation>"""


def coco(label, *names):
    return json.dumps(
        {
            "images": [
                {"id": n, "file_name": name, "width": 40, "height": 20} for n, name in enumerate(names)
            ],
            "categories": [{"id": 7, "name": label}],
            "annotations": [{"id": 1, "image_id": 0, "category_id": 7, "bbox": [10, 5, 20, 10]}],
        }
    )


def imported(root):
    """Give each image's tags and labels, and the messages."""
    dataset, messages = import_folder(root, silent)
    found = {}
    for sample in dataset:
        objects = sample.ground_truth.detections if sample.ground_truth else []
        assert all(item.bounding_box == pytest.approx(BOX) for item in objects)
        found[Path(sample.filepath).relative_to(root).as_posix()] = sample.tags + [
            item.label for item in objects
        ]
    return found, "\n".join(messages)


@pytest.mark.parametrize("kind", ["COCODetection", "VOCDetection", "YOLOv4", "YOLOv5"])
def test_what_fiftyone_exports_comes_back(make_folder, tmp_path, kind):
    source, labels = fo.Dataset(), {"a.jpg": "猫", "b.jpg": "$a.b"}
    for name, label in labels.items():
        objects = fo.Detections(detections=[fo.Detection(label=label, bounding_box=BOX)])
        source.add_sample(fo.Sample(make_folder(name) / name, ground_truth=objects))
    source.export(str(tmp_path / "out"), getattr(fo.types, f"{kind}Dataset"), progress=False)

    found, _ = imported(tmp_path / "out")

    assert {Path(path).name: values[-1] for path, values in found.items()} == labels


LAYOUTS = {
    "COCO 2017, with one file name in two splits": (
        {
            "annotations/instances_train.json": coco("cat", "1.jpg"),
            "annotations/val.json": coco("dog", "1.jpg"),
        },
        {"train/1.jpg": ["train", "cat"], "val/1.jpg": ["val", "dog"], "test/1.jpg": ["test"]},
    ),
    "COCO beside its images": (
        {"a/_annotations.coco.json": coco("cat", "1.jpg"), "b/_annotations.coco.json": coco("dog", "1.jpg")},
        {"a/1.jpg": ["cat"], "b/1.jpg": ["dog"]},
    ),
    "COCO with paths from Windows": (
        {"labels.json": coco("cat", "D:\\shoot\\b\\1.jpg")},
        {"a/1.jpg": [], "b/1.jpg": ["cat"]},
    ),
    "COCO of a split that is not there": (
        {"train.json": coco("cat", "1.jpg"), "val.json": coco("dog", "1.jpg")},
        {"val/1.jpg": ["val", "dog"]},
    ),
    "Ultralytics, with a path from another machine": (
        {"data.yaml": "path: /nowhere\nnames:\n  0: yes\n  1: no\n", "labels/train/1.txt": YOLO_ROW},
        {"images/train/1.jpg": ["train", "no"], "images/train/background.jpg": ["train"]},
    ),
    "YOLO split first, without class names": (
        {"valid/labels/1.v2.txt": YOLO_ROW},
        {"valid/images/1.v2.jpg": ["valid", "1"]},
    ),
    "Darknet": (
        {"obj.names": "cat\ndog\n", "obj/1.txt": YOLO_ROW, "train.txt": "data/obj/1.jpg\n"},
        {"obj/1.jpg": ["train", "dog"]},
    ),
    "VOC": (
        {"Annotations/1.xml": VOC.format("cat"), "ImageSets/Main/val.txt": "1\n"},
        {"JPEGImages/1.jpg": ["val", "cat"], "JPEGImages/2.jpg": []},
    ),
    "VOC in parallel trees": (
        {"Annotations/a/1.xml": VOC.format("cat"), "Annotations/b/1.xml": VOC.format("dog")},
        {"Data/a/1.jpg": ["cat"], "Data/b/1.jpg": ["dog"]},
    ),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_common_layouts(make_folder, files, expected):
    assert imported(make_folder(*expected, files=files))[0] == expected


@pytest.mark.parametrize(
    "files",
    [
        {"labels/good.txt": YOLO_ROW, "labels/bad.txt": "1 0.5 oops", "classes.txt": "dog\ncat"},
        {"good.xml": VOC.format("cat"), "bad.xml": "<annotation><size>"},
        {"good.json": coco("cat", "good.jpg"), "bad.json": coco("cat", "bad.jpg")[:-5]},
    ],
)
def test_a_bad_annotation_fails_alone(make_folder, files):
    found, messages = imported(make_folder("images/good.jpg", "images/bad.jpg", files=files))

    assert found == {"images/bad.jpg": [], "images/good.jpg": ["cat"]}
    assert "bad." in messages


def test_an_ambiguous_name_is_reported_and_not_guessed(make_folder):
    root = make_folder("a/1.jpg", "b/1.jpg", "2.jpg", files={"labels.json": coco("cat", "1.jpg", "2.jpg")})

    found, messages = imported(root)

    assert not any(found.values())
    assert "such as 1.jpg" in messages


def test_captions_and_other_sidecars_are_not_boxes(make_folder):
    sidecars = {"cats/1.txt": "A cat on a mat", "cats/1.xml": "<exposure/>", "cats/1.json": "{}"}

    dataset, messages = import_folder(make_folder("cats/1.jpg", files=sidecars), silent)

    assert dataset.values("ground_truth.label") == ["cats"]
    assert len(messages) == 1


def test_real_coco_equals_fiftyones_own_import(pack):
    root = pack("coco-masks")
    theirs = fo.Dataset.from_dir(
        dataset_type=fo.types.COCODetectionDataset,
        data_path=str(root / "val2017"),
        labels_path=str(root / "annotations/instances_val2017.json"),
        label_types="segmentations",
        label_field="ground_truth",
        progress=False,
    )

    ours, _ = import_folder(root, silent)

    assert ours.count_sample_tags() == {"train2017": 100 - len(theirs), "val2017": len(theirs)}
    for expected in theirs.exists("ground_truth"):
        pairs = zip(
            ours[expected.filepath].ground_truth.detections, expected.ground_truth.detections, strict=True
        )
        for found, wanted in pairs:
            assert (found.label, found.bounding_box) == (wanted.label, wanted.bounding_box)
            np.testing.assert_array_equal(found.mask, wanted.mask)
