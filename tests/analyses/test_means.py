import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from support.datasets import HOSTILE, blobs, dataset_of, write_images


def test_means_deviations_and_distances_equal_numpys(dataset):
    images = blobs(80)[..., None]
    el.compute_mean_images(dataset)
    run = el.load_run(dataset, "mean")

    assert run.fields == ["mean_distance", "mean_cluster"]
    assert run.counts == {"even": 40, "odd": 40}
    for start, name in enumerate(run.counts):
        own = images[start::2]
        np.testing.assert_allclose(run.means[name], own.mean(axis=0), atol=1e-4)
        np.testing.assert_allclose(run.deviations[name], own.std(axis=0), atol=1e-4)
        np.testing.assert_allclose(run.differences[name], own.mean(axis=0) - images.mean(axis=0), atol=1e-4)
        distances = np.sqrt(((own - own.mean(axis=0)) ** 2).mean(axis=(1, 2, 3)))
        np.testing.assert_allclose(dataset.values("mean_distance")[start::2], distances, rtol=1e-4)
    stored = np.array(dataset.values("mean_cluster"))
    for name, size, mean in run.clusters["odd"]:
        assert size == (stored == name).sum()
        np.testing.assert_allclose(mean, images[stored == name].mean(axis=0), atol=0.51)
    assert len(run.clusters["odd"]) == 4
    assert run.shortcuts == run.notes == []


def test_a_corner_mark_is_reported_and_names_stay_text(tmp_path):
    images = blobs(120)
    images[::4, :3, :3] = 255
    labels = [HOSTILE[number % 4] for number in range(120)]
    dataset = dataset_of(
        write_images(tmp_path, images),
        kind=labels,
        shuffled=np.random.default_rng(0).permutation(labels).tolist(),
    )

    with pytest.warns(el.ResultWarning, match="Possible shortcut"):
        el.compute_mean_images(dataset, "kind")
    run = el.load_run(dataset, "mean")

    assert {shortcut.group for shortcut in run.shortcuts} == {HOSTILE[0]}
    assert set(run.means) == set(HOSTILE)
    assert "<img" not in "".join(run.figure().data[0].text + run.figure().data[0].hovertext)
    assert el.compute_mean_images(dataset, "shuffled").shortcuts == []


def test_bad_and_unlabelled_samples_fail_alone(blob_paths, tmp_path):
    paths = [tmp_path / "gone.png", *blob_paths[:10], tmp_path / "lost.png"]
    dataset = dataset_of(paths, kind=["a", None, *"aaaabbbbb", "c"])
    run = el.compute_mean_images(dataset, "kind")

    ids = dataset.values("id")
    assert set(run.skipped) == {ids[0], ids[1], ids[-1]}
    assert run.counts == {"a": 4, "b": 5}
    np.testing.assert_allclose(run.means["a"][..., 0], blobs(80)[1:5].mean(axis=0), atol=1e-4)
    assert dataset.values("mean_cluster") == [None, None, *["a #1"] * 4, *["b #1"] * 5, None]
    assert run.count_unscored() == 0


def test_an_image_with_several_tags_counts_in_each_and_is_scored_in_the_smallest(blob_paths):
    dataset = dataset_of(blob_paths[:6], tags=[["all", "few"]] * 2 + [["all"]] * 4)
    run = el.compute_mean_images(dataset, "tags")
    assert run.counts == {"all": 6, "few": 2}
    np.testing.assert_allclose(run.overall_mean, run.means["all"], atol=1e-4)
    run.apply(dataset.limit(2))
    assert dataset.values("mean_cluster") == ["few #1"] * 2 + ["all #1"] * 4


def test_crops_are_averaged_by_class_and_attribute(tmp_path):
    images = np.zeros((4, 20, 40), np.uint8)
    images[:, :, 20:] = np.array([50, 100, 150, 200])[:, None, None]
    cars = [
        fo.Detections(detections=[fo.Detection(label="car", pose=pose, bounding_box=[0.5, 0, 0.5, 0.5])])
        for pose in ["left", "left", "rear", "rear"]
    ]
    dataset = dataset_of(write_images(tmp_path, images), objects=cars)
    run = el.compute_mean_images(dataset, "label, pose", patches_field="objects")

    assert {name: mean.mean() for name, mean in run.means.items()} == {"car, left": 75, "car, rear": 175}
    assert run.overall_mean.shape == (10, 20, 1)
    assert dataset.values("objects.detections.mean_distance", unwind=True) == [25] * 4


def test_apply_scores_new_samples_against_the_stored_means(dataset):
    run = el.compute_mean_images(dataset.limit(60), "number", bins=3, size=16)
    before = dataset.limit(60).values(run.fields)
    dataset.add_sample(fo.Sample(dataset.first().filepath))

    run.apply(dataset)

    assert list(run.means) == ["0 to 19", "20 to 39", "40 to 59"]
    assert dataset.limit(60).values(run.fields) == before
    assert all(name.startswith("40 to 59 #") for name in dataset[60:80].values("mean_cluster"))
    assert list(run.skipped) == [dataset.last().id]
    assert run.apply(dataset.skip(80)).count_unscored() == 0


def test_one_image_without_labels_is_its_own_mean(blob_paths):
    dataset = dataset_of(blob_paths[:1])
    assert el.compute_mean_images(dataset).counts == {"all": 1}
    assert dataset.values("mean_distance") == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_by": "parity, nothing"}, "'nothing' does not exist"),
        ({"group_by": "filepath", "size": 512}, "too large for 80 groups"),
    ],
)
def test_bad_requests_are_refused_before_any_work(dataset, options, message):
    with pytest.raises(el.InputError, match=message):
        el.compute_mean_images(dataset, **options, progress=lambda *_: pytest.fail("Work began"))


def test_a_patches_view_is_grouped_by_its_class_and_scores_the_source_labels(dataset):
    run = el.compute_mean_images(dataset.to_patches("objects").limit(50))
    assert run.counts == {"far": 25, "near": 25}
    assert dataset.count("objects.detections.mean_cluster") == 50
    assert run.apply(run.unscored()).count_unscored() == 0


def test_a_grouped_dataset_is_averaged_by_slice(blob_paths):
    dataset, pairs = fo.Dataset(), [fo.Group() for _ in range(3)]
    sides = [pair.element(side) for pair in pairs for side in ("left", "right")]
    dataset.add_samples(
        [fo.Sample(str(path), group=side) for path, side in zip(blob_paths, sides, strict=False)]
    )
    assert el.compute_mean_images(dataset.select_group_slices(), "group.name").counts == {
        "left": 3,
        "right": 3,
    }
    assert el.compute_mean_images(dataset).counts == {"all": 3}
