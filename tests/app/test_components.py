import re

import fiftyone as fo
import numpy as np
from fiftyone import ViewField as F
from playwright.sync_api import expect

import eigenlens as el
from support.datasets import HOSTILE, blobs, dataset_of, write_images


def test_compute_from_the_form_then_sort_filter_tag_and_undo(app, tmp_path):
    images, cut_off = blobs(200), [5, 50, 150]
    images[cut_off] = 255
    images[cut_off, 20:] = 0
    dataset = dataset_of(write_images(tmp_path, images), number=range(200))
    app.open(dataset, panel=None)

    form = app.open_form("Compute eigen-images")
    form.get_by_role("spinbutton").fill("4")
    app.page.wait_for_timeout(1500)  # The App hands a typed value to the form after a pause.
    form.get_by_role("button", name="Execute").click()
    app.wait_for_job()
    app.wait_for_panel("components")
    expect(app.panel.locator("[data-cy=eigenlens-card]")).to_have_count(4)
    dataset.reload()

    app.click("PC 2, lowest first")
    app.expect_grid(dataset.sort_by("pixel_pc_02"))
    expect(app.panel.get_by_role("button", name="Tag for removal")).to_be_disabled()
    app.click("PC 1, highest first")
    app.expect_grid(dataset.sort_by("pixel_pc_01", reverse=True))

    app.drag("Histogram", (0.8, 0.5), (0.99, 0.5))
    app.expect_grid(dataset.match(F("number").is_in(cut_off)), ordered=False)
    app.tag_for_removal(3)
    assert dataset.match_tags("remove").values("number") == cut_off

    app.click("Undo tagging 3")
    assert dataset.count_sample_tags() == {}


def test_sorting_keeps_the_users_view_and_filters(app, dataset):
    el.compute_eigenimages(dataset, n_components=3)
    app.open(dataset.skip(10))
    filters = {"parity.label": {"values": ["odd"], "exclude": False, "isMatching": True}}
    app.page.evaluate("filters => __foo__.executeOperator('set_filters', filters)", filters)
    odd = dataset.skip(10).match(F("parity.label") == "odd")
    app.expect_grid(odd)

    app.click("PC 3, lowest first")
    app.expect_grid(odd.sort_by("pixel_pc_03"))
    app.click("Highest first")
    app.expect_grid(odd.sort_by("pixel_pc_03", reverse=True))


def test_the_fields_work_in_the_apps_own_sort_control_until_the_panel_sorts(app, dataset):
    el.compute_eigenimages(dataset, n_components=3)
    app.open(dataset)
    app.page.get_by_placeholder("Sort by").click()
    app.page.locator("[data-cy=selector-result-pixel_pc_02]").click()
    app.expect_grid(dataset.sort_by("pixel_pc_02"))
    app.click("PC 1, highest first")
    app.expect_grid(dataset.sort_by("pixel_pc_01", reverse=True))


def test_an_empty_panel_computes_with_one_button_and_keeps_a_name_as_text(app, dataset):
    app.open(dataset)
    expect(app.panel.get_by_role("button")).to_have_count(1)
    app.click("Compute eigen-images")
    app.wait_for_job()

    app.panel.get_by_label("Name").fill(HOSTILE[0])
    app.page.keyboard.press("Enter")
    expect(app.panel.get_by_text(f"PC 1: {HOSTILE[0]}")).to_have_count(2)
    app.open(dataset)
    expect(app.panel.get_by_label("Name", exact=True)).to_have_value(HOSTILE[0])
    assert app.page.evaluate("window.hacked") is None


def test_long_work_shows_progress_leaves_the_app_usable_and_can_be_cancelled(app, dataset):
    el.compute_eigenimages(dataset, n_components=2)
    app.open(dataset)
    questions = []
    app.page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    app.session.selected = [dataset.first().id]
    expect(app.panel).to_contain_text("1 selected")
    app.click(re.compile("Actions"))
    app.page.get_by_role("menuitem", name="Compute autoencoder").click()
    app.page.get_by_label("Paper").click()
    app.page.wait_for_timeout(1500)
    app.page.get_by_role("button", name="Execute").click()

    card = app.page.locator("[data-cy=eigenlens-job]")
    expect(card).to_contain_text("Training")
    app.click("PC 2, lowest first")
    app.expect_grid(dataset.sort_by("pixel_pc_02"))
    assert questions == []
    card.get_by_role("button", name="Cancel").click()
    assert "Cancelled" in app.wait_for_job()
    dataset.reload()
    assert el.list_runs(dataset) == ["pixel_pc"]


def test_a_run_on_crops_sorts_and_tags_patches(app, dataset):
    run = el.compute_eigenimages(dataset, n_components=2, patches_field="objects")
    app.open(dataset)
    app.click("PC 2, highest first")
    app.expect_grid(el.extremes(dataset, run.fields[1], count=160))

    app.panel.get_by_role("button", name=re.compile(r"\.png$")).nth(3).click()
    lowest = el.extremes(dataset, run.fields[1], "low", 4)
    app.expect_grid(lowest)
    app.tag_for_removal(4)
    assert set(dataset.select_labels(tags="remove").values("objects.detections.id", unwind=True)) == set(
        lowest.values("id")
    )


def test_tiffs_get_previews_bad_files_a_list_and_new_samples_scores(app, tmp_path):
    paths = write_images(tmp_path, blobs(30).astype(np.uint16) * 16, ".tif")
    dataset = dataset_of([*paths[:25], tmp_path / "gone.tif"])
    el.compute_eigenimages(dataset, n_components=2)
    dataset.add_samples([fo.Sample(str(path)) for path in paths[25:]], progress=False)
    app.open(dataset)
    expect(app.panel.locator("img")).to_have_count(24)

    app.click("Score them")
    app.wait_for_job()
    assert dataset.count("pixel_pc_01") == 30

    app.click("Make previews")
    app.wait_for_job()
    expect(app.page.locator("[data-cy=fo-grid] canvas[canvas-loaded=true]").nth(20)).to_be_visible()

    app.click("Show them")
    app.expect_grid(dataset.skip(25).limit(1))
    expect(app.panel.get_by_role("table")).to_contain_text("1")
