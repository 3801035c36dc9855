import re

import pytest
from playwright.sync_api import expect

import eigenlens as el
from support.datasets import repeating_dataset


def test_review_groups_by_mouse_and_keyboard(app, dataset):
    first, second = (dataset.match({"fault": fault}) for fault in ("cut off", "noisy"))
    app.open(dataset, "review")

    app.click(re.compile("^Partly cut off"))
    app.expect_grid(first, ordered=False)
    app.tag_for_removal(len(first))
    dataset.reload()
    assert dataset.match_tags("remove").values("id") == first.values("id")
    assert dataset.distinct("remove_reason") == first.distinct("edge_reason")

    app.expect_grid(second, ordered=False)
    app.settle()
    app.page.keyboard.press("k")
    expect(app.panel).to_contain_text(f"{len(second)} kept")
    app.settle()
    app.page.keyboard.press("u")
    expect(app.panel).not_to_contain_text(f"{len(second)} kept")
    app.expect_grid(second, ordered=False)
    assert dataset.count_sample_tags() == {"remove": len(first)}


@pytest.fixture
def dataset(spoiled):
    return spoiled


def test_a_batch_is_marked_and_decided_by_keys(app, dataset):
    shown = el.next_to_review(dataset).values("id")
    app.open(dataset, "review")
    for key in "20":
        app.settle()
        app.page.keyboard.press(key)
    expect(app.panel.get_by_role("button", pressed=True).filter(has_text="Remove")).to_have_count(2)
    app.settle()

    app.page.keyboard.press("d")

    expect(app.panel).to_contain_text("2 removed and 8 kept so far")
    assert set(dataset.match_tags("remove").values("id")) == {shown[1], shown[9]}


def test_a_double_click_or_one_enter_too_many_decides_one_group(app, dataset):
    first, second = (dataset.match({"fault": fault}) for fault in ("cut off", "noisy"))
    app.open(dataset, "review")
    app.page.keyboard.press("n")  # The focus is on the tab.
    app.expect_grid(first, ordered=False)

    app.panel.get_by_role("button", name="Keep", exact=True).dblclick(delay=150)
    app.expect_grid(second, ordered=False)
    app.settle()
    assert dataset.count_sample_tags() == {"keep": len(first)}

    app.page.keyboard.press("r")
    app.page.get_by_role("dialog").get_by_label("Reason").fill("torn")
    for _ in range(4):
        app.page.keyboard.press("Enter")
        app.page.wait_for_timeout(500)
    expect(app.page.get_by_role("dialog")).to_be_hidden()
    dataset.reload()
    assert dataset.count_values("remove_reason")["torn"] == dataset.count("remove_time") == len(second)


def test_a_selection_never_outlives_its_grid_and_tiles_show_their_new_tags(app, dataset):
    second = dataset.match({"fault": "noisy"})
    app.open(dataset, "review")
    app.page.locator("[data-cy=checkbox-tags]").first.click()
    app.click("Next group")
    app.expect_grid(dataset.match({"fault": "cut off"}), ordered=False)
    app.select_tile(0)

    app.page.keyboard.press("n")
    app.expect_grid(second, ordered=False)
    expect(app.panel).not_to_contain_text("selected")

    app.select_tile(1)
    chosen = app.grid_ids()[1]
    app.tag_for_removal(1)
    assert dataset.match_tags("remove").values("id") == [chosen]
    expect(app.tile(1)).to_contain_text("remove")
    app.click("Undo tagging 1")
    expect(app.page.locator("[data-cy=fo-grid]")).not_to_contain_text("remove")

    app.click("Clear")
    app.expect_grid(dataset)
    app.select_tile(0)
    app.click("Keep")
    expect(app.tile(0)).to_contain_text("keep")

    app.select_tile(0)
    app.page.keyboard.press("m")
    expect(app.panel).to_contain_text("21 selected")
    app.click("Clear selection")
    expect(app.panel).not_to_contain_text("selected")


def test_a_leak_is_shown_and_its_training_side_removed(app, tmp_path):
    dataset = repeating_dataset(tmp_path)
    app.open(dataset, "review")
    app.click("Find copies")
    app.click(re.compile("^Leaks"))
    dataset.reload()
    run = el.load_run(dataset, "copy")
    app.expect_grid(run.leaks, ordered=False)
    expect(app.panel).to_contain_text("Difference")

    app.click(re.compile("Remove the training side"))
    app.page.get_by_role("button", name="Tag 1 sample").click()
    expect(app.panel).not_to_contain_text("Leaks")
    assert dataset.match_tags("remove").values("id") == [dataset.first().id]
