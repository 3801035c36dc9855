import subprocess
import sys

import fiftyone as fo
import huggingface_hub
import numpy as np
import pytest

import eigenlens as el
from eigenlens.plugin.core.edge_cases.model import EdgeModel
from support.datasets import HOSTILE, blobs, dataset_of, snapshot, write_images

FIELDS = ["edge_score", "edge_group", "edge_reason"]
KINDS = np.array(["cut"] * 6 + ["noisy"] * 6 + ["inverted"] + ["clean"] * 137)


def write_spoiled(folder, seed):
    images = blobs(len(KINDS), seed=seed).astype(float)
    images[KINDS == "cut", 18:] = 0
    images[KINDS == "noisy"] += np.random.default_rng(seed).normal(0, 25, (6, 32, 32))
    images[KINDS == "inverted"] = 255 - images[KINDS == "inverted"]
    return write_images(folder, images.clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_spoiled(tmp_path_factory.mktemp("spoiled"), seed=0)


@pytest.fixture(scope="module")
def found(paths):
    """A run that tests only read. The noisy images are all of one patient."""
    patients = [HOSTILE[0] if kind == "noisy" else f"p{row % 20}" for row, kind in enumerate(KINDS)]
    return el.find_edge_cases(dataset_of(paths, kind=KINDS.tolist(), patient=patients), unit="patient")


def group_of(dataset, kind, field="edge_group"):
    [value] = set(dataset.match({"kind": kind}).values(field))
    return value


def test_faults_are_flagged_grouped_and_explained(found):
    scores, groups, reasons = map(np.array, found.dataset.values(FIELDS))
    cut, noisy = (found.groups[group_of(found.dataset, kind) - 1] for kind in ("cut", "noisy"))

    assert found.fields == [*FIELDS, "edge_look", "edge_subject", "edge_spot", "edge_map"]
    assert scores[KINDS != "clean"].min() > max(found.threshold, scores[KINDS == "clean"].max())
    assert [reason is not None for reason in reasons] == (scores > found.threshold).tolist()
    assert (cut.count, cut.unit, noisy.count, noisy.unit) == (6, None, 6, HOSTILE[0])
    assert cut.reason.startswith("Black at the bottom")
    assert noisy.reason.startswith(f"All from patient {HOSTILE[0]}. Noisier")
    assert set(reasons[KINDS == "cut"]) == {cut.reason}
    assert groups[KINDS == "inverted"].tolist() == [None]
    assert reasons[KINDS == "inverted"][0].startswith("Does not look like the others. Brighter")
    assert found.single_count == len(found.dataset.exists("edge_reason").exists("edge_group", False))


def test_candidates_and_similar_find_the_same_fault(found):
    run = el.load_run(found.dataset, "edge")
    cut = found.dataset.match({"kind": "cut"}).values("id")

    ids, likeness = zip(*run.candidates(group_of(found.dataset, "cut")), strict=True)

    assert (set(ids[:6]), len(set(ids))) == (set(cut), 56)
    assert list(likeness) == sorted(likeness, reverse=True)
    assert likeness[5] > 0.7 > 0.3 > likeness[6]
    assert set(run.similar(cut[:1], 5)) == set(cut[1:])
    with pytest.raises(el.InputError, match="has no group 99"):
        run.candidates(99)
    with pytest.raises(el.InputError, match="scored none"):
        run.similar(["nonsense", "0" * 24], 5)


def test_figures_count_every_image_and_keep_text_as_text(found):
    [bars] = found.figure().data
    ordinary, flagged = found.score_figure().data

    assert list(bars.x) == [*(group.count for group in found.groups), found.single_count]
    assert (sum(flagged.y), sum(ordinary.y)) == (sum(bars.x), len(KINDS) - sum(bars.x))
    assert "<img" not in str(found.figure().to_dict())


@pytest.mark.parametrize("features", ["pretrained", "autoencoder"])
def test_apply_repeats_old_scores_and_groups_new_samples(paths, tmp_path, features):
    dataset = dataset_of(paths, kind=KINDS.tolist())
    el.find_edge_cases(dataset, features=features)
    scores, value = dataset.values("edge_score"), group_of(dataset, "cut")
    new_paths = write_spoiled(tmp_path, seed=1)[::2]
    dataset.add_samples(
        fo.Sample(str(path), kind=kind) for path, kind in zip(new_paths, KINDS[::2], strict=True)
    )

    run = el.load_run(dataset, "edge").apply(dataset)

    np.testing.assert_allclose(dataset.values("edge_score")[: len(KINDS)], scores, atol=0.05)
    assert group_of(dataset, "cut") == value
    assert {id_ for id_, _ in run.candidates(value)[:9]} == set(dataset.match({"kind": "cut"}).values("id"))
    assert run.groups[value - 1].count == 9
    assert len(dataset.skip(len(KINDS)).match({"kind": "clean"}).exists("edge_reason")) <= 3


@pytest.fixture
def inverted_joins_the_noisy(monkeypatch):
    """Let the model put the inverted image in the group of the noisy ones, as it may by its features."""
    judge = EdgeModel.judge

    def lumping(*arguments):
        verdicts = judge(*arguments)
        verdicts.groups[KINDS == "inverted"] = verdicts.groups[KINDS == "noisy"][0]
        return verdicts

    monkeypatch.setattr(EdgeModel, "judge", lumping)


@pytest.mark.parametrize("when", ["fitted", "applied"])
def test_no_image_is_in_a_group_whose_reason_is_untrue_of_it(found, paths, inverted_joins_the_noisy, when):
    dataset = dataset_of(paths, kind=KINDS.tolist())

    run = el.find_edge_cases(dataset) if when == "fitted" else found.apply(dataset)

    inverted, noisy = dataset.match({"kind": "inverted"}).first(), run.groups[group_of(dataset, "noisy") - 1]
    assert (inverted.edge_group, "Brighter (" in inverted.edge_reason) == (None, True)
    assert (noisy.count, noisy.reason.split()[0]) == (6, "Noisier")
    assert inverted.id not in dict(run.candidates(noisy.value)[:6])


def test_no_reason_names_a_patient_that_the_image_is_not_from(found, tmp_path):
    dataset = found.dataset.clone()
    run, value = el.load_run(dataset, "edge"), group_of(dataset, "noisy")
    same, other = (
        dataset.select(dataset.add_sample(fo.Sample(str(path), patient=patient)))
        for path, patient in zip(write_spoiled(tmp_path, seed=1)[6:8], [HOSTILE[0], "new"], strict=True)
    )

    run.apply(same)
    assert same.first().edge_reason == run.groups[value - 1].reason == found.groups[value - 1].reason

    run.apply(other)
    group = el.load_run(dataset, "edge").groups[value - 1]
    assert (group.count, group.unit, group.reason.split()[0]) == (8, None, "Noisier")
    assert other.first().edge_reason == group.reason


def test_in_a_group_that_is_mostly_one_patient_the_others_do_not_carry_that_name(paths):
    patients = ["Dr. No" if 6 <= row < 11 else f"p{row % 20}" for row in range(len(KINDS))]
    dataset = dataset_of(paths, kind=KINDS.tolist(), patient=patients)

    run = el.find_edge_cases(dataset, unit="patient").apply(dataset[6:12])

    *theirs, other = dataset[6:12].values("edge_reason")
    assert set(theirs) == {run.groups[group_of(dataset, "noisy") - 1].reason}
    assert other.startswith("Noisier")
    assert theirs[0] == f"Mostly from patient Dr. No. {other}"


def test_a_copy_in_another_dataset_knows_only_that_dataset(found, paths):
    other = dataset_of(paths[:20])
    copy = found.apply(other)
    assert set(copy.similar([other.first().id], 100)) == set(other.values("id")[1:])


def test_bad_files_move_no_other_score(found, paths, tmp_path):
    (tmp_path / "empty.png").touch()
    bad = [tmp_path / "missing.png", tmp_path / "empty.png"]
    dataset = dataset_of([bad[0], *paths[:70], bad[1], *paths[70:]])
    patients = found.dataset.values("patient")
    dataset.set_values("patient", ["lost", *patients[:70], "lost", *patients[70:]])
    before = snapshot(dataset)

    run = el.find_edge_cases(dataset, unit="patient")

    assert (len(run.skipped), run.groups) == (2, found.groups)
    scores = np.delete(dataset.values("edge_score"), [0, 71]).astype(float)
    np.testing.assert_allclose(scores, found.dataset.values("edge_score"), atol=1e-3)
    el.delete_run(dataset, "edge")
    assert snapshot(dataset) == before


def test_an_image_is_judged_against_its_own_class(tmp_path):
    images, labels = blobs(60), [HOSTILE[2], HOSTILE[3]] * 30
    images[1::2] = 255 - images[1::2]
    labels[0] = labels[1]
    dataset = dataset_of(write_images(tmp_path, images), label=labels)

    el.find_edge_cases(dataset, key="all")
    run = el.find_edge_cases(dataset, group_by="label")
    scores = dataset.values("edge_score")

    assert dataset.first().all_reason is None
    assert dataset.first().edge_reason == f"Looks like {HOSTILE[2]}, but is labelled {HOSTILE[3]}"
    assert dataset.first().edge_look > run.threshold
    assert np.argmax(scores) == 0
    run.apply(dataset.limit(1))
    assert dataset.first().edge_score == pytest.approx(scores[0], abs=0.05)


def test_crops_get_the_fields(dataset):
    run = el.find_edge_cases(dataset.limit(15), patches_field="objects")
    ids = dataset.limit(15).values("objects.detections.id", unwind=True)

    assert dataset.count("objects.detections.edge_score") == 30
    assert set(run.similar(ids[:1], 50)) == set(ids[1:])


def test_small_clean_and_identical_sets_have_no_groups(dataset, blob_paths):
    assert el.find_edge_cases(dataset.limit(20)).groups == []
    assert len(dataset.exists("edge_reason")) <= 1
    identical = el.find_edge_cases(dataset_of(blob_paths[:1] * 15))
    assert (identical.groups, identical.single_count) == ([], 0)
    assert list(identical.figure().data[0].x) == [0]


def test_what_cannot_work_is_refused_before_any_work(dataset):
    def fail(stage, done):
        pytest.fail(f"{stage} began")

    with pytest.raises(el.InputError, match="11 images are too few"):
        el.find_edge_cases(dataset.limit(11), progress=fail)
    with pytest.raises(el.InputError, match="patient"):
        el.find_edge_cases(dataset, unit="patient", progress=fail)
    dataset.add_sample_field("edge_reason", fo.StringField)
    with pytest.raises(el.InputError, match="'edge_reason' already exists"):
        el.find_edge_cases(dataset, progress=fail)


def test_a_failed_download_names_the_option_that_needs_none(dataset, monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)

    with pytest.raises(el.InputError, match="features='autoencoder'"):
        el.find_edge_cases(dataset)
    assert el.list_runs(dataset) == []


def test_torch_is_not_loaded_until_it_is_needed():
    program = "import sys, eigenlens as el; el.find_edge_cases; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
