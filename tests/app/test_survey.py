"""Runs that land while the user is at work. The test stands in for the survey's process."""

import re

from playwright.sync_api import expect

import eigenlens as el
from eigenlens.plugin.store.surveys import Status, SurveyStore
from support.datasets import blobs, dataset_of, repeating_dataset, write_images


def at_work(dataset, *pending):
    SurveyStore(dataset).set_status(Status("Analysis 2 of 6", 0.4, list(pending)))


def test_a_new_run_leaves_the_view_the_filters_the_order_and_the_selection(app, dataset):
    el.compute_eigenimages(dataset, n_components=3, size=8)
    at_work(dataset)
    app.open(dataset)
    app.session.view = dataset.limit(60)
    app.expect_grid(dataset.limit(60))
    app.page.locator("[data-cy=sidebar-field-arrow-enabled-parity]").click()
    app.page.locator("[data-cy=checkbox-odd]").click()
    app.click("PC 2, highest first")
    shown = dataset.limit(60).match({"parity.label": "odd"}).sort_by("pixel_pc_02", reverse=True)
    app.expect_grid(shown)
    app.select_tile(0)
    fetched = len(app._first_pages)

    at_work(dataset)
    el.compute_mean_images(dataset)

    expect(app.page.get_by_text("mean_distance")).to_be_attached()
    app.settle()
    app.expect_grid(shown)
    expect(app.panel).to_contain_text("1 selected")
    assert len(app._first_pages) == fetched


def test_the_open_tab_fills_and_the_grid_turns_to_new_previews(app, tmp_path):
    dataset = dataset_of(write_images(tmp_path, blobs(20), ".tif"))
    at_work(dataset, "compute_eigenimages")
    app.open(dataset)
    expect(app.panel).to_contain_text("on its way")
    for button, is_paused in [("Pause", True), ("Resume", False)]:
        app.page.get_by_role("button", name=button).click()
        app.until(lambda wanted=is_paused: SurveyStore(dataset).is_paused() == wanted)

    with app.page.expect_response(re.compile("/media.*previews")):
        el.make_previews(dataset)
    el.compute_eigenimages(dataset, n_components=3)
    SurveyStore(dataset).set_status(Status("", is_running=False))

    expect(app.panel.locator("[data-cy=eigenlens-card]")).to_have_count(3)
    expect(app.page.locator("[data-cy=eigenlens-survey]")).to_be_hidden()
    app.page.get_by_placeholder("Sort by").click()
    expect(app.page.locator("[data-cy=selector-result-pixel_pc_02]")).to_be_visible()


def test_overview_fills_in_leads_to_the_evidence_and_a_reload_keeps_the_tab(app, tmp_path):
    dataset = repeating_dataset(tmp_path)
    at_work(dataset, "find_copies")
    app.open(dataset, "overview")
    expect(app.panel).to_contain_text("Still to come")

    run = el.find_copies(dataset)
    app.panel.get_by_role("button", name="2 images are copies of each other in different splits").click()

    app.wait_for_panel("review")
    app.expect_grid(run.leaks, ordered=False)
    expect(app.panel.locator("[data-cy=eigenlens-section][aria-current=true]")).to_contain_text("Leaks")
    app.page.reload()
    app.wait_for_panel("review")
