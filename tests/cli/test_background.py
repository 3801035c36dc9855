"""`eigenlens open` as a user runs it: the App first, and the analyses beside it."""

import time

import fiftyone as fo
import psutil
import pytest
from playwright.sync_api import expect

import eigenlens as el
from eigenlens.plugin.store.surveys import SurveyStore
from support.browser import App, chromium
from support.commands import serving, wait_for_survey, wait_until
from support.datasets import blobs, write_images

pytestmark = pytest.mark.usefixtures("plugins_dir")

USUAL = ["ae_pc", "copy", "edge", "mean", "patch_pc", "pixel_pc", "signal"]


def runs_of(name):
    return el.list_runs(fo.load_dataset(name, reload=True))


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_sort_and_tag_while_later_analyses_are_still_running(tmp_path, empty_cache):
    write_images(tmp_path / "scans", blobs(34, side=48))
    with chromium() as browser, serving("open", tmp_path / "scans") as (process, port, printed):
        wait_until(lambda: "pixel_pc" in runs_of("scans"))
        SurveyStore(fo.load_dataset("scans")).set_paused(True)  # However long the browser takes to start.
        app = App(None, browser)
        app.visit(port)
        line = app.page.locator("[data-cy=eigenlens-survey]")
        expect(app.panel.locator("[data-cy=eigenlens-card]")).to_have_count(15)
        expect(line).to_contain_text("Paused.")
        app.turn_to("review")
        expect(app.panel).to_contain_text("on its way")
        app.turn_to("components")
        dataset = fo.load_dataset("scans", reload=True)

        app.click("PC 2, highest first")
        ranked = dataset.sort_by("pixel_pc_02", reverse=True, create_index=False)
        app.expect_grid(ranked)
        app.select_tile(0)
        line.get_by_role("button", name="Resume").click()
        app.tag_for_removal(1)
        assert dataset.match_tags("remove").values("id") == ranked.limit(1).values("id")
        assert "ae_pc" not in runs_of("scans")

        app.page.wait_for_timeout(1500)  # For the grid to show the new tag.
        app.select_tile(1)
        pages_fetched = len(app._first_pages)
        wait_for_survey(process, printed)
        expect(line).to_be_hidden()

        assert runs_of("scans") == USUAL
        expect(app.panel).to_contain_text("1 selected")
        expect(app.panel.locator("[data-cy=eigenlens-card][aria-current=true]")).to_contain_text("PC 2")
        assert len(app._first_pages) == pages_fetched
        app.click("Clear selection")
        expect(app.panel).to_contain_text("Grid: PC 2, highest first")
        app.turn_to("review")
        expect(app.panel).to_contain_text("Computed on the whole dataset")
        app.page.get_by_placeholder("Sort by").fill("ae_pc")
        expect(app.page.locator("[data-cy=selector-result-ae_pc_01]")).to_be_visible()
        assert app.errors + app.console_errors == []


def test_ctrl_c_stops_everything_and_the_next_open_goes_on(folder):
    root = folder.add(*(f"{number}.png" for number in range(8)), files={"broken.png": "no"}).root
    with serving("open", root) as (process, _, _):
        wait_until(lambda: "mean" in runs_of("photos"))
        children = psutil.Process(process.pid).children(recursive=True)
    wait_until(lambda: all(map(is_gone, children)))
    dataset = fo.load_dataset("photos", reload=True)
    assert "ae_pc" not in el.list_runs(dataset)
    before = dataset.values("pixel_pc_01")
    el.delete_run(dataset, "mean")

    with serving("open", folder.add("new.png").root) as (process, _, printed):
        printed = wait_for_survey(process, printed)

    *old, new = dataset.values("pixel_pc_01")
    assert (old, before.count(None)) == (before, 1)
    assert new is not None
    assert set(runs_of("photos")) == set(USUAL) - {"mean", "edge"}  # Nine are too few for edge cases.
    assert "Left out the run 'mean'" in printed
    assert "The analyses are done. 1 error in 10 images." in printed  # The broken file.


def test_a_paused_survey_waits_and_ends_with_a_command_that_is_killed(folder):
    root = folder.add(*(f"{number}.png" for number in range(8))).root
    with pytest.raises(ProcessLookupError), serving("open", root) as (process, _, _):  # noqa: PT012
        SurveyStore(fo.load_dataset("photos")).set_paused(True)
        time.sleep(3)
        paused_at = runs_of("photos")
        time.sleep(3)
        assert runs_of("photos") == paused_at
        assert "ae_pc" not in paused_at
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_until(lambda: all(map(is_gone, children)))
        raise ProcessLookupError  # There is nothing left for Ctrl+C to stop.
