import fiftyone as fo
import pytest
from fiftyone import ViewField as F

import eigenlens as el
from eigenlens.panels.components import ComponentsPage
from eigenlens.panels.model.page import ModelPage
from support.datasets import HOSTILE
from support.models import (
    LEVELS,
    SIDE,
    ReadsRed,
    ReadsRegion,
    add_predictions,
    lamp_dataset,
    marked_dataset,
    red_dataset,
)
from support.pages import Panel


@pytest.fixture
def reds(tmp_path):
    return red_dataset(tmp_path)


def click(panel, plot, point):
    [trace] = panel.find("plot", plot)["data"]
    panel.send(panel.find("plot", plot)["click"], value=trace["customdata"][point])
    return panel.grid


def test_the_empty_panel_offers_each_analysis(reds):
    panel = Panel(ModelPage, reds)
    [table] = panel.all("table")
    assert len(table["rows"]) == 6
    panel.send(table["rows"][-1]["event"])
    assert panel.effects["operator"]["name"] == "map_components"


def test_the_map_stays_in_the_menus_once_there_are_runs(dataset):
    el.compute_eigenimages(dataset, n_components=2, size=8)
    for field in ("truth", "guess"):
        dataset.clone_sample_field("parity", field)
    el.compute_difficulty(dataset, ["parity", "guess"], "truth")
    for page in (ModelPage, ComponentsPage):
        commands = {
            item["label"]: item["event"] for item in Panel(page, dataset).find("menu", "Actions")["items"]
        }
        assert commands["Map a run in 2-D…"]["arguments"]["key"] == "pixel_pc"


def test_rows_branches_and_cells_lead_to_their_images(reds):
    tree = {HOSTILE[0]: [HOSTILE[0], HOSTILE[2]], "pale": ["light", "bright"]}
    el.compute_sensitivity(reds, ReadsRed(), classes=list(LEVELS), size=SIDE, hierarchy=tree)
    panel = Panel(ModelPage, reds)
    assert "<img" not in str(panel.all("plot"))
    panel.send(panel.all("table")[0]["rows"][1]["event"])
    assert panel.grid.values("id") == reds.sort_by("sensitivity_red_to_others", reverse=True).values("id")
    assert click(panel, "Class hierarchy", 1).count_values("ground_truth.label") == {
        HOSTILE[0]: 10,
        HOSTILE[2]: 10,
    }
    panel.use("button", "Zoom to the branch")
    assert len(panel.find("plot", "Class hierarchy")["data"][0]["customdata"]) == 3
    assert click(panel, "Confusion matrix", 1).count_values("ground_truth.label") == {HOSTILE[2]: 10}

    reds.delete_sample_field("sensitivity_prediction")
    click(panel, "Confusion matrix", 0)
    assert "has been deleted" in panel.text


def test_the_confusion_matrix_shows_every_image_whatever_it_was_taken_for(reds):
    # The model takes the light images for a class that the dataset lacks, and five dark ones for bright.
    reds.match(F("ground_truth.label") == "light").set_values("ground_truth.label", ["bright"] * 10)
    mislabelled = reds.match(F("ground_truth.label") == HOSTILE[0]).limit(5).values("id")
    reds.select(mislabelled).set_values("ground_truth.label", ["bright"] * 5)
    tree = {"pale": ["bright", HOSTILE[2]]}
    el.compute_sensitivity(reds, ReadsRed(), classes=list(LEVELS), size=SIDE, hierarchy=tree)
    panel = Panel(ModelPage, reds)

    def cells():
        return panel.find("plot", "Confusion matrix")["data"][0]["hovertext"]

    assert sum(int(cell.rpartition(" ")[2]) for cell in cells()) == 40
    assert cells()[-1] == "bright as any other class: 10"
    assert sorted(click(panel, "Confusion matrix", -1).values("number")) == list(range(2, 40, 4))

    click(panel, "Class hierarchy", 1)
    panel.use("button", "Zoom to the branch")
    assert cells()[-1] == "bright as any other class: 15"
    shown = click(panel, "Confusion matrix", -1).values("number")
    assert sorted(shown) == sorted([*range(2, 40, 4), *range(0, 20, 4)])


def test_an_image_with_a_missed_object_is_not_called_right(reds):
    boxes = [[number / 10, 0, 0.1, 0.1] for number in range(10)]

    def objects(count):
        return fo.Detections(
            detections=[fo.Detection(label="lamp", bounding_box=box) for box in boxes[:count]]
        )

    images = reds.limit(6)
    images.set_values("truth", [objects(10) for _ in range(6)])
    for name, found in {"early": [0, 0, 0, 9, 9, 10], "late": [0, 1, 10, 9, 10, 10]}.items():
        images.set_values(f"{name}_objects", list(map(objects, found)))
        images.evaluate_detections(f"{name}_objects", "truth", eval_key=name, progress=False)
    run = el.compute_difficulty(images, "early, late")
    panel = Panel(ModelPage, reds)

    assert (run.easy, run.impossible) == (1 / 6, 1 / 6)
    assert images.values("difficulty_share_right") == pytest.approx([0, 0.05, 0.5, 0.9, 0.95, 1])
    assert run.counts == [1, 1, 0, 1, 2, 1]
    shown = [click(panel, "Difficulty", bar).values("number") for bar in range(6)]
    assert shown == [[0], [1], [], [2], [3, 4], [5]]
    click(panel, "Difficulty", 4)
    assert "partly right, 75% to 100%" in panel.text


def test_quantiles_and_difficulties_lead_to_their_images(reds):
    add_predictions(reds, "early", lambda number: number > 25)
    add_predictions(reds, "late", lambda number: number > 33)
    reds.evaluate_classifications("late", eval_key="eval", progress=False)
    el.compute_error_profile(reds, "eval", "number", quantiles=5)
    el.compute_difficulty(reds, "early,late")
    panel = Panel(ModelPage, reds)
    shown = click(panel, "Errors by quantile", 4).values("number")
    assert (sorted(shown[:6]), sorted(shown[6:])) == (list(range(34, 40)), [32, 33])
    panel.use("select", "Run", "difficulty")
    assert sorted(click(panel, "Difficulty", 1).values("number")) == list(range(26, 34))


def test_a_region_leads_to_the_objects_there(tmp_path):
    lamps = lamp_dataset(tmp_path)
    lamps.evaluate_detections("predictions", eval_key="eval", progress=False)
    el.compute_position_bias(lamps, eval_key="eval", grid=7)
    panel = Panel(ModelPage, lamps)
    panel.send(panel.find("plot", "Recall")["drag"], value={"x": [0, 0.4], "y": [0.6, 0.2]})
    assert panel.grid.values("row") == [2] * 2 + [1] * 6


def test_a_bar_of_saliency_leads_to_its_images(tmp_path):
    marked = marked_dataset(tmp_path, 2)
    marked.set_values("objects.detections.bounding_box", [[[0, 0, 0.25, 0.25]], [[0.5, 0.5, 0.2, 0.2]]])
    el.compute_saliency(marked, ReadsRegion(0, 8), "objects", size=SIDE)
    panel = Panel(ModelPage, marked)
    assert [click(panel, "Agreement", bar).values("id") for bar in (9, 0)] == [
        [id_] for id_ in marked.values("id")
    ]
