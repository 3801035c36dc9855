"""Exporting in a format other than the source's."""

import json
from pathlib import Path
from xml.etree import ElementTree

import fiftyone as fo
import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO
from pydicom.data import get_testdata_file

import eigenlens as el
from support.folders import BOX, MASK, YOLO_ROW, Folder, coco, files_in, voc, write_video

NAMES = "names: [zebra, '<ant & co>', unused, moth]"


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_a_conversion_keeps_every_image_split_class_and_box(folder, format):
    images = [
        "train/x/1.jpg",
        "train/x/1.png",
        "train/y/1.jpg",
        "train/y/1-2.jpg",
        "valid/1.jpg",
        "stray.jpg",
    ]
    labels = {
        f"{image}.json": {
            "shapes": [{"label": f"<{n} & é>", "shape_type": "rectangle", "points": [[n, 1], [33, 17]]}]
        }
        for n, image in enumerate(images)
    }
    folder.add(*images, files=labels).load()

    def summary(of):
        boxes, files = of.boxes(), of.files()
        return sorted((boxes[path], tags, files[path]) for path, tags in of.values("tags").items())

    folder.export(format=format)

    assert summary(folder.reimport()) == summary(folder)
    assert len(summary(folder)) == 6


def test_class_ids_and_order_survive_two_conversions(folder):
    folder.add(
        "train/a.jpg",
        "val/b.jpg",
        files={"train/a.txt": "3 .5 .5 .5 .5", "val/b.txt": YOLO_ROW, "data.yaml": NAMES},
    ).load()

    written = json.loads(folder.export(format="coco")["train/labels.json"])
    assert [(each["id"], each["name"]) for each in written["categories"]] == list(
        enumerate(yaml.safe_load(NAMES)["names"])
    )

    files = Folder(folder.out.rename(folder.root / "../as-coco").resolve())
    files.load()
    exported = files.export(format="yolo")
    names = dict(enumerate(yaml.safe_load(NAMES)["names"]))
    assert yaml.safe_load(exported["dataset.yaml"]) == {
        "train": "images/train",
        "val": "images/val",
        "names": names,
    }
    assert exported["labels/train/a.txt"] == b"3 0.5 0.5 0.5 0.5\n"


def test_a_dataset_that_has_no_folder_keeps_its_declared_order_and_gets_train_and_val(dataset, tmp_path):
    dataset.default_classes = ["unseen", *reversed(dataset.distinct("objects.detections.label"))]

    with pytest.warns(el.ResultWarning) as notes:
        el.export_cleaned(dataset, tmp_path, format="yolo")

    settings = yaml.safe_load((tmp_path / "dataset.yaml").read_text())
    assert list(settings["names"].values()) == dataset.default_classes
    assert (
        len(list((tmp_path / settings["val"]).iterdir()))
        == len(list((tmp_path / settings["train"]).iterdir()))
        == 80
    )
    assert "no val split" in " ".join(str(note.message) for note in notes)


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ("0 0.2 0.2 0.6 0.1 0.8 0.5 0.5 0.9\n", "polygons"),
        ("0 0.5 0.5 0.5 0.5 0.4 0.3 1 0 0 0 0.6 0.6 2\n", None),
    ],
)
def test_polygons_and_poses_go_through_coco_and_back(folder, row, field):
    folder.add("a.jpg", files={"a.txt": row}).load()
    folder.export(format="voc")
    assert "VOC cannot hold" in folder.notes

    folder.export(format="coco")
    copy = Folder(folder.out.rename(folder.root.with_name("as-coco")))
    copy.load()

    assert copy.export(format="yolo", label_field=field)["labels/unsplit/a.txt"].decode() == row


@pytest.mark.parametrize("edited", ["ground_truth.detections", "polygons.polylines"])
def test_an_edit_of_a_box_or_its_polygon_reaches_both(folder, edited):
    rows = "".join(f"0 .{n} .1 .{n + 1} .1 .{n + 1} .5\n" for n in (1, 3, 5))
    dataset = folder.add("a.jpg", files={"a.txt": rows, "classes.txt": "cat\ndog"}).load()
    dataset.set_values(f"{edited}.label", [["cat", "dog", "cat"]])
    dataset.delete_labels(ids=dataset.values(f"{edited}.id")[0][:1])

    polygons = folder.export(format="yolo", label_field="polygons")["labels/unsplit/a.txt"]
    boxes = json.loads(folder.export(format="coco")["labels.json"])["annotations"]

    assert [row.split()[0] for row in polygons.decode().splitlines()] == ["1", "0"]
    assert [each["category_id"] for each in boxes if "segmentation" in each] == [1, 0]


def test_a_few_polygons_or_lone_points_leave_the_boxes_as_boxes(folder):
    box = {"label": "cat", "shape_type": "rectangle", "points": [[10, 5], [30, 15]]}
    others = [
        {"label": "cat", "points": [[10, 5], [30, 5], [30, 15]]},
        {"label": "eye", "shape_type": "point", "points": [[9, 9]]},
    ]
    folder.add("a.jpg", files={"a.json": {"shapes": [box, box, *others]}}).load()

    exported = folder.export(format="yolo")

    assert exported["labels/unsplit/a.txt"] == b"0 0.5 0.5 0.5 0.5\n" * 3
    assert yaml.safe_load(exported["dataset.yaml"])["names"] == {0: "cat"}
    assert "belong to no box" in folder.notes


def test_a_pose_dataset_that_is_written_anew_keeps_its_flips(folder):
    settings = "names: [cat]\nkpt_shape: [2, 3]\nflip_idx: [1, 0]"
    folder.add(
        "a.jpg", files={"a.txt": "0 .5 .5 .5 .5 .4 .4 2 .6 .4 2", "data.yaml": settings}
    ).load().tag_samples("val")

    assert yaml.safe_load(folder.export(format="yolo")["dataset.yaml"])["flip_idx"] == [1, 0]


def test_an_edited_mask_is_written_in_place_of_its_polygon(folder):
    sample = (
        folder.add("a.jpg", files={"x.json": coco("cat", "a.jpg", segmentation=[[10, 5, 30, 5, 30, 15]])})
        .load()
        .first()
    )
    sample.ground_truth.detections[0].mask = np.ones((10, 20), bool)
    sample.save()

    folder.export(format="coco")

    written = COCO(folder.out / "labels.json")
    assert written.annToMask(written.anns[1])[5:15, 10:30].all()
    assert written.anns[1]["area"] == 200


def test_sizes_come_from_our_decoder(folder):
    scan = Path(get_testdata_file("CT_small.dcm", download=False)).read_bytes()
    folder.add(files={"scan.dcm": scan, "scan.txt": YOLO_ROW}).load()

    written = ElementTree.fromstring(folder.export(format="voc")["labels/scan.xml"])

    assert [written.findtext(path) for path in ("size/width", "object/bndbox/xmax")] == ["128", "96"]


def test_a_table_becomes_class_folders(folder):
    table = "file,label\ntrain/a.jpg,cat\ntest/a.jpg,dog\n"
    folder.add("train/a.jpg", "test/a.jpg", "loose.jpg", files={"labels.csv": table}).load()

    assert sorted(folder.export(format="class-folders")) == [
        "test/dog/a.jpg",
        "train/cat/a.jpg",
        "unsplit/_unlabeled/loose.jpg",
    ]
    copy = folder.reimport()
    assert copy.dataset.values(["tags", "ground_truth.label"]) == (
        [["test"], ["train"], []],
        ["dog", "cat", None],
    )


@pytest.mark.usefixtures("brief_training")
def test_no_export_holds_an_absolute_path_and_each_opens_again(folder, tmp_path):
    images = [f"images/{number}.tif" for number in range(12)]
    folder.add(*images, files={"labels/0.xml": voc("cat"), "masks/1.png": MASK, "images/bad.png": "x"})
    write_video(folder.root / "v.avi", seconds=1)
    el.survey(folder.load(), progress=False)
    el.compute_signals(folder.view(*images), key="some", progress=False)
    el.tag_for_removal(folder.view("images/bad.png", "images/2.tif"))

    private = [str(path).lstrip("/").encode() for path in (tmp_path, fo.config.default_dataset_dir)]

    for format in ("source", "fiftyone", "images", "coco", "yolo", "voc"):
        folder.export(format=format)
        for name, content in files_in(folder.out).items():
            assert not any(path in name.encode() + content for path in private), (format, name)
        assert len(folder.reimport().dataset) == 12


def test_a_fiftyone_export_opens_with_its_fields_and_runs_wherever_it_is_put(folder, tmp_path):
    dataset = folder.add(
        *(f"{n}.jpg" for n in range(12)), files={"0.txt": YOLO_ROW, "data.yaml": NAMES}
    ).load()
    run = el.compute_eigenimages(dataset, n_components=2, progress=False)
    el.tag_for_removal(folder.view("5.jpg"))
    folder.export(format="fiftyone")

    copy = Folder(folder.out.rename(tmp_path / "elsewhere"))
    opened = copy.load()

    assert opened.values(run.fields) == el.without_removed(dataset).values(run.fields)
    assert copy.boxes()["data/0.jpg"] == [("<ant & co>", BOX)]
    applied = el.load_run(opened, run.key).apply(opened, progress=False)
    assert opened.values(applied.fields[0]) == pytest.approx(
        el.without_removed(dataset).values(run.fields[0]), abs=1e-3
    )
    assert copy.load() is opened
    assert len(opened) == 11
    assert "samples.json" in copy.export()
