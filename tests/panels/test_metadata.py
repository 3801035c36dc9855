from threading import Event

import fiftyone as fo
import pytest
from fiftyone import ViewField as F

import eigenlens as el
from eigenlens.panels.kit.page import BACKGROUND
from eigenlens.panels.metadata import counts as metadata_counts
from eigenlens.panels.metadata.page import MetadataPage
from support.datasets import HOSTILE, dataset_of
from support.pages import Panel
from support.photos import OSLO, write_photo


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(metadata_counts, "PATIENCE_SECONDS", 60)


def test_clicks_and_drags_filter_the_grid_without_any_run(dataset):
    panel = Panel(MetadataPage, dataset)
    assert [plot["label"] for plot in panel.all("plot")] == ["parity", "objects", "number", "created_at"]

    panel.send(panel.find("plot", "number")["click"], value=[3])
    assert panel.grid.values("number") == [6, 7]
    assert len(set(panel.find("plot", "number")["data"][0]["marker"]["color"])) == 2

    panel.send(panel.find("plot", "number")["drag"], value={"x": [1.2, -9], "y": [0, 1]})
    assert panel.grid.values("number") == [0, 1, 2, 3]
    assert "number: 0 to 4" in panel.text

    panel.send(panel.find("plot", "parity")["drag"], value={"x": [0, 1], "y": [0.8, 1.1]})
    assert panel.grid.distinct("parity.label") == ["odd"]

    panel.send(panel.find("plot", "parity")["drag"], value={"x": [0, 1], "y": [7, 8]})
    assert "no bar there" in panel.text


@pytest.mark.parametrize(("n_groups", "kind"), [(2, "bar"), (4, "heatmap")])
def test_a_click_on_a_split_chart_finds_that_group_at_that_level(dataset, n_groups, kind):
    dataset.set_values("tags", [[HOSTILE[number % n_groups]] for number in range(80)])
    panel = Panel(MetadataPage, dataset)
    panel.use("select", "Split by", "tags")

    plot = panel.find("plot", "number")
    assert plot["data"][0]["type"] == kind
    assert HOSTILE[0] not in str(plot)
    panel.send(plot["click"], value=[2, sorted(HOSTILE[:n_groups]).index(HOSTILE[1])])
    assert panel.grid.values("number") == [5]


def test_charts_follow_the_view_and_the_data(dataset):
    panel = Panel(MetadataPage, dataset, view=dataset.match(F("number") < 5)._serialize())
    assert panel.find("plot", "parity")["data"][0]["x"] == [3, 2]

    dataset.limit(1).set_values("parity", [None])
    panel.send(None)
    panel.use("button", "1 missing (20%)")
    assert panel.grid.values("number") == [0]

    click = panel.find("plot", "parity")["click"]
    dataset.delete_sample_field("parity")
    panel.send(click, value=[0])
    assert "has been deleted" in panel.text


def test_a_slow_count_fills_in_later(dataset, monkeypatch):
    monkeypatch.setattr(metadata_counts, "PATIENCE_SECONDS", 0)
    release = Event()
    BACKGROUND.submit(release.wait, 60)
    panel = Panel(MetadataPage, dataset)
    release.set()
    assert "Counting" in panel.text

    while panel.effects.get("again"):
        panel.send(None)
    assert len(panel.all("plot")) == 4


def test_exif_is_offered_then_shown_with_what_is_missing_or_skipped(tmp_path, blob_paths):
    photo = write_photo(tmp_path / "oslo.jpg", "2020:01:15 07:00:00", OSLO)
    dataset = dataset_of([photo, blob_paths[0], tmp_path / "gone.jpg"])
    panel = Panel(MetadataPage, dataset)
    panel.use("toggle", "Show", "compute_exif")
    panel.use("button", "Read EXIF")
    assert panel.effects["operator"]["name"] == "compute_exif"

    panel.state = {"run": el.compute_exif(dataset, locations=True).key}
    panel.send(None)
    assert panel.find("plot", "exif_country")["layout"]["yaxis"]["ticktext"] == ["Norway"]
    assert panel.find("button", "2 missing (67%)")
    panel.use("button", "Show them")
    assert panel.grid.values("id") == [dataset.last().id]


def test_signals_of_objects_are_charted_once_the_grid_shows_objects(dataset):
    el.compute_signals(dataset, patches_field="objects")
    panel = Panel(MetadataPage, dataset)
    panel.use("toggle", "Show", "compute_signals")
    panel.use("button", "Show them")

    plot = panel.find("plot", "objects.signal_brightness")
    panel.send(plot["click"], value=[0])
    assert len(panel.grid) == plot["data"][0]["y"][0]
    assert sum(plot["data"][0]["y"]) == 160
    assert panel.size < 100_000


def test_associations_are_ranked_and_lead_to_their_samples(dataset):
    dataset.set_values("site", [HOSTILE[2] if number % 2 else HOSTILE[0] for number in range(80)])
    dataset.set_values("weight", [number + 100.0 * (number % 2) for number in range(80)])
    panel = Panel(MetadataPage, dataset)
    panel.use("toggle", "Show", "pairs")

    rows = panel.all("table")[0]["rows"]
    assert [row["cells"] for row in rows[1:]] == [
        ["odd", f"site: {HOSTILE[2]}", "40", "20.0", "1.00"],
        ["even", "weight: below 32", "16", "8.0", "0.43"],
        ["odd", "weight: 149 or more", "16", "8.0", "0.43"],
    ]
    for row in rows:
        panel.send(row["event"])
        assert (str(len(panel.grid)), panel.grid.distinct("parity.label")) == (
            row["cells"][2],
            row["cells"][:1],
        )

    panel.use("select", "With", "number")
    assert "Nothing goes with" in panel.text


def test_empty_bare_video_and_grouped_datasets_have_a_page(blob_paths):
    assert "no samples" in Panel(MetadataPage, fo.Dataset()).text

    grouped, group = fo.Dataset(), fo.Group()
    grouped.add_samples(
        [fo.Sample(str(blob_paths[0]), group=group.element(side)) for side in ("left", "right")]
    )
    for dataset in (dataset_of(blob_paths[:1]), dataset_of(["/nowhere/video.mp4"]), grouped):
        panel = Panel(MetadataPage, dataset)
        assert "1 sample." in panel.text
        for tab in ("compute_signals", "compute_exif", "pairs"):
            panel.use("toggle", "Show", tab)
            assert all(notice["severity"] == "info" for notice in panel.all("notice"))


def test_a_bar_means_the_value_that_was_drawn_even_after_an_edit(dataset):
    dataset.set_values("thing", ["toilet"] * 50 + ["oven"] * 30)
    panel = Panel(MetadataPage, dataset, {"search": "thing"})
    click = panel.find("plot", "thing")["click"]
    dataset.limit(20).set_values("thing", ["oven"] * 20)

    panel.send(click, value=[0])

    assert panel.grid.count_values("thing") == {"toilet": 30}
