import json
import re

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image

import eigenlens as el
from eigenlens.plugin.workflows.check import current_findings
from support.datasets import blobs, dataset_of, repeating_dataset, write_images
from support.folders import YOLO_ROW, picture


def found(samples):
    """Give the findings of the runs that are there already, by name."""
    return {finding.name: finding for finding in current_findings(samples).findings}


def labelled(paths, labels, splits=None, **columns):
    classes = [label and fo.Classification(label=label) for label in labels]
    tags = {"tags": [[split] for split in splits]} if splits else {}
    return dataset_of(paths[: len(labels)], ground_truth=classes, **tags, **columns)


def test_a_sound_dataset_gets_one_calm_line_and_nothing_is_computed_twice(blob_paths):
    dataset = labelled(blob_paths, ["a", "b"] * 40, ["train"] * 60 + ["val"] * 20)
    el.tag_to_keep(dataset)

    result = el.check(dataset)

    assert str(result) == "Nothing wrong was found in 80 images."
    assert el.list_runs(dataset) == ["compare_val", "copy", "edge", "mean", "signal"]
    before = [el.load_run(dataset, key).header.model_id for key in el.list_runs(dataset)]
    el.check(dataset)
    assert [el.load_run(dataset, key).header.model_id for key in el.list_runs(dataset)] == before

    dataset.take(10, seed=0).match_tags("train").set_field("tags", ["val"]).save()
    el.check(dataset)
    assert el.load_run(dataset, "compare_val").sides[1].size == len(dataset.match_tags("val")) > 20


def test_a_refusal_is_noted_and_a_crash_is_not_taken_for_a_sound_dataset(blob_paths, monkeypatch):
    with pytest.warns(el.ResultWarning, match="No run 'edge': 8 images are too few"):
        el.check(dataset_of(blob_paths[:8]))
    monkeypatch.setattr("eigenlens.plugin.analyses.copies.group_copies", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        el.check(dataset_of(blob_paths[:8]))


def test_a_leak_goes_when_one_side_is_removed_and_not_when_it_is_kept(tmp_path):
    dataset = repeating_dataset(tmp_path)
    run = el.find_copies(dataset)

    findings = found(dataset)

    assert list(findings) == ["leak", "copy", "conflicting_labels", "missing_class test"]
    leak = findings["leak"]
    assert (leak.severity, leak.count) == ("error", 2)
    assert leak.files == leak.view.values("filepath") == [dataset.values("filepath")[at] for at in (0, 20)]
    assert (findings["copy"].count, findings["conflicting_labels"].count) == (3, 2)
    assert "leak" not in found(dataset.match_tags("train"))
    el.tag_to_keep(leak.view)
    assert "leak" in found(dataset)
    el.undo_decision(dataset)
    el.tag_for_removal(run.leaked)
    assert "leak" not in found(dataset)


def test_a_leak_goes_when_its_file_is_deleted_from_the_folder(folder):
    twice = picture(size=(64, 64))
    el.find_copies(folder.add("train/b.png", files={"train/a.png": twice, "test/a.png": twice}).load())
    assert list(found(folder.dataset)) == ["leak"]

    (folder.root / "train/a.png").unlink()

    [gone] = found(folder.load()).values()
    assert (gone.severity, gone.files) == ("warning", ["train/a.png"])


def test_a_dismissed_finding_stays_away_until_other_samples_join_it(blob_paths):
    dataset = labelled(blob_paths, ["a", "b", None, None])
    found(dataset)["unlabelled"].dismiss()
    el.tag_for_removal(dataset.skip(3))

    result = current_findings(dataset)
    assert (result.findings, [finding.count for finding in result.dismissed]) == ([], [1])
    result.dismissed[0].restore()
    assert list(found(dataset)) == ["unlabelled"]

    found(dataset)["unlabelled"].dismiss()
    el.tag_for_removal(dataset.skip(2).limit(1))
    dataset.add_sample(fo.Sample(str(blob_paths[9])))
    assert found(dataset)["unlabelled"].files == [str(blob_paths[9])]


@pytest.mark.parametrize(
    ("labels", "splits", "expected"),
    [
        ([None] * 4, None, {}),
        (["a"] * 19 + [None], None, {"unlabelled": ("warning", 1)}),
        (["a", "a", None, None], ["train", "train", "test", "test"], {}),
        (["a", "a", None, None], ["train", "train", "val", "val"], {"unlabelled": ("error", 2)}),
        (["a", "a", "a", "b"], ["train", "train", "val", "val"], {"missing_class train": ("error", 1)}),
        (["a", "b", "b", "a"], ["Train", "Train", "Train", "val2"], {"missing_class val2": ("warning", 2)}),
    ],
)
def test_labels_and_classes_that_are_missing(blob_paths, labels, splits, expected):
    findings = found(labelled(blob_paths, labels, splits))
    assert {name: (each.severity, each.count) for name, each in findings.items()} == expected


@pytest.mark.parametrize(
    ("field", "values", "labels", "severity"),
    [
        ("patient", ["ann", "bo", "bo", "cy"], "aaaa", "error"),
        ("series", ["0001TP", "0006R0", "0006R0", "Seq05"], "aaaa", "error"),
        ("series", ["DSC", "IMG", "IMG", "scan"], "aaaa", "warning"),
        ("patient", ["ann", "bo", "cy", "di"], "aaaa", None),
        ("person", ["ann", "bo", "bo", "ann"], "abba", None),
    ],
)
def test_a_patient_in_two_splits(blob_paths, field, values, labels, severity):
    dataset = labelled(blob_paths, labels, ["train", "train", "test", "test"], **{field: values})
    finding = found(dataset).get("shared_unit")
    assert (finding and finding.severity) == severity
    if finding:
        assert finding.view.values(field) == values[1:3]


def test_the_problems_of_an_import_lead_to_their_samples_and_go_when_mended(folder):
    names = [f"train/images/{letter}.png" for letter in "abc"]
    files = {
        "data.yaml": "names: [cat, dog]",
        "train/labels/a.txt": f"{YOLO_ROW}7 0.5 0.5 0.2 0.2\n",
        "train/labels/b.txt": f"{YOLO_ROW}1 0.5 oops\n",
        "train/labels/c.txt": "",
        "train/labels/lost.txt": YOLO_ROW,
    }
    dataset = folder.add(*names, files=files).load()

    unknown, bad_row, orphan = found(dataset).values()

    assert (unknown.kind, unknown.severity, unknown.files) == (
        "unknown_class",
        "error",
        [f"{folder.root}/{names[0]}"],
    )
    assert (bad_row.severity, bad_row.files) == ("error", [f"{folder.root}/{names[1]}"])
    assert (orphan.severity, orphan.files, len(orphan.view)) == ("warning", ["train/labels/lost.txt"], 0)
    el.tag_for_removal(dataset.to_patches("ground_truth").match({"ground_truth.label": "7"}))
    el.tag_for_removal(bad_row.view)
    assert list(found(dataset)) == [orphan.name]


@pytest.mark.parametrize("cue", ["size", "format", None])
def test_a_size_or_format_that_gives_the_class_away(tmp_path, cue):
    rng, paths = np.random.default_rng(0), []
    for number, pixels in enumerate(blobs(90)):
        is_marked = number % 3 == 0
        side = 40 if cue == "size" and is_marked else rng.choice([32, 36, 44, 48])
        is_png = is_marked if cue == "format" else rng.random() < 0.5
        paths.append(tmp_path / f"{number}.{'png' if is_png else 'jpg'}")
        Image.fromarray(pixels).resize((side, side)).save(paths[-1])
    dataset = labelled([*paths, tmp_path / "gone.png"], [*"abc" * 30, "a"])
    el.compute_signals(dataset)

    findings = found(dataset)

    assert findings.pop("unreadable").files == [str(tmp_path / "gone.png")]
    assert {name: each.severity for name, each in findings.items()} == (
        {f"shortcut {cue}": "error"} if cue else {}
    )
    assert all("'a' (AUC 1.00" in finding.text for finding in findings.values())


@pytest.mark.parametrize(("has_background", "severity"), [(True, "error"), (False, "warning")])
def test_a_telling_border_is_an_error_unless_it_is_the_subject(tmp_path, has_background, severity):
    images = (
        blobs(60) if has_background else np.random.default_rng(0).integers(0, 200, (60, 32, 32), np.uint8)
    )
    images[::2, :3] += 40
    dataset = labelled(write_images(tmp_path, images), "ab" * 30)
    el.compute_mean_images(dataset)
    assert [(name, each.severity) for name, each in found(dataset).items()] == [("shortcut border", severity)]


def test_a_split_that_differs_is_a_warning_and_other_sides_are_not(tmp_path):
    images = blobs(80)
    images[60:] //= 2
    dataset = dataset_of(write_images(tmp_path, images), tags=[["train"]] * 60 + [["val", "new"]] * 20)
    el.compare(dataset, "new", key="other")
    assert found(dataset) == {}

    el.compare(dataset, "val", against="train")

    [finding] = found(dataset).values()
    assert (finding.kind, finding.severity, finding.count) == ("split_shift", "warning", 20)
    assert "darker" in finding.text


def test_edge_cases_leave_the_list_as_they_are_decided(spoiled):
    finding = found(spoiled)["edge_case"]
    assert {"noisy", "cut off"} <= set(finding.view.values("fault"))
    assert re.match(rf"{finding.count} images stand out", finding.text)
    assert json.loads(json.dumps(finding.to_json()))["count"] == finding.count == len(finding.view)

    el.tag_for_removal(finding.view.limit(5))
    assert found(spoiled)["edge_case"].count == finding.count - 5
    el.tag_to_keep(finding.view.skip(5))
    assert found(spoiled) == {}


def test_a_run_that_lost_a_field_is_left_out_with_a_note(spoiled):
    spoiled.delete_sample_field("edge_reason")
    result = current_findings(spoiled)
    assert (result.findings, len(result.notes)) == ([], 1)


def test_patches_are_refused(dataset):
    with pytest.raises(el.InputError, match="Whole samples are checked"):
        el.check(dataset.to_patches("objects"))
