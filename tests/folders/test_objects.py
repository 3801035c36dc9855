import io
import json
from pathlib import Path

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image

import eigenlens as el
from support.folders import BOX, YOLO_ROW, Folder, coco, voc


def tags_and_classes(folder):
    folder.load()
    boxes = folder.boxes()
    assert all(box == BOX for objects in boxes.values() for _, box in objects)
    return {path: tags + [label for label, _ in boxes[path]] for path, tags in folder.values("tags").items()}


@pytest.mark.parametrize("kind", ["COCODetection", "VOCDetection", "YOLOv4", "YOLOv5", "CVATImage"])
def test_what_fiftyone_exports_comes_back(folder, tmp_path, kind):
    source, labels = fo.Dataset(), {"a.jpg": "猫", "b.jpg": "$a.b"}
    for name, label in labels.items():
        objects = fo.Detections(detections=[fo.Detection(label=label, bounding_box=BOX)])
        source.add_sample(fo.Sample(folder.add(name).root / name, ground_truth=objects))
    source.export(str(tmp_path / "out"), getattr(fo.types, f"{kind}Dataset"), progress=False)

    found = tags_and_classes(Folder(tmp_path / "out"))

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
        {"labels.json": coco("cat", "D:\\shoot\\B\\1.JPG")},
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
    "YOLO in capitals": ({"Labels/A.TXT": YOLO_ROW, "Classes.txt": "cat\ndog"}, {"Images/a.JPG": ["dog"]}),
    "two YOLO datasets, each with its own classes": (
        {
            "a/labels/1.txt": YOLO_ROW,
            "a/classes.txt": "cat\ndog",
            "b/labels/1.txt": YOLO_ROW,
            "b/x.yml": "names: [ant, bee]",
        },
        {"a/images/1.jpg": ["dog"], "b/images/1.jpg": ["bee"]},
    ),
    "a split without a list takes another split's": (
        {
            "train/_darknet.labels": "cat\ndog",
            "old.names": "dog\ncat",
            "train/1.txt": YOLO_ROW,
            "val/1.txt": YOLO_ROW,
        },
        {"train/1.jpg": ["train", "dog"], "val/1.jpg": ["val", "dog"]},
    ),
    "Roboflow's parent class has the name of a real one": (
        {
            "x.json": coco("cat", "1.jpg")
            | {"categories": [{"id": 0, "name": "cat"}, {"id": 7, "name": "cat", "supercategory": "cat"}]}
        },
        {"1.jpg": ["cat"]},
    ),
    "two classes of one name": (
        {"1.txt": YOLO_ROW + "0 .5 .5 .5 .5", "classes.txt": "crane\ncrane"},
        {"1.jpg": ["crane (1)", "crane"]},
    ),
    "a format for each split": (
        {"train/1.xml": voc("cat"), "val/labels.json": coco("dog", "1.jpg"), "test/1.txt": YOLO_ROW},
        {"train/1.jpg": ["train", "cat"], "val/1.jpg": ["val", "dog"], "test/1.jpg": ["test", "1"]},
    ),
    "Darknet": (
        {"obj.names": "cat\ndog\n", "obj/1.txt": YOLO_ROW, "train.txt": "data/obj/1.jpg\n"},
        {"obj/1.jpg": ["train", "dog"]},
    ),
    "VOC": (
        {
            "Annotations/1.xml": voc("cat"),
            "ImageSets/Main/val.txt": "1\n",
            "ImageSets/Main/trainval.txt": "1\n",
        },
        {"JPEGImages/1.jpg": ["val", "cat"], "JPEGImages/2.jpg": []},
    ),
    "VOC in parallel trees": (
        {"Annotations/a/1.xml": voc("cat"), "Annotations/b/1.xml": voc("dog")},
        {"Data/a/1.jpg": ["cat"], "Data/b/1.jpg": ["dog"]},
    ),
}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_common_layouts(folder, files, expected):
    assert tags_and_classes(folder.add(*expected, files=files)) == expected


CORNERS = [[10, 5], [30, 5], [30, 15], [10, 15]]
FORMATS = {
    "YOLO": {"a.txt": "0.0 .5 .5 .5 .5\n", "classes.txt": "café\n"},
    "YOLO with YAML": {"a.txt": "0 .5 .5 .5 .5 .93\n\n", "data.yaml": "names:\n\t- café\nextra: 1\n"},
    "COCO": {
        "x.json": json.dumps(coco("café", "a.jpg", category_id=7.0, extra={}), indent=1, ensure_ascii=False)
    },
    "VOC": {"a.xml": '<?xml version="1.0" encoding="utf-8"?>\n' + voc("café")},
    "VOC of no size": {"a.xml": voc("café", size=(0, 0))},
    "VOC of a wrong size": {"a.xml": voc("café", size=(500, 375))},
    "LabelMe": {
        "a.json": '{"shapes": [\n{"label": "café", "shape_type": "rectangle", "points": [[30,15], [10,5]]}]}'
    },
    "CVAT": {
        "x.xml": '<annotations>\n<image name="a.jpg"><box label="café" xtl="10" ytl="5" xbr="30" ybr="15"/>\n'
        "</image></annotations>"
    },
    "CSV": {"x.csv": "filename,class,xmin,ymin,xmax,ymax\na.jpg,café,10,5,30,15\n"},
    "CSV of a European spreadsheet": {"x.csv": 'Image ID;Label;X;Y;W;H;\n"a";café;10,0;5;20;10;\n;;;;;;\n'},
    "JSONL": {"x.jsonl": '{"image": "a.jpg", "label": "café", "x1": 10, "y1": 5, "x2": 30, "y2": 15}\n'},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_each_format_as_windows_saves_it(folder, files, encoding):
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}
    folder.add("a.jpg", files=saved).load()

    assert folder.boxes() == {"a.jpg": [("café", BOX)]}


OUTLINES = {
    "YOLO": {"a.txt": "0 .25 .25 .75 .25 .75 .75 .25 .75"},
    "COCO": {"x.json": coco("0", "a.jpg", segmentation=[np.ravel(CORNERS).tolist()])},
    "LabelMe": {"a.json": {"shapes": [{"label": "0", "points": CORNERS}]}},
    "CVAT": {
        "x.xml": '<annotations><image name="a.jpg">'
        '<box label="0" xtl="15" ytl="0" xbr="25" ybr="20" rotation="90"/></image></annotations>'
    },
}


@pytest.mark.parametrize("files", OUTLINES.values(), ids=OUTLINES)
def test_polygons_and_oriented_boxes_give_an_outline_and_its_box(folder, files):
    sample = folder.add("a.jpg", files=files).load().first()

    [polygon], [box] = sample.polygons.polylines, sample.ground_truth.detections
    assert sorted(np.round(np.multiply(polygon.points[0], (40, 20)), 6).tolist()) == sorted(CORNERS)
    assert box.bounding_box == pytest.approx(BOX)
    assert polygon.instance == box.instance


POSES = {
    "YOLO": {"a.txt": "0 .5 .5 .5 .5 .5 .25 1 0 0 0", "data.yaml": "names: [0]\nkpt_shape: [2, 3]"},
    "YOLO in two dimensions": {
        "a.txt": "0 .5 .5 .5 .5 .5 .25 0 0",
        "data.yaml": "names: [0]\nkpt_shape: [2, 2]",
    },
    "YOLO without settings": {"a.txt": "0 .5 .5 .5 .5 .5 .25 2 0 0 0"},
    "COCO in two files": {
        "instances.json": coco("0", "a.jpg"),
        "person_keypoints.json": coco("0", "a.jpg", keypoints=[20, 5, 2, 0, 0, 0]),
    },
}


@pytest.mark.parametrize("files", POSES.values(), ids=POSES)
def test_poses_give_their_box_and_their_keypoints(folder, files):
    sample = folder.add("a.jpg", files=files).load().first()

    assert folder.boxes() == {"a.jpg": [("0", BOX)]}
    np.testing.assert_array_equal(sample.keypoints.keypoints[0].points, [[0.5, 0.25], [np.nan, np.nan]])
    assert not folder.notes


def test_boxes_follow_an_image_that_was_shrunk_or_is_stored_on_its_side(folder):
    turned, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(turned, "JPEG", exif=exif)
    files = {"big/a.xml": voc("cat", size=(400, 200), box=(100, 50, 300, 150))}
    files |= {"b.jpg": turned.getvalue(), "b.xml": voc("cat", box=(0, 0, 10, 10))}
    folder.add("big/a.jpg", files=files).load()

    assert folder.boxes() == {"big/a.jpg": [("cat", BOX)], "b.jpg": [("cat", [0.5, 0, 0.5, 0.25])]}


BAD_ROWS = {
    "YOLO": {"a.txt": "1 .5 oops\n1 nan .5 .5 .5\n" + YOLO_ROW},
    "VOC": {"a.xml": voc("x", "1").replace("<xmin>10", "<xmin>ten", 1)},
    "COCO": {"a.json": coco("1", "a.jpg") | {"annotations": [{"image_id": 0}, *coco("1")["annotations"]]}},
    "CSV": {"a.csv": 'file,label,x,y,w,h\na.jpg,"1,1,1\na.jpg,1,10,5,20,10\n'},
}


@pytest.mark.parametrize("files", BAD_ROWS.values(), ids=BAD_ROWS)
def test_a_bad_row_costs_that_row_alone(folder, files):
    folder.add("a.jpg", files=files).load()

    assert folder.boxes() == {"a.jpg": [("1", BOX)]}
    assert "Rows that cannot be read" in folder.notes


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels/bad.txt", "1 0.5 oops", "not YOLO's"),
        ("bad.xml", "<annotation><size>", "not valid XML"),
        ("labels.json", json.dumps(coco("cat", "bad.jpg"))[:-5], "not valid JSON"),
        ("labels/bad.txt", "Car 0 0 -1.5 599 156 629 189 2.8 2.6 12 0.4 1.4 69 -1.5", "KITTI"),
        ("export.json", [{"image": "bad.jpg", "from_name": "label"}], "Label Studio"),
        ("labels.xlsx", "", "save it as CSV"),
        ("labels.csv", "file,label\nelsewhere.jpg,cat", "no column names images"),
        ("labels/nobody.txt", YOLO_ROW, "without an image"),
    ],
)
def test_a_label_file_that_is_not_used_is_named_with_the_cause(folder, name, content, cause):
    folder.add("images/good.jpg", "images/bad.jpg", files={"labels/good.txt": YOLO_ROW, name: content}).load()

    assert folder.boxes() == {"images/bad.jpg": [], "images/good.jpg": [("1", BOX)]}
    [line] = [line for line in folder.notes.splitlines() if name in line]
    assert cause in line


def test_of_two_formats_the_commoner_is_read_unless_the_user_chooses(folder):
    folder.add("a.jpg", "b.jpg", files={"a.txt": YOLO_ROW, "b.txt": YOLO_ROW, "a.xml": voc("cat")})

    assert tags_and_classes(folder) == {"a.jpg": ["1"], "b.jpg": ["1"]}
    assert "a.xml" in folder.notes
    assert folder.load(labels="voc").values("ground_truth.detections.label") == [["cat"], ["1"]]


def test_lists_of_classes_that_disagree_are_named_and_empty_files_are_no_trouble(folder, caplog):
    files = {
        "labels/a.txt": YOLO_ROW,
        "labels/b.txt": "",
        "labels/classes.txt": "cat\ndog",
        "old.names": "dog\ncat",
    }
    folder.add(
        "images/a.jpg", "images/b.jpg", files=files | {"none.json": {"images": [], "annotations": []}}
    ).load()

    [note] = folder.notes.splitlines()
    assert note.endswith("old.names (labels takes labels/classes.txt)")
    assert not caplog.records


def test_an_ambiguous_name_is_reported_and_not_guessed(folder):
    folder.add("x/1.jpg", "y/1.jpg", "2.jpg", files={"labels.json": coco("cat", "1.jpg", "2.jpg")})

    assert not folder.load(labels="none").count("ground_truth.detections")
    assert "1.jpg in labels.json" in folder.notes


def test_captions_and_other_sidecars_are_not_boxes(folder):
    sidecars = {"cats/1.txt": "A cat on a mat", "cats/1.xml": "<exposure/>", "cats/1.json": "{}"}

    dataset = folder.add("cats/1.jpg", "dogs/2.jpg", files=sidecars).load()

    assert dataset.values("ground_truth.label") == ["cats", "dogs"]


TABLES = {
    "stems": {"labels.csv": "image_id,label\n007,rust\n8,scab\n"},
    "numbers as a spreadsheet leaves them": {"labels.csv": "id,diagnosis,age\n7,rust,50\n8.0,scab,60\n"},
    "no header": {"labels.tsv": "007.jpg\trust\n8.jpg\tscab\n"},
    "a title": {"labels.csv": "Leaves,,\n,,\nfile,class,note\n007.jpg,rust,\n8.jpg,scab,\n"},
    "a column for each class": {"_classes.csv": "filename, rust, scab\n007.jpg, 1, 0\n8.jpg, 0, 1\n"},
    "JSONL": {
        "m.jsonl": '# v2\n{"file_name": "img/007.jpg", "label": "rust"}\n'
        '{"file_name": "8.jpg", "label": "scab"}'
    },
}


@pytest.mark.parametrize("files", TABLES.values(), ids=TABLES)
def test_classes_in_a_table(folder, files):
    dataset = folder.add("img/007.jpg", "img/8.jpg", files=files).load()

    assert dataset.values("ground_truth.label") == ["rust", "scab"]


def test_a_table_gives_splits_and_patients_and_the_user_chooses_its_column(folder):
    table = "file,label,view,split,patient_id\na.jpg,flu,PA,train,1\nb.jpg,none,AP,test,2\n"
    submission = "file,label\na.jpg,0\nb.jpg,0\n"
    dataset = folder.add(
        "a.jpg", "b.jpg", files={"meta.csv": table, "sample_submission.csv": submission}
    ).load()

    assert dataset.values(["ground_truth.label", "tags", "series"]) == (
        ["flu", "none"],
        [["train"], ["test"]],
        ["1", "2"],
    )
    assert "'view'" in folder.notes
    assert folder.load(labels="view").values("ground_truth.label") == ["PA", "AP"]


def test_the_account_counts_by_split_and_class_and_names_every_fault(folder):
    files = {"train/labels/a.txt": YOLO_ROW * 2 + "5 .5 .5 0 .5", "classes.txt": "cat\ndog"}
    unlabelled = [f"val/images/{number:02}.jpg" for number in range(30)]
    account = el.load_account(folder.add("train/images/a.jpg", *unlabelled, files=files).load())

    assert (account.images, account.classes) == ({"train": 1, "val": 30}, {"train": {"dog": 2, "5": 1}})
    assert account.problems == {
        "Class ids that are not in the list of classes, so they go by number": [
            "5 (1 object, as in train/labels/a.txt)"
        ],
        "Images without labels": unlabelled,
        "Label files that give one box twice": ["train/labels/a.txt"],
        "Label files with a box of no area": ["train/labels/a.txt"],
    }
    assert unlabelled[-1] in str(account)
    notes = folder.notes
    folder.load()
    assert folder.notes == notes


def test_more_boxes_than_a_sample_holds_cost_that_image_alone(folder):
    folder.add("a.jpg", "b.jpg", files={"a.txt": YOLO_ROW * 120_000, "b.txt": YOLO_ROW}).load()

    assert folder.boxes() == {"a.jpg": [], "b.jpg": [("1", BOX)]}
    assert "more objects than a sample can hold" in folder.notes
    assert folder.export() == folder.files()


def test_the_account_of_ships(pack, delete_new_datasets):
    problems = el.load_account(Folder(pack("ships")).load()).problems

    assert len(problems["Images without labels"]) == 88
    assert len(problems["Label files without an image"]) == 34
    [unknown] = [names for problem, names in problems.items() if problem.startswith("Class ids")]
    assert [name.split()[0] for name in unknown] == ["1", "2", "3", "4"]


def test_real_coco_equals_fiftyones_own_import(pack, delete_new_datasets):
    root = pack("coco-masks")
    theirs = fo.Dataset.from_dir(
        dataset_type=fo.types.COCODetectionDataset,
        data_path=str(root / "val2017"),
        labels_path=str(root / "annotations/instances_val2017.json"),
        label_types="segmentations",
        label_field="ground_truth",
        progress=False,
    )

    ours = Folder(root).load()

    assert ours.count_sample_tags() == {"train2017": 100 - len(theirs), "val2017": len(theirs)}
    for expected in theirs.exists("ground_truth"):
        pairs = zip(
            ours[expected.filepath].ground_truth.detections, expected.ground_truth.detections, strict=True
        )
        for found, wanted in pairs:
            assert (found.label, found.supercategory) == (wanted.label, wanted.supercategory)
            assert found.bounding_box == pytest.approx(wanted.bounding_box)
            np.testing.assert_array_equal(found.mask, wanted.mask)
