"""What users stored with a release opens in every later one. Add fixtures, and never rewrite one."""

import html
import shutil
from pathlib import Path

import fiftyone as fo
import numpy as np
import pydicom
import pytest
from PIL import Image

import eigenlens as el
from eigenlens.panels.panel import load_page
from eigenlens.plugin.core.edge_cases.model import EdgeModel
from eigenlens.plugin.figures.report import words_of
from eigenlens.plugin.runs.catalog import ANALYSES
from support.pages import Panel
from support.reports import figures_in, read, rows_in, section_of

KEYS = {
    "blobs": ["ae_pc", "density", "edge", "mean", "objects_pixel_ic", "patch_pc", "pixel_pc", "signal"],
    "scans": ["compare", "edge", "embedding_pc", "mean", "patch_ic", "pixel_ic"],
    "classified": ["difficulty", "profile", "sensitivity"],
    "detected": ["compare", "density", "ground_truth_difficulty", "position", "recall", "saliency"],
    "photos": ["exif"],
    "deep": ["pixel_pc", "previews"],
    "grouped": ["objects_mean", "pixel_pc"],
    "video": ["pixel_pc"],
}
RUNS = [(name, key) for name, keys in KEYS.items() for key in keys]
APPLIED = ("_pc", "_ic", "edge", "exif", "mean", "signal")
"""How the keys of the runs that can score new samples end."""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Generated datasets by name, analysed with 0.1.0 and exported as FiftyOneDatasets."""
    folder = tmp_path_factory.mktemp("format-1")
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), folder / "blobs", filter="data")
    shutil.unpack_archive(Path(__file__).with_name("format-1-kinds.tar.xz"), folder, filter="data")
    datasets = {
        name: fo.Dataset.from_dir(str(folder / name), fo.types.FiftyOneDataset, progress=False)
        for name in KEYS
    }
    frames = sorted(map(str, (folder / "grouped/data").iterdir()))
    datasets["video"].set_values("frames.filepath", [frames])
    return datasets


def test_runs_of_every_analysis_are_listed(stored):
    assert {name: el.list_runs(dataset) for name, dataset in stored.items()} == KEYS
    released = set(ANALYSES) - {"find_copies"}
    assert {el.load_run(stored[name], key).header.analysis for name, key in RUNS} == released


def test_names_and_decisions_are_all_there(stored):
    dataset = stored["blobs"]
    run = el.load_run(dataset, "pixel_pc")
    assert run.components.shape == (3, 16, 16, 1)
    assert run.names == {"pixel_pc_02": "position"}
    assert el.load_run(dataset, "density").counts == {"far": 40, "near": 40}
    assert len(el.without_removed(dataset)) == 38
    assert el.undo_removal(dataset.clone()).endswith("off 2.")


def test_results_say_what_was_planted(stored):
    assert len(el.load_run(stored["scans"], "compare").shared_units) == 1
    assert len(stored["scans"].load_brain_results("eigenlens_embedding_pc_map").points) == 120
    assert el.load_run(stored["classified"], "profile").ranking[0][:2] == ("number", "high")
    assert el.load_run(stored["detected"], "ground_truth_difficulty").counts == [15, 0, 30]
    np.testing.assert_allclose(
        el.load_run(stored["detected"], "position").maps["score"][:, 0], [0.9, 0.9, 0.1, 0.1, 0.1], 1e-6
    )


@pytest.mark.parametrize(("name", "key"), RUNS)
def test_a_run_has_its_fields_and_draws_itself(stored, name, key):
    run = el.load_run(stored[name], key)
    figures = run.figures().values()
    assert run.present_paths == run.header.paths
    assert figures or key == "previews"
    assert all(figure.data or figure.layout.images for figure in figures)
    assert run.can_apply == (key.endswith(APPLIED) or key == "previews")


@pytest.mark.parametrize(("name", "key"), [(name, key) for name, key in RUNS if key.endswith(APPLIED)])
def test_a_run_s_model_gives_the_stored_scores(stored, name, key):
    dataset = stored[name].clone()
    run = el.load_run(dataset, key)
    path = run.fields[0]
    expected = dataset.values(path, unwind=True)
    if name == "video":
        samples = dataset.to_frames()
        dataset.clear_frame_field(path.removeprefix("frames."))
    else:
        samples = dataset.select(dataset.exists(path.partition(".")[0]).values("id"))
        dataset.clear_sample_field(path)

    run.apply(samples)

    found, expected = np.array([dataset.values(path, unwind=True), expected], float)
    # Networks compute in bfloat16 on some processors and in float32 on others.
    np.testing.assert_allclose(
        found, expected, atol=0.1 * np.std(expected) if key in ("ae_pc", "edge") else 1e-3
    )


@pytest.mark.parametrize("name", KEYS)
def test_a_report_without_names_draws_every_run(stored, name, tmp_path):
    page = el.report(stored[name], tmp_path / "report.html", thumbnails=False).read_text(encoding="utf-8")
    assert page.count("<section ") == 3 + len(KEYS[name])
    assert "could not be drawn" not in page
    assert "Ann Lee" not in page


def plotted(figures):
    """Give the values of each trace, without where it is drawn."""
    return [[trace.get(axis) for axis in "xyz"] for figure in figures for trace in figure["data"]]


@pytest.mark.parametrize("name", ["blobs", "scans", "classified", "detected", "photos"])
def test_a_report_has_each_plot_and_table_that_a_run_s_tab_opens_with(stored, name, tmp_path):
    page, _ = read(el.report(stored[name], tmp_path / "report.html"))
    assert "could not be drawn" not in page
    for key in KEYS[name]:
        tab = ANALYSES[el.load_run(stored[name], key).header.analysis].tab
        panel, section = Panel(load_page(tab), stored[name], {"run": key}), section_of(page, key)
        while "Counting…" in panel.text:
            panel.send(None)

        traces, rows = plotted(figures_in(section)), rows_in(section)
        assert [trace for trace in plotted(panel.all("plot")) if trace not in traces] == [], key
        for table in panel.all("table"):
            shown = [table["columns"], *(row["cells"] for row in table["rows"])]
            assert [row for row in shown if row not in rows] == [], key
        if tab in ("review", "compare"):  # These list what they found in frames of their own.
            said = html.unescape(section) + words_of(figures_in(section)).replace("<br>", " ")
            titles = {frame["title"] for frame in panel.all("section")} - {"Next to review"}
            assert [title for title in titles if title not in said] == [], key
        else:
            assert panel.all("plot") or panel.all("table") or panel.all("card"), key


def test_stored_groups_take_only_images_of_which_their_reason_is_true(stored, monkeypatch):
    dataset, judge = stored["scans"].clone(), EdgeModel.judge
    faults, groups, reasons = map(np.array, dataset.values(["fault", "edge_group", "edge_reason"]))

    def lumping(*arguments):
        verdicts = judge(*arguments)
        verdicts.groups[faults == "inverted"] = verdicts.groups[faults == "noisy"][0]
        return verdicts

    monkeypatch.setattr(EdgeModel, "judge", lumping)
    el.apply_run(dataset, "edge")

    assert dataset.values("edge_group")[:13] == groups[:13].tolist()
    assert dataset.values("edge_reason")[:12] == reasons[:12].tolist()
    assert reasons[6].startswith("All from patient Ann Lee. Noisier")


def test_previews_are_written_again_on_the_stored_scale(stored):
    dataset = stored["deep"].clone()
    before = dataset.values("eigenlens_preview")
    expected = [np.asarray(Image.open(path)) for path in before]

    el.apply_run(dataset, "previews")

    after = dataset.values("eigenlens_preview")
    assert set(after).isdisjoint(before)
    np.testing.assert_array_equal([np.asarray(Image.open(path)) for path in after], expected)


def test_a_run_reads_new_dicom_files_by_the_rules_of_its_release(stored, tmp_path):
    scan = pydicom.examples.ct
    scan.WindowCenter, scan.WindowWidth = [40, -600], [400, 1500]
    scan.save_as(tmp_path / "slice.dcm")
    hounsfield = scan.pixel_array - 1024.0
    dataset = stored["blobs"].clone()
    el.compute_signals(dataset.limit(1), key="new")
    added = dataset.select(dataset.add_sample(fo.Sample(tmp_path / "slice.dcm", media_type="image")))

    for key, window in [("signal", [-160, 239]), ("new", [-1350, 239])]:
        el.load_run(dataset, key).apply(added)
        expected = np.interp(hounsfield, window, [0, 1]).mean()
        assert added.values(f"{key}_brightness") == pytest.approx([expected], abs=1e-3)
