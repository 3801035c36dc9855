import json
from pathlib import Path

import fiftyone as fo
import numpy as np
import pytest
import torch

import eigenlens as el
from support.datasets import dataset_of, snapshot
from support.models import LEVELS, SIDE, ReadsRed, as_fiftyone, red_dataset

OPTIONS = {"classes": list(LEVELS), "size": SIDE}


@pytest.fixture
def reds(tmp_path):
    return red_dataset(tmp_path)


@pytest.mark.parametrize("kind", ["torch", "fiftyone"])
def test_a_model_that_reads_only_red_is_exposed(reds, kind):
    before = snapshot(reds)
    if kind == "torch":
        el.compute_sensitivity(reds, ReadsRed(), "ground_truth", **OPTIONS)
    else:
        el.compute_sensitivity(reds, model := as_fiftyone(ReadsRed(), LEVELS), "ground_truth")
        assert not model.store_logits
    run = el.load_run(reds, "sensitivity")

    hurt = {"red_to_others": 0.25, "red_to_grey": 0.25, "greyscale": 0.25}
    assert {name: rate for name, rate in run.accuracy.items() if rate < 1} == hurt
    assert run.class_accuracy["red_to_others"] == dict.fromkeys(LEVELS, 0) | {"bright": 1}
    assert run.intervals["red_to_others"] == pytest.approx((0.142, 0.402), abs=1e-3)
    assert (run.p_value("red_to_others"), run.p_value("rotated")) == (pytest.approx(2 / 2**30), 1)

    def confidence(red):
        return ReadsRed()(torch.full((1, 3, 1, 1), red / 255)).softmax(dim=1)[0, 0].item()

    assert reds.first().sensitivity_red_to_others == pytest.approx(confidence(40) - confidence(220), abs=1e-4)
    assert reds.bounds("sensitivity_green_to_others") == pytest.approx((0, 0), abs=1e-6)
    assert not run.can_apply
    el.delete_run(reds, run.key)
    assert snapshot(reds) == before


def test_a_fiftyone_model_without_logits_gives_the_same_accuracies(reds):
    class Plain(fo.Model):
        classes = tuple(LEVELS)

        def predict(self, image):
            label = min(LEVELS, key=lambda name: abs(LEVELS[name] - image[..., 0].mean()))
            return fo.Classification(label=label, confidence=0.8)

    run = el.compute_sensitivity(reds, Plain())
    assert (run.accuracy["baseline"], run.accuracy["red_to_others"]) == (1, 0.25)
    assert reds.first().sensitivity_red_to_others == pytest.approx(0.8)


def test_bad_files_and_unknown_labels_fail_alone(reds):
    clean = el.compute_sensitivity(reds, ReadsRed(), **OPTIONS, key="clean")
    ids, paths = reds.values(["id", "filepath"])
    Path(paths[0]).write_bytes(b"")
    Path(paths[-1]).unlink()
    reds.set_values("ground_truth", {ids[3]: None, ids[9]: fo.Classification(label="new")}, key_field="id")
    run = el.compute_sensitivity(reds, ReadsRed(), **OPTIONS)
    assert set(run.skipped) == {ids[at] for at in (0, 3, 9, -1)}
    assert run.count == 36
    rest = reds.exclude(list(run.skipped))
    np.testing.assert_allclose(rest.values(run.fields[:9]), rest.values(clean.fields[:9]), atol=1e-6)
    assert reds[ids[9]].sensitivity_confidence is None


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("resnet18.a1_in1k", {}, "of 40 labels are not among the model's classes"),
        (ReadsRed(), {"classes": "a, b, c, d"}, "not among the model's classes"),
        (ReadsRed(), {"classes": [*LEVELS, "more"]}, "4 outputs, and 5 classes"),
        (ReadsRed(), {}, "got none of 40 images right"),
        (torch.nn.Linear(3, 4), OPTIONS, "failed on float32 RGB images"),
        (torch.nn.Identity(), OPTIONS, "must return logits"),
        (3, {}, "not a model"),
        (ReadsRed(), {"label_field": "number"}, "holds none of Classification"),
        (ReadsRed(), OPTIONS | {"hierarchy": "/missing.json"}, "could not be read"),
    ],
)
def test_a_mismatch_gets_a_message_and_never_an_accuracy(reds, model, options, message):
    with pytest.raises(el.InputError, match=message):
        el.compute_sensitivity(reds, model, **options)
    assert el.list_runs(reds) == []


def test_crops_are_classified_under_a_hierarchy_from_a_file(reds, tmp_path):
    labels = reds.values("ground_truth.label")
    boxes = [[fo.Detection(label=label, bounding_box=[0, 0, 0.5, 0.8])] for label in labels]
    reds.set_values("objects", [fo.Detections(detections=found) for found in boxes])
    (path := tmp_path / "tree.json").write_text(json.dumps({"pale": ["light", "bright"]}))
    run = el.compute_sensitivity(reds, ReadsRed(), "objects", hierarchy=path, **OPTIONS)
    assert run.accuracy["red_to_others"] == 0.25
    assert reds.values("objects.detections.sensitivity_prediction", unwind=True) == labels
    assert run.labels_in(run.tree.branches[1]) == ["light", "bright"]


def test_a_pretrained_model_agrees_with_timm_on_real_photos(pack):
    import timm
    from PIL import Image

    from eigenlens.plugin.core.runtime.backbones import load_timm

    paths = sorted(pack("imagenet").glob("*.jpg"))[::125]
    labels = [path.stem[10:] if number % 2 else path.stem[:9] for number, path in enumerate(paths)]
    photos = dataset_of(paths, ground_truth=[fo.Classification(label=label) for label in labels])
    run = el.compute_sensitivity(photos, "timm/resnet18.a1_in1k", "ground_truth")
    assert run.body.details["revision"] == "491b427b45c94c7fb0e78b5474cc919aff584bbf"
    network = load_timm("resnet18.a1_in1k")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.inference_mode():
        expected = network(
            torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])
        ).softmax(1)
    assert run.accuracy["baseline"] == np.mean(expected.argmax(1).numpy() == np.arange(0, 1000, 125))
    np.testing.assert_allclose(photos.values("sensitivity_confidence"), expected[:, ::125].diag(), atol=0.01)
