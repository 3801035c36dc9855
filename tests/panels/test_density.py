import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from eigenlens.panels.density import DensityPage
from eigenlens.plugin.store.views import grid_view, without_focus
from support.datasets import HOSTILE, dataset_of
from support.pages import Panel


@pytest.fixture
def panel():
    """Sample n has a dog from x = n/10 to n/10 + 0.1, and two classes of its own in the top left corner."""

    def objects(number):
        dog = fo.Detection(label="dog", bounding_box=[number / 10, 0.1, 0.1, 0.08 * (number + 1)])
        own = [fo.Detection(label=f"{name} {number}", bounding_box=[0, 0, 0.1, 0.1]) for name in HOSTILE[:2]]
        return fo.Detections(detections=[dog, *own])

    dataset = dataset_of(
        [f"/missing/{number}.jpg" for number in range(10)],
        number=range(10),
        tags=[["val" if number % 3 == 0 else "train"] for number in range(10)],
        objects=[objects(number) for number in range(10)],
    )
    el.compute_density_maps(dataset, "objects", "tags", size=640)
    return Panel(DensityPage, dataset)


def numbers(panel):
    """Give the number of the sample of each object in the grid."""
    return [panel.dataset[id_].number for id_ in panel.grid.values("sample_id")]


def drag(panel, plot, x, y=(0, 1)):
    panel.send(panel.find("plot", plot)["drag"], value={"x": list(x), "y": list(y)})
    return sorted(numbers(panel))


def test_a_drag_shows_the_objects_of_the_class_that_lie_there(panel):
    assert drag(panel, "Density map", (0.55, 0.05), (1.2, 0.4)) == [3, 4, 5]
    assert panel.find("plot", "Density map")["layout"]["shapes"][0]["x1"] == 0.55
    assert drag(panel, "Map of val", (0.25, 0.65)) == [3, 6]
    assert drag(panel, "Map of train minus val", (0.25, 0.45)) == [2, 3, 4]
    assert drag(panel, "Sizes", (-1, 0.3)) == [0, 1]
    assert drag(panel, "Density map", (0, 1), (0, 0.05)) == []
    drag(panel, "Density map", (0.5, 0.5))
    assert "no area" in panel.text
    assert panel.size < 200_000


def test_too_many_samples_are_cut_to_the_least_usual_and_said_to_be(panel, monkeypatch):
    monkeypatch.setattr("eigenlens.panels.kit.focus.MOST_IDS", 4)

    drag(panel, "Density map", (0, 1))

    rarities = [row[0] for row in panel.dataset.values("objects.detections.density_rarity")]
    assert numbers(panel) == sorted(range(10), key=lambda number: -rarities[number])[:4]
    assert "4 of 10" in panel.text


def test_the_gallery_pages_searches_and_ranks(panel):
    panel.use("button", "Next")
    assert len(panel.all("card")) == 3
    panel.use("entry", "Search", "<IMG")
    assert len(panel.all("card")) == 10
    panel.use("card", f"{HOSTILE[0]} 7")
    panel.use("button", "Least usual")
    assert numbers(panel) == [7]
    panel.use("entry", "Search", "zebra")
    assert "No class has 'zebra'" in panel.text
    panel.use("entry", "Search", "")
    panel.use("toggle", "Order", "concentration")
    ranked = list(el.load_run(panel.dataset, "density").concentrations)
    assert [card["title"] for card in panel.all("card")] == ranked[:18]


def test_groups_share_a_scale_and_flipping_is_previewed(panel):
    train, val = (panel.find("plot", f"Map of {name}")["data"][0] for name in ("train", "val"))
    assert train["zmax"] == val["zmax"]
    assert dict(panel.find("select", "With")["options"]) == {"train": "train (6)", "val": "val (4)"}

    panel.use("card", f"{HOSTILE[0]} 1")
    panel.use("toggle", "Flipping", "across")
    assert "would move 50% of the map" in panel.text
    assert "has none of this class" in panel.text


def test_a_neighbour_leads_to_the_samples_that_have_both(panel):
    panel.use("toggle", "Show", "beside")
    rows = panel.all("table")[0]["rows"]

    assert [row["cells"][2] for row in rows] == ["1"] * 4 + ["0"] * 4
    panel.send(rows[1]["event"])
    assert numbers(panel) == [1]


def test_it_outlives_its_samples_its_field_and_its_run(panel):
    dataset = panel.dataset
    dataset.delete_samples(dataset.first())
    dataset.delete_sample_field("density_rarity")
    assert drag(panel, "Density map", (0, 0.15)) == [1]

    el.delete_run(dataset, "density")
    panel.use("button", "Clear")
    panel.use("button", "Compute density maps")
    assert panel.effects["operator"]["params"]["label_field"] == "objects"
    dataset.delete_sample_field("objects")
    assert "there is none" in Panel(DensityPage, dataset).text


def test_a_click_goes_by_the_labels_as_they_are_now(panel):
    sample = panel.dataset.skip(4).first()
    sample.objects.detections[0].label = "cat"
    sample.save()

    assert drag(panel, "Density map", (0.35, 0.55), (0.12, 0.2)) == [3, 5]
    assert panel.grid.distinct("objects.label") == ["dog"]
    assert "changed in 1 sample" in panel.text


def test_a_class_of_masks_can_be_named():
    masks = [fo.Segmentation(mask=np.array([[0, 3], [3, 7]], np.uint8)) for _ in range(2)]
    dataset = dataset_of(["/missing/a.jpg", "/missing/b.jpg"], mask=masks)
    run = el.compute_density_maps(dataset, "mask")
    panel = Panel(DensityPage, dataset, {"class": "3"})

    panel.use("entry", "Name", "7")
    assert "would merge" in panel.text
    panel.use("entry", "Name", HOSTILE[0])

    assert panel.effects["operator"]["params"]["start_from"] == "density"
    assert run.refresh().counts == {"0": 2, "7": 2, HOSTILE[0]: 2}


def test_patches_that_were_edited_under_the_grid_are_shown_afresh_before_any_is_tagged(panel):
    assert drag(panel, "Density map", (0.35, 0.55), (0.12, 0.2)) == [3, 4, 5]
    sample = panel.dataset.skip(4).first()
    sample.objects.detections[0].label = "cat"
    sample.save()

    panel.use("button", "Tag for removal")
    assert (sorted(numbers(panel)), panel.all("dialog")) == ([3, 5], [])
    panel.use("button", "Tag for removal")
    panel.use("button", "Tag 2 objects")
    panel.use("button", "Keep")

    assert panel.dataset.select_labels(tags="keep").values("number") == [3, 5]


def test_forms_and_clearing_go_back_to_the_images(panel):
    drag(panel, "Density map", (0, 0.5))
    drag(panel, "Density map", (0.5, 1))
    assert grid_view(panel.dataset, without_focus(panel.request)).values("number") == list(range(10))

    panel.use("button", "Clear")

    assert panel.grid.values("number") == list(range(10))
