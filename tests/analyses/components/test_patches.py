import numpy as np
import pytest

import eigenlens as el
from eigenlens.panels.components.page import ComponentsPage
from eigenlens.plugin.core.images import decoding
from support.datasets import blobs, dataset_of, scores_of, write_images
from support.pages import Panel

SMALL = dict(n_components=4, patch_size=5, patches_per_image=64)


def test_fine_stripes_that_a_thumbnail_would_lose_have_the_most_energy(tmp_path):
    images, striped = blobs(20, side=300), [3, 11]
    images[striped, :, ::2] //= 2
    dataset = dataset_of(write_images(tmp_path, images))

    run = el.compute_patch_components(dataset, n_components=3)

    assert run.fields == ["patch_pc_01", "patch_pc_02", "patch_pc_03"]
    assert run.components.shape == (3, 11, 11, 1)
    energies = scores_of(dataset, run)
    assert energies.mean(axis=0) == pytest.approx(1, abs=1e-3)
    assert sorted(energies[:, 1].argsort()[-2:]) == striped

    panel = Panel(ComponentsPage, dataset)
    panel.use("picture", "PC 2, highest")
    assert set(panel.grid.limit(2).values("id")) == {dataset.values("id")[at] for at in striped}


def test_each_file_is_decoded_once_and_apply_repeats_the_scores(dataset, monkeypatch):
    opened, read_head = [], decoding.read_head
    monkeypatch.setattr(decoding, "read_head", lambda path: opened.append(path) or read_head(path))
    run = el.compute_patch_components(dataset, "ica", fit_images=10, **SMALL)
    assert sorted(opened) == dataset.values("filepath")
    assert (run.key, run.body.details["n_patches"]) == ("patch_ic", 640)

    other = dataset_of(dataset.values("filepath")[::-1])
    copy = el.load_run(dataset, "patch_ic").apply(other)
    np.testing.assert_allclose(scores_of(other, copy)[::-1], scores_of(dataset, run), rtol=1e-5)


@pytest.mark.parametrize("fit_images", [20, 1000])
def test_small_and_bad_files_fail_alone(dataset, blob_paths, tmp_path, fit_images):
    tiny = write_images(tmp_path, blobs(2, side=4))
    mixed = dataset_of([tiny[0], *blob_paths[:40], tmp_path / "gone.png", *blob_paths[40:], tiny[1]])

    clean, run = (el.compute_patch_components(d, fit_images=fit_images, **SMALL) for d in (dataset, mixed))

    ids = mixed.values("id")
    assert set(run.skipped) == {ids[0], ids[41], ids[-1]}
    assert "smaller than a patch of 5×5" in run.skipped[ids[0]]
    np.testing.assert_allclose(
        scores_of(mixed.exclude(list(run.skipped)), run), scores_of(dataset, clean), rtol=1e-4
    )


def test_crops_are_scored_on_their_labels(dataset):
    run = el.compute_patch_components(dataset, patches_field="objects", fit_images=30, **SMALL)
    assert run.fields[0] == "objects.detections.patch_pc_01"
    assert dataset.count(run.fields[0]) == 160


def test_grey_saved_in_three_channels_is_grey(tmp_path):
    dataset = dataset_of(write_images(tmp_path, blobs(3)[..., None].repeat(3, axis=3)))
    assert el.compute_patch_components(dataset, **SMALL).components.shape == (4, 5, 5, 1)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (blobs(3, side=8), {}, "None of the 3 images.*Lower patch_size"),
        (np.zeros((3, 16, 16), np.uint8), {}, "Every patch is the same"),
        (blobs(3), {"patch_size": 2, "n_components": 13}, "at most 12 values"),
    ],
)
def test_hopeless_requests_are_refused(tmp_path, images, options, message):
    dataset = dataset_of(write_images(tmp_path, images))
    with pytest.raises(el.InputError, match=message):
        el.compute_patch_components(dataset, **options)
    assert el.list_runs(dataset) == []
