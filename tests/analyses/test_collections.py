"""Scores and tags land on the right documents, whatever kind of view was analysed."""

import fiftyone as fo
import numpy as np
import pytest
from fiftyone import ViewField as F
from PIL import Image

import eigenlens as el
from support.datasets import dataset_of, scores_of, write_images

SCORE = "objects.detections.pixel_pc_01"


@pytest.fixture
def videos(blob_paths, tmp_path):
    """Two videos whose frames have been sampled."""
    dataset = fo.Dataset()
    for number in range(2):
        sample = fo.Sample(
            str(tmp_path / f"{number}.mp4"), tags=["train"], metadata=fo.VideoMetadata(total_frame_count=20)
        )
        for frame, path in enumerate(blob_paths[number * 20 :][:20], start=1):
            box = fo.Detection(label="blob", bounding_box=[0.2, 0.2, 0.5, 0.5])
            sample.frames[frame] = fo.Frame(filepath=str(path), objects=fo.Detections(detections=[box]))
        dataset.add_sample(sample)
    return dataset


def test_a_shuffled_and_repeated_view_scores_like_the_dataset(dataset):
    expected = scores_of(dataset, el.compute_eigenimages(dataset, n_components=3))
    run = el.compute_eigenimages(
        dataset.shuffle(seed=1).concat(dataset.limit(30)), n_components=3, key="other"
    )
    np.testing.assert_allclose(scores_of(dataset, run), expected, atol=1e-2)


def test_a_view_that_hides_fields_loses_none(dataset):
    el.compute_eigenimages(dataset.select_fields().select(dataset.values("id")[:30]), n_components=3)
    assert dataset.count("pixel_pc_01") == 30
    assert dataset.count("objects.detections") == 160


def test_crops_score_like_the_same_pixels_saved_as_files(blob_paths, tmp_path):
    boxes = [
        fo.Detections(detections=[fo.Detection(bounding_box=[0.25, 0.125, 0.5, 0.75])]) for _ in blob_paths
    ]
    whole = dataset_of(blob_paths, objects=boxes)
    cut = dataset_of(
        write_images(tmp_path, [np.asarray(Image.open(path))[4:28, 8:24] for path in blob_paths])
    )

    run = el.compute_eigenimages(whole, n_components=3, patches_field="objects")
    el.compute_eigenimages(cut, n_components=3)

    assert (run.key, run.fields[0]) == ("objects_pixel_pc", SCORE)
    np.testing.assert_allclose(whole.values(SCORE, unwind=True), cut.values("pixel_pc_01"), atol=1e-5)


def test_filtered_labels_get_the_scores_and_a_rerun_leaves_no_others(dataset):
    el.compute_eigenimages(dataset, n_components=2, patches_field="objects")
    far = dataset.filter_labels("objects", F("label") == "far")
    with pytest.warns(el.ResultWarning, match="key='objects_pixel_pc' replaces"):
        el.compute_eigenimages(far, n_components=2, patches_field="objects")
    el.compute_eigenimages(far, n_components=2, patches_field="objects", key="objects_pixel_pc")
    assert all(near is None and far is not None for near, far in dataset.values(SCORE))


def test_a_malformed_box_fails_alone(dataset):
    sample = dataset.first()
    sample.objects.detections[0].bounding_box = []
    sample.save()
    run = el.compute_eigenimages(dataset, n_components=2, patches_field="objects")
    assert list(run.skipped) == [sample.objects.detections[0].id]
    assert dataset.count(SCORE) == 159
    assert run.count_unscored() == 0


def test_polylines_and_single_detections_are_cropped_like_boxes(dataset):
    firsts = [boxes[0] for boxes in dataset.values("objects.detections")]
    dataset.set_values("single", [box.copy() for box in firsts])
    dataset.set_values("outlines", [fo.Polylines(polylines=[box.to_polyline()]) for box in firsts])
    for field in ("single", "outlines"):
        el.compute_eigenimages(dataset, n_components=2, patches_field=field)
    outlines = dataset.values("outlines.polylines.pixel_pc_01", unwind=True)
    np.testing.assert_allclose(dataset.values("single.pixel_pc_01"), outlines, atol=0.02)


def test_a_patches_view_writes_to_the_source_labels_and_shows_the_result(dataset):
    patches = dataset.to_patches("objects")
    near = patches.match(F("objects.label") == "near")
    run = el.compute_eigenimages(near, n_components=2)

    assert near.values("objects.pixel_pc_01") == [first for first, _ in dataset.values(SCORE)]
    top = el.extremes(patches, run.fields[0], count=5)
    assert top.values("id") == el.extremes(dataset, SCORE, count=5).values("id")
    assert top.values("id") == el.extremes(patches, "pixel_pc_01", count=5).values("id")

    assert el.tag_for_removal(top, "odd crop").tagged == 5
    assert set(dataset.select_labels(tags="remove").values("objects.detections.id", unwind=True)) == set(
        top.values("id")
    )
    assert dataset.count_sample_tags() == {}
    assert len(el.without_removed(patches)) == el.without_removed(dataset).count("objects.detections") == 155

    el.undo_removal(patches)
    assert dataset.count_label_tags() == patches.count_label_tags() == {}


def test_labels_that_share_an_id_across_samples_stay_apart(blob_paths):
    box = fo.Detection(bounding_box=[0.1, 0.1, 0.8, 0.8])
    dataset = dataset_of(blob_paths, objects=[fo.Detections(detections=[box])] * 80)
    el.compute_eigenimages(dataset, n_components=2, patches_field="objects")
    assert len(dataset.distinct(SCORE)) == 80


def test_group_slices(blob_paths, tmp_path):
    dataset = fo.Dataset()
    for left, right in zip(blob_paths[:20], blob_paths[20:], strict=False):
        group = fo.Group()
        paths = {"left": left, "right": right, "cloud": tmp_path / "a.pcd"}
        dataset.add_samples(
            [fo.Sample(str(path), group=group.element(name)) for name, path in paths.items()], progress=False
        )
    dataset.group_slice = "right"

    run = el.compute_eigenimages(dataset, n_components=2)
    assert dataset.select_group_slices(_allow_mixed=True).exists("pixel_pc_01").distinct("group.name") == [
        "right"
    ]
    assert run.count_unscored() == len(run.unscored()) == 20

    el.apply_run(dataset, run.key, only_unscored=True)
    el.tag_for_removal(el.extremes(dataset.select_group_slices("left"), "pixel_pc_01", count=3))
    assert len(el.without_removed(dataset)) == 17

    dataset.group_slice = "cloud"
    with pytest.raises(el.InputError, match="choose an image slice"):
        el.compute_eigenimages(dataset)


def test_a_frames_view_writes_to_the_frames_of_the_videos(videos, blob_paths):
    frames, stills = videos.to_frames(), dataset_of(blob_paths[:40])
    run = el.compute_eigenimages(frames, n_components=2)
    el.compute_eigenimages(stills, n_components=2)

    assert run.fields[0] == "frames.pixel_pc_01"
    assert (
        videos.values(run.fields[0], unwind=True)
        == frames.values("pixel_pc_01")
        == stills.values("pixel_pc_01")
    )

    el.tag_for_removal(el.extremes(videos, run.fields[0], count=4), "flash")
    assert el.without_removed(videos).count("frames") == len(el.without_removed(videos.to_frames())) == 36

    el.undo_removal(videos)
    assert videos.to_frames().count_sample_tags() == {"train": 40}
    el.delete_run(videos, run.key)
    assert not videos.has_field("frames.pixel_pc_01")
    assert videos.count("frames") == 40


def test_patches_of_frames(videos):
    patches = videos.to_frames().to_patches("objects")
    run = el.compute_eigenimages(patches, n_components=2)
    assert videos.values(run.fields[0], unwind=True) == patches.values("objects.pixel_pc_01")
    el.tag_for_removal(el.extremes(patches, "pixel_pc_01", count=3))
    assert el.without_removed(videos).count("frames.objects.detections") == 37


def test_two_videos_are_compared_by_their_frames(videos):
    frames = videos.to_frames()
    run = el.compare(frames.limit(20), frames.skip(20), size=8)
    assert videos.values("frames.compare_side") == [["side A"] * 20, ["side B"] * 20]
    assert set(run.examples(run.findings[0]).values("sample_id")) == {videos.last().id}


def test_two_slices_of_a_grouped_dataset_are_compared(blob_paths, tmp_path):
    dark = write_images(tmp_path, [np.asarray(Image.open(path)) // 2 for path in blob_paths[:30]])
    dataset = fo.Dataset()
    for paths in zip(blob_paths, dark, strict=False):
        group = fo.Group()
        sides = zip(("left", "right"), paths, strict=True)
        dataset.add_samples(
            [fo.Sample(str(path), group=group.element(name)) for name, path in sides], progress=False
        )

    run = el.compare(*map(dataset.select_group_slices, ("left", "right")), size=8)

    assert "darker" in run.findings[0].text
    assert set(run.examples(run.findings[0]).values("group.name")) == {"right"}
