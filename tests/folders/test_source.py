"""Exporting a folder's own files."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import fiftyone as fo
import pytest
from fiftyone import ViewField as F
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

import eigenlens as el
from support.folders import BOX, MASK, YOLO_ROW, Folder, coco, files_in, picture, write_video

CLASSES = ["cat", "dog", "café & co"]


@dataclass
class Drawn:
    """An image, with the class and the left edge of each object."""

    split: str
    stem: str
    objects: list

    def __post_init__(self):
        self.content = picture("a.jpg")


def yolo_files(images):
    files = {"data.yaml": f"names: {json.dumps(CLASSES)}\n"}
    for each in images:
        rows = (f"{CLASSES.index(label)} {(left + 5) / 40} .5 .25 .5\n" for label, left in each.objects)
        files[f"{each.split}/labels/{each.stem}.txt"] = "".join(rows)
    return files


def voc_files(images):
    box = "<xmin>{}</xmin><ymin>5</ymin><xmax>{}</xmax><ymax>15</ymax>"
    row = "\n\t<object><name>{}</name><pose/><bndbox>" + box + "</bndbox></object>"
    return {
        f"{each.split}/Annotations/{each.stem}.xml": "<annotation>\n\t<!-- é -->"
        + "".join(row.format(label.replace("&", "&amp;"), left, left + 10) for label, left in each.objects)
        + "\n</annotation>"
        for each in images
    }


def labelme_files(images):
    def shape(label, left):
        return {"label": label, "points": [[left, 5], [left + 10, 15]], "shape_type": "rectangle"}

    return {
        f"{each.split}/images/{each.stem}.json": json.dumps(
            {"shapes": [shape(*one) for one in each.objects], "v": 5}
        )
        for each in images
    }


def coco_files(images):
    content = {
        "images": [{"id": path_of(each), "file_name": path_of(each)} for each in images],
        "annotations": [
            {"image_id": path_of(each), "category_id": 10 * CLASSES.index(label), "bbox": [left, 5, 10, 10]}
            for each in images
            for label, left in each.objects
        ],
        "categories": [{"id": 10 * number, "name": name} for number, name in enumerate(CLASSES)],
    }
    return {"coco.json": json.dumps(content)}


def cvat_files(images):
    def element(each):
        row = '\n  <box label="{}" xtl="{}" ytl="5" xbr="{}" ybr="15"/>'
        boxes = "".join(
            row.format(label.replace("&", "&amp;"), left, left + 10) for label, left in each.objects
        )
        return f'\n <image name="{path_of(each)}">{boxes}\n </image>'

    return {"cvat.xml": f"<annotations>{''.join(map(element, images))}\n</annotations>"}


def table_files(images):
    rows = (f'{path_of(each)},"{label}",{left},5,10,10\n' for each in images for label, left in each.objects)
    return {"boxes.csv": "path,label,x,y,w,h\n" + "".join(rows)}


def path_of(image):
    return f"{image.split}/images/{image.stem}.jpg"


WRITERS = [yolo_files, voc_files, labelme_files, coco_files, cvat_files, table_files]


def lay_out(root, images, writers, extras, encoding, newline):
    """Write a dataset from nothing. Doing so with fewer images gives what an export must equal."""
    texts = {"README.md": "Mine\n", ".gitignore": "*.pyc\n"}
    for write in writers:
        texts |= write(images)
    files = {path_of(each): each.content for each in images}
    if "lists" in extras:
        texts["all.txt"] = "".join(f"./{path_of(each)}\n" for each in images)
    if "captions" in extras:
        texts |= {f"{each.split}/images/{each.stem}.caption": "A pet" for each in images}
    if "masks" in extras:
        files |= {f"{each.split}/masks/{each.stem}.png": MASK for each in images}
    saved = {name: text.replace("\n", newline).encode(encoding) for name, text in texts.items()}
    return Folder(root).add(files=files | saved)


@given(st.data())
@settings(max_examples=60)
def test_an_export_is_the_source_less_what_was_removed(data):
    places = st.tuples(st.sampled_from(["train", "valid"]), st.sampled_from(["a", "b", "1", "é x", "c.v2"]))
    objects = st.lists(
        st.tuples(st.sampled_from(CLASSES), st.sampled_from([0, 10, 20, 30])),
        max_size=3,
        unique_by=lambda each: each[1],
    )
    images = [
        Drawn(*place, data.draw(objects))
        for place in data.draw(st.lists(places, min_size=1, max_size=5, unique=True))
    ]
    style = (
        data.draw(st.lists(st.sampled_from(WRITERS), max_size=2, unique=True)),
        data.draw(st.sets(st.sampled_from(["lists", "captions", "masks"]))),
        data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
        data.draw(st.sampled_from(["\n", "\r\n"])),
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = lay_out(Path(scratch, "source"), images, *style)
        dataset = folder.load()
        try:
            assert folder.export() == folder.files()

            kept = [each for each in images[:-1] if data.draw(st.booleans())] + images[-1:]
            el.tag_for_removal(folder.view(*(path_of(each) for each in images if each not in kept)))
            if style[0] and any(each.objects for each in images):
                left = data.draw(st.sampled_from([0, 10, 20, 30]))
                is_there = (F("ground_truth.bounding_box")[0] - left / 40).abs() < 0.01
                el.tag_for_removal(dataset.to_patches("ground_truth").match(is_there))
                for each in kept:
                    each.objects = [one for one in each.objects if one[1] != left]
            assert folder.export() == lay_out(Path(scratch, "expected"), kept, *style).files()
        finally:
            dataset.delete()


@pytest.mark.parametrize("write", WRITERS)
def test_a_changed_class_and_a_deleted_object_are_written(folder, tmp_path, write):
    image = Drawn("train", "a", [("cat", 0), ("dog", 10), ("cat", 20)])
    sample = lay_out(folder.root, [image], [write], (), "utf-8", "\n").load().first()
    del sample.ground_truth.detections[0]
    sample.ground_truth.detections[1].label = CLASSES[2]
    sample.save()

    folder.export(sample.dataset)

    assert folder.reimport().boxes()[path_of(image)] == [
        ("dog", [0.25, 0.25, 0.25, 0.5]),
        (CLASSES[2], [0.5, 0.25, 0.25, 0.5]),
    ]


def test_a_changed_class_moves_its_image_or_changes_its_cell(folder):
    folder.add(
        "cat/1.jpg", "dog/1.jpg", "x/a.jpg", files={"x/table.csv": "file;label;note\r\na.jpg;cat;é\r\n"}
    ).load()
    before = folder.files()
    folder.view("cat/1.jpg", "x/a.jpg").set_values("ground_truth.label", ["dog", "a;b"])

    assert folder.export() == {
        "dog/1.jpg": before["dog/1.jpg"],
        "dog/1-2.jpg": before["cat/1.jpg"],
        "x/a.jpg": before["x/a.jpg"],
        "x/table.csv": 'file;label;note\r\na.jpg;"a;b";é\r\n'.encode(),
    }


def test_a_changed_class_takes_its_mask_along_or_changes_its_flags(folder):
    masks = {"masks/cat/1.png": MASK, "masks/dog/2.png": MASK}
    flags = {"images/_classes.csv": "filename,cat,dog\n3.jpg,1,0\n"}
    folder.add("images/cat/1.jpg", "images/dog/2.jpg", "images/3.jpg", files=masks | flags).load()
    folder.view("images/cat/1.jpg", "images/3.jpg").set_values("ground_truth.label", ["dog", "dog"])

    exported = folder.export()

    assert exported["images/_classes.csv"] == b"filename,cat,dog\n3.jpg,0,1\n"
    assert {"images/dog/1.jpg", "masks/dog/1.png"} <= set(exported)
    assert len(exported) == len(folder.files())


def move_a_box(sample):
    sample.ground_truth.detections[0].bounding_box = [0, 0, 0.5, 0.5]


def add_a_box(sample):
    sample.ground_truth.detections.append(fo.Detection(label="dog", bounding_box=[0, 0, 0.5, 0.5]))


def invent_a_class(sample):
    sample.ground_truth.detections[0].label = "fox"


def change_the_split(sample):
    sample.tags = ["test"]


@pytest.mark.parametrize("edit", [move_a_box, add_a_box, invent_a_class, change_the_split])
def test_an_edit_that_the_source_cannot_hold_is_refused_and_the_named_format_writes_it(folder, edit):
    sample = (
        folder.add("train/a.jpg", files={"train/a.txt": YOLO_ROW, "classes.txt": "cat\ndog"}).load().first()
    )
    edit(sample)
    sample.save()

    with pytest.raises(el.InputError, match="format='yolo'"):
        folder.export()
    assert not folder.out.exists()

    folder.export(format="yolo")
    copy = folder.reimport()
    assert list(copy.boxes().values()) == list(folder.boxes().values())
    assert copy.dataset.first().tags == sample.tags


def test_labels_that_stay_behind_are_named(folder):
    dataset = folder.add("a.jpg", files={"a.txt": YOLO_ROW}).load()
    el.compute_density_maps(dataset, "ground_truth", progress=False)
    folder.export()
    assert not folder.notes

    dataset.set_values("predictions", [fo.Detections()])
    dataset.set_values("ground_truth.detections.occluded", [[True]])
    assert folder.export() == folder.files()
    assert "predictions, ground_truth.detections.occluded" in folder.notes

    dataset.rename_sample_field("ground_truth", "boxes")
    with pytest.raises(el.InputError, match="renamed"):
        folder.export()


def test_tagging_an_objects_polygon_removes_the_whole_object(folder):
    triangle = "0 .2 .2 .6 .2 .4 .8\n"
    dataset = folder.add("a.jpg", files={"a.txt": triangle + YOLO_ROW}).load()
    dataset.tag_labels("remove", "polygons")

    assert el.without_removed(dataset).count("ground_truth.detections") == 1
    assert folder.export()["a.txt"] == YOLO_ROW.encode()


def test_a_view_exports_its_samples_and_hidden_folders_stay_behind(folder):
    folder.add(
        "cat/a.jpg", "dog/b.jpg", files={".git/HEAD": "x", "dog/._b.jpg": "x", "tools/run.py": "x"}
    ).load()
    (folder.root / "empty").mkdir()

    assert sorted(folder.export(folder.view("cat/a.jpg"))) == ["cat/a.jpg", "tools/run.py"]
    assert sorted(path.name for path in folder.out.iterdir()) == ["cat", "empty", "removed.csv", "tools"]


def test_links_share_the_images_but_not_the_labels(folder):
    folder.add("a.jpg", files={"a.txt": YOLO_ROW}).load()

    assert folder.export(link=True) == folder.files()
    assert [(folder.out / name).samefile(folder.root / name) for name in ("a.jpg", "a.txt")] == [True, False]


def test_changes_on_disk_since_the_import_bring_no_removed_image_back(folder):
    folder.add("cat/a.jpg", "cat/b.jpg", "dog/c.jpg").load()
    el.tag_for_removal(folder.view("cat/a.jpg"))
    (folder.root / "cat").rename(folder.root / "cats")

    assert sorted(folder.add("dog/new.jpg").export()) == ["cats/b.jpg", "dog/c.jpg", "dog/new.jpg"]
    assert "unreviewed: dog/new.jpg" in folder.notes


def test_files_that_point_outside_the_export_are_named(folder):
    files = {"data.yaml": f"path: {folder.root}\nnames: [cat]", "via.json": {"_via_": {"filename": "a.jpg"}}}
    folder.add("a.jpg", "b.jpg", files=files).load()
    el.tag_for_removal(folder.view("a.jpg"))

    folder.export()

    assert "still name removed images: via.json" in folder.notes
    assert "old images: data.yaml" in folder.notes


def test_a_video_goes_only_with_all_its_frames(folder):
    for seconds in (2, 3):
        write_video(folder.root / f"{seconds}.avi", seconds)
    el.tag_for_removal(folder.load().limit(3))

    assert folder.export() == {"3.avi": folder.files()["3.avi"]}
    assert "whole: 3.avi" in folder.notes
    assert "3.avi#t=0.0" in (folder.out / "removed.csv").read_text()


def test_an_export_of_an_export_continues_its_list(folder):
    folder.add("a.jpg", "b.jpg", "c.jpg").load()
    el.tag_for_removal(folder.view("a.jpg"))
    folder.export()
    second = Folder(folder.out.rename(folder.root.with_name("second")))
    el.tag_for_removal(second.load().limit(1))

    assert not second.notes
    assert list(second.export()) == ["c.jpg"]
    assert [line.split(",")[1] for line in (second.out / "removed.csv").read_text().splitlines()[1:]] == [
        "a.jpg",
        "b.jpg",
    ]


def test_the_sources_own_format_by_name_is_the_source(folder):
    folder.add("x/a.jpg", files={"x.json": coco("cat", "a.jpg", area=7), "LICENSE": "CC0"}).load()

    assert folder.export(format="coco") == folder.files()
    assert folder.reimport().boxes() == {"x/a.jpg": [("cat", BOX)]}


@pytest.mark.parametrize("name", ["ships", "coco-masks"])
def test_real_folders_come_out_byte_for_byte(pack, tmp_path, delete_new_datasets, name):
    el.export_cleaned(Folder(pack(name)).load(), tmp_path / "out", progress=False)

    exported = files_in(tmp_path / "out")
    del exported["removed.csv"]
    assert exported == files_in(pack(name))


def test_pycocotools_reads_a_filtered_set(pack, tmp_path, delete_new_datasets):
    dataset = Folder(pack("coco-masks")).load()
    el.tag_for_removal(dataset.match_tags("val2017").limit(5))
    el.tag_for_removal(dataset.to_patches("ground_truth").match(F("ground_truth.label") == "person").skip(9))
    el.export_cleaned(dataset, tmp_path / "out", progress=False)
    kept = el.without_removed(dataset).match_tags("val2017")

    before, after = (
        COCO(root / "annotations/instances_val2017.json") for root in (pack("coco-masks"), tmp_path / "out")
    )
    assert (len(after.imgs), len(after.anns)) == (45, kept.count("ground_truth.detections"))
    assert after.cats == before.cats
    assert all(
        entry == before.anns[id_] and after.annToMask(entry).any() for id_, entry in after.anns.items()
    )
    assert set(COCO(tmp_path / "out/annotations/person_keypoints_val2017.json").anns) <= set(after.anns)
