"""What a run was computed on, and which run a new one replaces."""

import fiftyone as fo
import pytest
from fiftyone import ViewField as F

import eigenlens as el
from eigenlens.plugin.runs import provenance
from eigenlens.plugin.workflows import survey
from support.datasets import dataset_of


def components(samples, **options):
    return el.compute_eigenimages(samples, n_components=2, size=8, **options)


def test_only_edits_of_what_a_run_read_make_it_stale(dataset):
    runs = [el.compute_mean_images(dataset, "parity"), el.compute_density_maps(dataset, "objects")]
    runs.append(components(dataset))
    el.tag_for_removal(dataset.limit(5))
    el.tag_to_keep(dataset.to_patches("objects").limit(3))
    dataset.set_values("number", [0] * 80)
    for sample in dataset.limit(2):
        sample.objects = sample.objects
        sample.save()
    assert [provenance.staleness(run) for run in runs] == [None] * 3

    first, second = dataset.limit(2)
    first.parity.label = "odd"
    second.objects.detections[0].bounding_box[0] += 0.001
    first.save()
    second.save()
    assert [run.changes().edited for run in runs] == [{first.id}, {second.id}, set()]

    first.parity.label = "even"
    first.save()
    assert provenance.staleness(runs[0]) is None


def test_a_run_on_a_view_minds_only_its_own_samples(dataset):
    run = el.compute_density_maps(dataset.match(F("number") < 40), "objects")
    assert provenance.describe(run) == "Computed on a view, 40 samples, with objects."
    dataset.skip(70).set_values("objects", [None] * 10)
    assert provenance.staleness(run) is None

    dataset.delete_samples(dataset.limit(2))
    assert "lost 2 samples" in provenance.staleness(run)
    fresh = run.refresh()
    assert (fresh.key, sum(fresh.counts.values()), provenance.staleness(fresh)) == ("density", 76, None)


def test_scores_that_were_merged_in_from_another_model_are_found_and_replaced(blob_paths, monkeypatch):
    ours, theirs = dataset_of(blob_paths[:50]), dataset_of(blob_paths[45:])
    run, _ = components(ours), components(theirs)
    expected = ours.values("pixel_pc_01")

    ours.merge_samples(theirs)
    assert len(run.changes().edited) == 35

    monkeypatch.setattr(
        survey, "usual_steps", lambda images: [survey.Step("pixel_pc", "compute_eigenimages", {})]
    )
    el.survey(ours)
    assert ours.values("pixel_pc_01")[:50] == pytest.approx(expected, abs=1e-4)
    assert not el.load_run(ours, "pixel_pc").changes().edited


def test_the_survey_refreshes_what_read_labels_and_claims_no_new_samples(dataset, blob_paths, monkeypatch):
    steps = survey.usual_steps
    monkeypatch.setattr(
        survey, "usual_steps", lambda images: (step for step in steps(images) if step.key == "density")
    )
    el.survey(dataset)
    assert str(el.survey(dataset)) == "Reused the run 'density'."

    dataset.limit(10).set_values("objects", [None] * 10)
    el.survey(dataset)
    assert sum(el.load_run(dataset, "density").counts.values()) == 140


def test_a_run_of_something_else_gets_a_key_of_its_own(dataset):
    dataset.limit(30).tag_samples("val")
    assert components(dataset).key == components(dataset.sort_by("number", reverse=True)).key == "pixel_pc"
    assert [components(dataset.match_tags("val")).key for _ in range(2)] == ["pixel_pc_val"] * 2
    assert [components(dataset.limit(count)).key for count in (20, 21, 20)] == [
        "pixel_pc_view",
        "pixel_pc_view2",
        "pixel_pc_view",
    ]
    assert dataset.count("pixel_pc_01") == 80

    assert components(dataset, patches_field="objects").key == components(dataset.to_patches("objects")).key
    assert [el.compute_mean_images(dataset, by).key for by in ("parity", "tags", None)] == [
        "mean",
        "mean_tags",
        "mean",
    ]


def test_each_slice_has_its_own_run(blob_paths):
    dataset = fo.Dataset()
    for left, right in zip(blob_paths[:10], blob_paths[10:20], strict=True):
        group = fo.Group()
        dataset.add_samples(
            [fo.Sample(left, group=group.element("left")), fo.Sample(right, group=group.element("right"))]
        )

    left = components(dataset)
    dataset.group_slice = "right"
    right = components(dataset)

    assert dataset.select_group_slices().count([left.fields[0], right.fields[0]]) == (10, 10)
    assert provenance.describe(right) == "Computed on the slice right, 10 samples."


def test_applying_a_run_warns_of_what_it_could_not_read(dataset, tmp_path):
    run = components(dataset)
    dataset.add_sample(fo.Sample(tmp_path / "gone.png"))

    with pytest.warns(el.ResultWarning, match="could not be used"):
        run.apply(dataset.skip(79))
