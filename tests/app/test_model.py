import re

from fiftyone import ViewField as F

import eigenlens as el
from support.datasets import HOSTILE
from support.models import LEVELS, SIDE, ReadsRed, add_predictions, red_dataset


def click_at(app, plot, x, y):
    app.drag(plot, (x, y), (x, y))


def test_a_branch_and_a_quantile_lead_to_their_images(app, tmp_path):
    reds = red_dataset(tmp_path)
    tree = {"dark": [HOSTILE[0], HOSTILE[2], "light"], "pale": ["bright"]}
    el.compute_sensitivity(reds, ReadsRed(), classes=list(LEVELS), size=SIDE, hierarchy=tree)
    add_predictions(reds, "guess", lambda number: number > 33)
    reds.evaluate_classifications("guess", eval_key="eval", progress=False)
    el.compute_error_profile(reds, "eval", "number", quantiles=5)
    app.open(reds, "model")

    click_at(app, "Class hierarchy", 0.4, 0.2)
    app.expect_grid(reds.match(F("ground_truth.label") != "bright"), ordered=False)
    click_at(app, "Confusion matrix", 0.87, 0.87)
    app.expect_grid(reds.match(F("ground_truth.label") == "bright"), ordered=False)

    app.choose("Run", re.compile("^profile"))
    click_at(app, "Errors by quantile", 0.9, 0.8)
    app.expect_grid(reds.match(F("number") >= 32), ordered=False)
    app.tag_for_removal(8)
    assert reds.match_tags("remove").values("number") == list(range(32, 40))
    assert app.page.evaluate("window.hacked") is None


def test_mistakes_outside_the_dataset_s_classes_are_in_the_matrix(app, tmp_path):
    reds = red_dataset(tmp_path)
    reds.match(F("ground_truth.label") == "light").set_values("ground_truth.label", ["bright"] * 10)
    el.compute_sensitivity(reds, ReadsRed(), classes=list(LEVELS), size=SIDE, hierarchy={"pale": ["bright"]})
    app.open(reds, "model")

    click_at(app, "Confusion matrix", 0.87, 0.17)

    app.expect_grid(reds.match(F("number") % 4 == 2), ordered=False)
