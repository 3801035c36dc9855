import subprocess
import sys

import numpy as np

import eigenlens as el
from support.datasets import blobs, dataset_of, scores_of, write_images


def test_a_run_has_scores_errors_pictures_and_a_model_that_scores_again(dataset):
    fitted = dataset.limit(70)
    run = el.compute_autoencoder_components(fitted, n_components=3, size=(16, 24))
    scores, errors = scores_of(fitted, run), fitted.values("ae_pc_error")

    assert run.fields == ["ae_pc_01", "ae_pc_02", "ae_pc_03"]
    np.testing.assert_allclose(np.cov(scores.T), np.eye(3), atol=1e-3)
    assert 0 < min(errors) < max(errors) < 0.01
    assert run.pictures().shape == (3, 2, 16, 24, 1)
    assert [line.name for line in run.loss_figure().data] == ["Training", "Held out"]
    originals, rebuilt = run.reconstructions.swapaxes(0, 1).astype(float)
    assert np.abs(originals - rebuilt).mean() < np.abs(originals - originals.mean(axis=0)).mean()

    el.load_run(dataset, "ae_pc").apply(dataset)

    np.testing.assert_allclose(scores_of(fitted, run), scores, atol=1e-3)
    np.testing.assert_allclose(fitted.values("ae_pc_error"), errors, rtol=1e-3)
    assert len(dataset.exists("ae_pc_03")) == 80


def test_torch_is_not_loaded_until_it_is_needed():
    program = (
        "import sys, eigenlens as el; el.compute_autoencoder_components; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_highest_errors_get_a_heatmap_that_shows_where(tmp_path):
    images = blobs(60)
    images[0, 2:6, 24:28] = 255
    dataset = dataset_of(write_images(tmp_path, images))

    run = el.compute_autoencoder_components(dataset, n_components=2, size=32, max_seconds=5)
    other = run.apply(dataset_of(dataset.values("filepath")[:5])).dataset

    for heatmap in (dataset.first().ae_pc_error_map.map, other.first().ae_pc_error_map.map):
        row, column = np.unravel_index(heatmap.argmax(), heatmap.shape)
        assert (row // 2 in range(2, 6), column // 2 in range(24, 28)) == (True, True)
    assert dataset.count("ae_pc_error_map") == 2
