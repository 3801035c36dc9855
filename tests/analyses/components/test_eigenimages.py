import fiftyone as fo
import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA

import eigenlens as el
from support.datasets import blobs, dataset_of, scores_of, write_images


def test_scores_equal_those_of_pillow_and_scikit_learn(dataset):
    run = el.compute_eigenimages(dataset, n_components=4, size=32)

    pixels = np.array([np.asarray(Image.open(path), float).ravel() for path in dataset.values("filepath")])
    exact = PCA(4, whiten=True, svd_solver="full")
    np.testing.assert_allclose(scores_of(dataset, run), exact.fit_transform(pixels), atol=5e-3)
    np.testing.assert_allclose(run.explained_variance_ratio, exact.explained_variance_ratio_, rtol=1e-3)
    assert run.fields == ["pixel_pc_01", "pixel_pc_02", "pixel_pc_03", "pixel_pc_04"]
    assert run.components.shape == (4, 32, 32, 1)


@pytest.mark.parametrize("method", ["pca", "ica"])
def test_a_second_run_gives_the_same_scores(dataset, method):
    first = scores_of(dataset, el.compute_eigenimages(dataset, method, 5, (16, 24)))
    run = el.compute_eigenimages(dataset, method, 5, "16x24")
    np.testing.assert_array_equal(scores_of(dataset, run), first)
    assert run.key == f"pixel_{method[0]}c"
    assert run.components.shape == (5, 16, 24, 1)


def test_too_few_images_for_a_raised_size_are_reported(dataset):
    with pytest.warns(el.ResultWarning, match="80 images are too few.*size=40"):
        el.compute_eigenimages(dataset, size=64)
    assert el.compute_eigenimages(dataset).notes == []


def test_bad_files_fail_alone_and_move_no_score(blob_paths, tmp_path):
    bad = [tmp_path / name for name in ("missing.png", "empty.png", "cut.jpg", "text.jpg")]
    bad[1].touch()
    Image.fromarray(blobs(1, 200)[0]).save(bad[2])
    bad[2].write_bytes(bad[2].read_bytes()[:2000])
    bad[3].write_text("Not found")
    clean = dataset_of(blob_paths)
    mixed = dataset_of([bad[0], *blob_paths[:40], *bad[1:3], *blob_paths[40:], bad[3]])

    expected = scores_of(clean, el.compute_eigenimages(clean, n_components=3))
    with pytest.warns(el.ResultWarning, match="4 images could not be used"):
        run = el.compute_eigenimages(mixed, n_components=3)

    failed = mixed.select(list(run.skipped))
    assert failed.values("filepath") == list(map(str, bad))
    assert len(set(run.skipped.values())) == 4
    assert np.isnan(scores_of(failed, run)).all()
    np.testing.assert_array_equal(scores_of(mixed.exclude(failed), run), expected)
    assert el.load_run(mixed, run.key).skipped == run.skipped


def test_deep_images_keep_their_scale_when_new_ones_are_scored(tmp_path):
    twelve_bit = blobs(40).astype(np.uint16) * 16
    dataset = dataset_of(write_images(tmp_path / "fitted", twelve_bit))
    run = el.compute_eigenimages(dataset, n_components=3)
    new = dataset_of(write_images(tmp_path / "new", [twelve_bit[0], twelve_bit[0] // 8]))

    same, dark = scores_of(new, el.load_run(dataset, run.key).apply(new))

    np.testing.assert_allclose(same, scores_of(dataset, run)[0], atol=1e-4)
    assert dark[0] < scores_of(dataset, run)[:, 0].min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "svd"}, "method='svd'.*'pca' or 'ica'"),
        ({"n_components": 0}, "n_components=0"),
        ({"n_components": 80}, "80 images allow at most 79"),
        ({"size": 5000}, "from 2 to 256"),
        ({"size": "large"}, "such as 64x128"),
        ({"key": "a.b"}, "starts with a letter"),
        ({"patches_field": "parity"}, "Choose one of: objects"),
        ({"patches_field": "nothing"}, "does not exist"),
    ],
)
def test_bad_options_name_the_remedy(dataset, options, message):
    with pytest.raises(el.InputError, match=message):
        el.compute_eigenimages(dataset, **options)
    assert el.list_runs(dataset) == []


def test_unsuitable_collections_name_the_remedy(dataset, blob_paths, tmp_path):
    for samples, message in [
        (fo.Dataset(), "no samples"),
        (dataset.limit(0), "no samples"),
        (dataset.limit(1), "only 1"),
        (dataset_of(blob_paths[:1] * 20), "identical"),
        (dataset_of([tmp_path / "gone.png"] * 20), "None of the 20 images.*gone.png"),
        (dataset_of([tmp_path / "a.mp4"]), "to_frames"),
        (dataset_of([tmp_path / "a.pcd"]), "point-cloud"),
        (blob_paths, "needs a FiftyOne dataset"),
    ]:
        with pytest.raises(el.InputError, match=message):
            el.compute_eigenimages(samples)


def test_the_figure_shows_both_ends_of_each_component(dataset):
    figure = el.compute_eigenimages(dataset, n_components=3).figure()
    assert len(figure.layout.images) == 6
    assert list(figure.layout.yaxis.ticktext) == ["PC 1", "PC 2", "PC 3"]


def test_photos_give_the_components_of_the_tour(pack):
    run = el.compute_eigenimages(dataset_of(sorted(pack("imagenet").glob("*.jpg"))), n_components=20)

    colours = (
        run.components.sum(axis=(1, 2)) / 40
    )  # Each component's overlap with a flat red, green and blue.
    orange_blue, green_violet = np.array([1, 0, -1]) / 2**0.5, np.array([-1, 2, -1]) / 6**0.5
    assert (run.components[0] > 0).all()
    assert colours[0].sum() / 3**0.5 > 0.95
    assert np.abs(colours @ orange_blue).max() > 0.7
    assert np.abs(colours @ green_violet).max() > 0.5
    assert np.abs(colours @ orange_blue).argmax() < np.abs(colours @ green_violet).argmax()


def test_independent_components_of_faces_are_local(pack):
    faces = dataset_of(sorted(pack("faces").glob("*/*.pgm")))

    def share_in_strongest_tenth(method):
        energy = np.sort(el.compute_eigenimages(faces, method).components.reshape(15, -1) ** 2)
        return energy[:, -160:].sum(axis=1).mean()

    assert share_in_strongest_tenth("ica") > 0.65
    assert share_in_strongest_tenth("pca") < 0.5
