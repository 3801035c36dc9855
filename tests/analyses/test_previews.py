from pathlib import Path

import fiftyone as fo
import numpy as np
from PIL import Image

import eigenlens as el
from support.datasets import blobs, dataset_of, write_images


def test_previews_show_deep_files_on_one_scale_and_leave_the_folder_alone(blob_paths, tmp_path):
    bright = blobs(1)[0].astype(np.uint16) * 16
    originals = write_images(tmp_path / "scans", [bright, bright // 4], ".tif")
    dataset = dataset_of([*originals, blob_paths[0]])

    el.make_previews(dataset)

    *previews, needless = dataset.values(dataset.app_config.grid_media_field)
    levels = [np.asarray(Image.open(path)).mean() for path in previews]
    assert 3.5 < levels[0] / levels[1] < 4.5
    assert needless is None
    assert dataset.app_config.media_fallback
    assert not Path(previews[0]).is_relative_to(tmp_path)
    assert sorted((tmp_path / "scans").iterdir()) == originals

    el.export_cleaned(dataset, tmp_path / "out")
    assert len(fo.Dataset.from_dir(str(tmp_path / "out"), fo.types.FiftyOneDataset, progress=False)) == 3

    el.delete_run(dataset, "previews")
    assert dataset.app_config.media_fields == [dataset.app_config.grid_media_field] == ["filepath"]


def test_deleting_the_run_deletes_its_copies(tmp_path):
    dataset = dataset_of(write_images(tmp_path, blobs(2), ".tif"))
    el.make_previews(dataset)
    copies = list(map(Path, dataset.values("eigenlens_preview")))

    el.delete_run(dataset, "previews")

    assert [path.exists() for path in copies] == [False, False]
    assert len(list(tmp_path.iterdir())) == 2
