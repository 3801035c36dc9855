import threading

import fiftyone as fo

import eigenlens as el
from eigenlens.panels.components import page as components
from eigenlens.panels.components.page import ComponentsPage
from eigenlens.panels.kit.page import BACKGROUND
from support.datasets import dataset_of
from support.pages import Panel


def test_both_ends_show_ten_real_images(dataset):
    el.compute_eigenimages(dataset, n_components=3)
    panel = Panel(ComponentsPage, dataset)
    panel.use("card", "PC 2")
    for strip, end in zip(panel.all("strip"), ("low", "high"), strict=True):
        assert [picture["label"] for picture in strip["children"]] == el.extremes(
            dataset, "pixel_pc_02", end, 10
        ).values("filepath")
        assert all(picture["source"].startswith("data:image/") for picture in strip["children"])


def test_dragging_the_curve_takes_those_ranks(dataset):
    el.compute_eigenimages(dataset, n_components=3)
    panel = Panel(ComponentsPage, dataset)
    panel.send(panel.find("plot", "Sorted")["drag"], value={"x": [-3, 7.2]})
    assert panel.grid.values("id") == el.extremes(dataset, "pixel_pc_01", "low", 7).values("id")


def test_a_selection_is_tagged_instead_of_the_whole_grid(dataset):
    el.compute_eigenimages(dataset, n_components=3)
    panel = Panel(ComponentsPage, dataset, selected=dataset.values("id")[:2])
    panel.use("card", "PC 1")
    panel.use("button", "Tag for removal")
    panel.use("entry", "Reason", "too dark")
    panel.use("button", "Tag 2 samples")
    assert dataset.count_values("remove_reason") == {"too dark": 2, None: 78}


def test_a_run_on_a_subset_sorts_without_the_unscored_and_offers_to_score_them(dataset):
    el.compute_eigenimages(dataset.limit(30), n_components=3)
    panel = Panel(ComponentsPage, dataset)
    panel.use("picture", "PC 1, lowest")
    assert panel.grid.values("id") == el.extremes(dataset, "pixel_pc_01", "low", 80).values("id")
    assert "No score yet for 50 samples" in panel.text


def test_the_panel_survives_deleted_samples_fields_and_runs(dataset):
    el.compute_eigenimages(dataset, n_components=2)
    panel = Panel(ComponentsPage, dataset)
    panel.use("card", "PC 2")

    dataset.delete_samples(dataset.skip(3))
    dataset.delete_sample_field("pixel_pc_02")
    panel.send(None)
    assert [card["title"] for card in panel.all("card")] == ["PC 1"]
    assert [len(strip["children"]) for strip in panel.all("strip")] == [3, 3]

    dataset.clear()
    panel.send(None)
    assert "No sample has a score" in panel.text

    dataset.delete_sample_field("pixel_pc_01")
    panel.send(None)
    assert "fields have been deleted" in panel.text

    el.delete_run(dataset, "pixel_pc")
    panel.send(None)
    assert panel.find("button", "Compute eigen-images")


def test_an_autoencoder_run_shows_its_training(dataset):
    el.compute_autoencoder_components(dataset, n_components=2, size=16)
    panel = Panel(ComponentsPage, dataset)
    panel.use("card", "Error")
    assert panel.grid.first().ae_pc_error == max(dataset.values("ae_pc_error"))
    assert len(panel.find("plot", "Loss curves")["data"]) == 2
    assert panel.find("picture", "Reconstruction")["source"]


def test_datasets_that_cannot_be_analysed_say_why(tmp_path):
    assert "no samples" in Panel(ComponentsPage, fo.Dataset()).text
    assert "to_frames" in Panel(ComponentsPage, dataset_of([tmp_path / "a.mp4"])).text


def test_explanations_arrive_without_holding_up_the_page(dataset):
    el.compute_eigenimages(dataset, n_components=3)
    panel = Panel(ComponentsPage, dataset)
    assert panel.effects["again"]
    BACKGROUND.submit(int).result()
    panel.use("toggle", "Order", "prominence")
    assert "Follows brightness" in panel.text
    assert "again" not in panel.effects


def test_the_confirmation_warns_when_a_rare_class_would_be_drained(dataset):
    dataset.limit(3).set_values("parity.label", ["rare"] * 3)
    dataset.set_values("tags", [["val"]] * 40 + [["train"]] * 40)
    el.compute_eigenimages(dataset, n_components=3)
    panel = Panel(ComponentsPage, dataset, selected=dataset.values("id")[:2])
    panel.use("button", "Tag for removal")

    rows = [row["cells"] for row in panel.all("table")[0]["rows"]]
    assert rows[:2] == [["rare (parity)", "2 of 3", "67%"], ["val (tag)", "2 of 40", "5%"]]
    assert "This takes much of: rare (parity)." in panel.text


def test_a_damaged_run_leaves_the_chooser_to_get_to_another(dataset):
    for method in ("pca", "ica"):
        el.compute_eigenimages(dataset, method, n_components=2, size=8)
    dataset._doc.runs["eigenlens_pixel_pc"].results.delete()

    panel = Panel(ComponentsPage, dataset)
    assert "missing or damaged" in panel.text
    panel.use("select", "Run", "pixel_ic")
    assert len(panel.all("card")) == 2


def test_a_large_datasets_plots_follow_the_rest_of_the_page(dataset, monkeypatch):
    el.compute_eigenimages(dataset, n_components=2, size=8)
    monkeypatch.setattr(components, "QUICKLY_READ", 10)
    is_free = threading.Event()
    components._READER.submit(is_free.wait, 60)

    panel = Panel(ComponentsPage, dataset)
    assert (len(panel.all("card")), panel.all("plot"), panel.effects["again"]) == (2, [], True)

    is_free.set()
    while not panel.all("plot"):
        assert panel.effects["again"]
        panel.send(None)
