from pathlib import Path

import fiftyone as fo
import numpy as np
import pytest
from fiftyone import ViewField as F
from PIL import Image

import eigenlens as el
from eigenlens.plugin.store.sides import find_side, side_choices, unit_choices
from support.comparing import two_batches
from support.datasets import HOSTILE, blobs, dataset_of, snapshot, write_images
from support.labelled import camvid


def significant(run):
    return [finding.name for finding in run.findings if finding.significant]


def halves(dataset):
    return dataset.match_tags("old"), dataset.match_tags("new")


@pytest.fixture
def batches(tmp_path):
    return two_batches(tmp_path, shift=0.3)


def test_a_moved_class_is_the_only_finding_and_leads_to_its_samples(batches):
    before = snapshot(batches)
    run = el.load_run(batches, el.compare(*halves(batches), unit="patient").key)

    assert significant(run) == ["place of car (objects)"]
    top = run.findings[0]
    assert "lies further right in new than in old" in top.text
    boxes = run.examples(top).values("objects.detections.bounding_box")
    centres = [car[0] + car[2] / 2 for car, _ in boxes]
    assert len(centres) == 60
    assert np.mean(centres[:10]) > np.mean(centres[-10:]) + 0.1
    assert run.examples(top, "a").distinct("tags") == ["old"]
    assert [tuple(side)[2:] for side in run.sides] == [(60, 6), (60, 6)]
    assert batches.values("compare_side") == ["old", "new"] * 60
    assert batches.mean("compare_likeness") < 0.35
    [bars] = run.figures()["Findings"].data
    assert list(bars.x) == [found.effect for found in run.findings if found.significant]
    assert len(bars.x) < len(run.findings)

    el.delete_run(batches, run.key)
    assert snapshot(batches) == before


def test_each_sides_eigenimages_are_those_of_that_side_alone(batches):
    own = el.compute_eigenimages(batches.match_tags("new"), n_components=3)
    axes, ratios = el.compare(batches, "new").eigenimages("b")
    assert np.abs(np.sum(axes[:3] * own.components, axis=(1, 2, 3))) == pytest.approx(1, abs=1e-3)
    assert ratios[:3] == pytest.approx(own.explained_variance_ratio, rel=1e-3)


def test_class_shares_and_sizes(tmp_path):
    dataset = two_batches(tmp_path)
    new = dataset.match_tags("new")
    new.limit(56).set_values("kind.label", ["cat"] * 56)
    trees, path = new.filter_labels("objects", F("label") == "tree"), "objects.detections.bounding_box"
    trees.set_values(path, [[[x + w / 4, y + h / 4, w / 2, h / 2]] for [(x, y, w, h)] in trees.values(path)])

    assert significant(el.compare(dataset, "new", label_field="objects")) == ["size of tree"]
    texts = [finding.text for finding in el.compare(dataset, "new", label_field="kind").findings[:2]]
    assert "The class cat is commoner in new than in the rest: 97% against 50%." in texts


def test_text_names_tags_values_saved_views_and_datasets(batches):
    batches.save_view("recent", batches.match_tags("new"))
    batches.limit(4).set_values("kind.label", HOSTILE)
    batches.limit(1).tag_samples(HOSTILE)
    other = batches.match_tags("new").clone()
    new = other.values("id")
    for text in ["new", "tag:new", "batch=1", "recent", "view:recent", other.name, f"dataset:{other.name}"]:
        assert find_side(batches, text)[0].values("id") == new
    for label in HOSTILE:
        assert len(find_side(batches, label)[0]) == len(find_side(batches, f"kind={label}")[0]) == 1
    choices = side_choices(batches)
    assert {"new", "rest", "view:recent", "batch=1", "kind=cat", f"dataset:{other.name}"} <= set(choices)
    assert unit_choices(batches)[0] == "patient"

    runs = [
        el.compare(*halves(batches)),
        el.compare(batches, "batch=1", against="old"),
        el.compare(batches.match_tags("old"), "rest"),
    ]
    assert (
        len({tuple((found.name, found.effect, found.p_value) for found in run.findings) for run in runs}) == 1
    )
    assert [run.shared_images for run in runs] == [0, 0, 0]
    assert "If those of one 'patient' are alike" in runs[0].notes[0]


def test_samples_and_units_on_both_sides_are_reported(batches):
    run = el.compare(batches.limit(70), batches.skip(65), unit="patient")
    assert (run.shared_images, run.shared_units) == (5, ["P3-0", "P3-1"])
    assert [side.size for side in run.sides] == [65, 55]
    assert batches.values("compare_shared")[59:81] == [
        None,
        *["unit"] * 5,
        *["image"] * 5,
        *["unit"] * 10,
        None,
    ]
    assert run.extent.endswith("has 65 images from 8 patients. Found on both sides: P3-0, P3-1.")
    assert run.verdict.startswith(
        "side B overlaps with side A: 5 of its images are also in side A, and 2 of its 6 patients are also in"
    )
    assert run.verdict in run.notes


def test_with_too_few_units_no_test_is_possible(batches):
    with pytest.warns(UserWarning, match="too few batches") as caught:
        run = el.compare(*halves(batches), unit="batch")
    assert caught.pop(el.ResultWarning).filename == __file__
    assert run.findings[0].name == "place of car (objects)"
    assert {(finding.p_value, finding.significant) for finding in run.findings} == {(None, False)}


def test_two_datasets_each_get_the_run_even_if_their_ids_are_the_same(batches, tmp_path):
    other = batches.clone()
    darker = blobs(len(other), seed=1) // 2
    paths = write_images(tmp_path / "darker", darker)
    other.skip(3).set_values("filepath", list(map(str, paths[3:])))

    run = el.compare(batches, other)
    copy = el.load_run(other, "compare")
    assert f"Images in {other.name} are darker" in run.findings[0].text
    assert (run.dataset, copy.findings, run.shared_images) == (batches, run.findings, 3)
    assert (run.holds("b"), copy.holds("b")) == (False, True)
    assert run.examples(run.findings[0])._dataset is other
    assert set(other.sort_by("compare_likeness", reverse=True)[:3].values("id")) == set(
        other[:3].values("id")
    )


def test_bad_files_change_no_other_score(batches, tmp_path):
    clean = el.compare(*halves(batches))
    scores, samples = batches.values("compare_likeness"), [sample.copy() for sample in batches]
    for position in (120, 61, 0):
        bad = samples[position - 1].copy()
        bad.filepath = str(tmp_path / f"missing{position}.png")
        samples.insert(position, bad)
    spoiled = fo.Dataset()
    spoiled.add_samples(sample.copy(omit_fields=clean.fields) for sample in samples)

    run = el.compare(*halves(spoiled))
    assert set(run.skipped) == set(spoiled.exists("compare_likeness", False).values("id"))
    assert spoiled.exclude(list(run.skipped)).values("compare_likeness") == pytest.approx(scores)
    assert run.findings == clean.findings


def test_labels_are_compared_where_there_are_no_image_files(batches, tmp_path):
    for path in tmp_path.glob("*.png"):
        path.unlink()
    run = el.compare(*halves(batches))
    assert significant(run) == ["place of car (objects)"]
    assert "only labels were compared" in run.notes[0]
    assert run.auc > 0.95
    assert list(run.figures()) == ["Findings"]
    with pytest.raises(el.InputError, match="could not be read"):
        el.compare(batches.exclude_fields(["kind", "objects"]), "new")


@pytest.mark.parametrize("as_patches", [False, True])
def test_crops_are_compared_with_their_image_as_the_unit(batches, as_patches):
    samples, field = (batches.to_patches("objects"), None) if as_patches else (batches, "objects")
    run = el.compare(samples, "new", patches_field=field)
    assert [tuple(side)[2:] for side in run.sides] == [(120, 60), (120, 60)]
    [place] = [finding for finding in run.findings if finding.name == "place of car"]
    assert place.significant
    assert run.examples(place).distinct("objects.label") == ["car"]
    assert batches.count("objects.detections.compare_likeness") == 240


def test_what_cannot_be_compared_is_refused_before_any_change(batches):
    old, new = halves(batches)
    other = batches.clone()
    other.add_sample_field("compare_side", fo.StringField)
    before = snapshot(batches)
    for arguments, message in [
        ((batches, "nwe"), "Choose one such as: new"),
        ((batches, 3), "view_b=3 is not allowed"),
        ((old, old), "the same samples"),
        ((old, new.limit(0)), "no samples in side B"),
        ((old, new.limit(1)), "needs 2 samples"),
        ((old, new, "ward"), "Choose one of: patient"),
        ((old, new, "tags"), "one name or number"),
        ((old, other), "'compare_side' already exists"),
    ]:
        with pytest.raises(el.InputError, match=message):
            el.compare(*arguments)
    assert snapshot(batches) == before


def test_the_smallest_and_the_most_uniform_sides_still_give_a_run(batches):
    assert significant(el.compare(batches.limit(2), batches.skip(118))) == []
    first, second = batches.limit(2).values("filepath")
    same = el.compare(dataset_of([first] * 9), dataset_of([first] * 9))
    assert (same.findings, same.auc, len(same.figures())) == ([], 0.5, 1)
    different = el.compare(dataset_of([first] * 9), dataset_of([second] * 9))
    assert (different.findings[0].significant, different.auc, len(different.figures())) == (True, 1, 2)


def test_photos_that_are_five_percent_darker(pack, tmp_path):
    paths = sorted(pack("cifar10").rglob("*.jpg"))[::50]
    darker = [(np.asarray(Image.open(path)) * 0.95).round().astype(np.uint8) for path in paths[1::2]]
    top = el.compare(dataset_of(paths[::2]), dataset_of(write_images(tmp_path, darker))).findings[0]
    assert top.significant
    assert "brightness" in top.name
    assert "are darker" in top.text


def test_camvids_dusk_drive_and_the_places_that_differ_between_its_splits(pack):
    dataset = camvid(pack("camvid"), step=2)
    dataset.set_values("drive", [Path(path).name.partition("_")[0] for path in dataset.values("filepath")])

    run = el.compare(dataset, "drive=0001TP")
    [brightness] = [finding for finding in run.findings if finding.name == "brightness"]
    assert (brightness.significant, brightness.effect > 2, "darker" in brightness.text) == (True, True, True)

    run = el.compare(dataset, "val", against="train")
    assert {"place of building", "place of tree"} <= set(significant(run)[:3])

    run = el.compare(dataset, "test", "drive", against="val")
    assert "too few drives" in run.verdict
    assert any("The clearest cases in test are of 0001TP." in finding.text for finding in run.findings)
