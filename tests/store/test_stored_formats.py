"""What users stored with a release opens in every later one. Add fixtures, and never rewrite one."""

import shutil
from pathlib import Path

import fiftyone as fo
import numpy as np
import pydicom
import pytest

import eigenlens as el

KEYS = ["ae_pc", "density", "edge", "mean", "objects_pixel_ic", "patch_pc", "pixel_pc", "signal"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Forty generated images, analysed with format 1 and exported as a FiftyOneDataset."""
    folder = tmp_path_factory.mktemp("format-1")
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), folder, filter="data")
    return fo.Dataset.from_dir(str(folder), fo.types.FiftyOneDataset, progress=False)


def test_runs_names_and_decisions_are_all_there(stored):
    assert el.list_runs(stored) == KEYS
    run = el.load_run(stored, "pixel_pc")
    assert run.components.shape == (3, 16, 16, 1)
    assert run.names == {"pixel_pc_02": "position"}
    assert el.load_run(stored, "density").counts == {"far": 40, "near": 40}
    assert len(el.without_removed(stored)) == 38
    assert el.undo_removal(stored.clone()).endswith("off 2.")


@pytest.mark.parametrize("key", KEYS)
def test_a_run_draws_itself_and_its_model_gives_the_stored_scores(stored, key):
    dataset = stored.clone()
    run = el.load_run(dataset, key)
    figure = run.figure()
    assert figure.data or figure.layout.images
    if run.can_apply:
        expected = dataset.values(run.fields[0], unwind=True)
        dataset.clear_sample_field(run.fields[0])
        run.apply(dataset)
        found = dataset.values(run.fields[0], unwind=True)
        # Networks compute in bfloat16 on some processors and in float32 on others.
        np.testing.assert_allclose(
            found, expected, atol=0.1 * np.std(expected) if key in ("ae_pc", "edge") else 1e-3
        )


def test_a_run_reads_new_dicom_files_by_the_rules_of_its_release(stored, tmp_path):
    scan = pydicom.examples.ct
    scan.WindowCenter, scan.WindowWidth = [40, -600], [400, 1500]
    scan.save_as(tmp_path / "slice.dcm")
    hounsfield = scan.pixel_array - 1024.0
    dataset = stored.clone()
    el.compute_signals(dataset.limit(1), key="new")
    added = dataset.select(dataset.add_sample(fo.Sample(tmp_path / "slice.dcm", media_type="image")))

    for key, window in [("signal", [-160, 239]), ("new", [-1350, 239])]:
        el.load_run(dataset, key).apply(added)
        expected = np.interp(hounsfield, window, [0, 1]).mean()
        assert added.values(f"{key}_brightness") == pytest.approx([expected], abs=1e-3)
