import huggingface_hub
import numpy as np

import eigenlens as el
from eigenlens.plugin.analyses import survey
from eigenlens.plugin.core.progress import silent
from support.datasets import blobs, dataset_of, write_images


def planned(dataset):
    return [key for key, _ in survey._steps(dataset)]


def test_previews_are_made_only_where_they_help(blob_paths, tmp_path):
    (tmp_path / "empty.png").touch()
    assert "previews" not in planned(dataset_of([*blob_paths, tmp_path / "gone.png", tmp_path / "empty.png"]))

    scans = dataset_of(
        write_images(tmp_path, blobs(2).astype(np.uint16), ".tif"), small=list(map(str, blob_paths))
    )
    assert "previews" in planned(scans)
    scans.app_config.media_fields, scans.app_config.grid_media_field = ["filepath", "small"], "small"
    scans.save()
    assert "previews" not in planned(scans)


def test_without_a_network_edge_cases_come_from_an_autoencoder(dataset, monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)

    messages = list(survey.survey(dataset, silent))

    assert el.list_runs(dataset) == ["ae_pc", "density", "edge", "mean", "patch_pc", "pixel_pc", "signal"]
    assert el.load_run(dataset, "edge").options["features"] == "autoencoder"
    assert any("could not be downloaded" in message for message in messages)
