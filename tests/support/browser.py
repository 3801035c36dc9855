"""The real App in Chromium, driven as a user would."""

import re
import time
from contextlib import contextmanager

import fiftyone as fo
from playwright.sync_api import expect, sync_playwright

from eigenlens.plugin.runs.catalog import PANEL, TABS
from eigenlens.plugin.setup.install import install_plugin
from eigenlens.plugin.setup.launch import prepare_session
from eigenlens.plugin.store.views import beside_grid
from support.chromium import find_chromium
from support.ports import free_port

PATIENCE_SECONDS = 60

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@contextmanager
def served_app():
    """Yield a session with the plugin installed, and a browser."""
    install_plugin()
    prepare_session()
    session = fo.Session(port=free_port(), address="127.0.0.1", remote=True)
    try:
        with chromium() as browser:
            yield session, browser
    finally:
        session.close()


@contextmanager
def chromium():
    """Yield a browser context, whose tabs share a cache."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    # A route would do too, but it turns the cache off, and the App's bundle takes seconds to compile.
    quiet.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=quiet)
        yield browser.new_context()
        browser.close()


class App:
    """One browser tab. Without a session, it can only `visit` an App that another process serves."""

    def __init__(self, session, browser, theme="dark", size=(1600, 1000)):
        self.session = session
        self.page = browser.new_page()
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.page.add_init_script(f"window.IS_PLAYWRIGHT = true; localStorage['mui-mode'] = '{theme}'")
        self.errors = []
        self.console_errors = []
        self._first_pages = []
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("console", self._note_complaint)
        self.page.on("response", self._note_first_page)

    def close(self):
        """Leave the next tab none of this one's settings."""
        self.page.evaluate("origin === 'null' || localStorage.clear()")
        self.page.close()

    def open(self, samples, panel="components"):
        """Show a dataset or view, with a tab of the panel beside the grid unless it is None."""
        self.until(lambda: self.session._client._connected)  # A session that came too early tries again.
        self.session.dataset = samples._root_dataset
        if samples is not samples._root_dataset:
            self.session.view = samples
        self.session.spaces = beside_grid(PANEL) if panel else beside_grid(PANEL).children[0]
        self.visit(self.session.server_port, f"/datasets/{samples._root_dataset.name}", panel)

    def visit(self, port, path="", panel="components"):
        self.page.goto(f"http://127.0.0.1:{port}{path}")
        self.page.locator("[data-cy=fo-grid] [data-cy=looker]").first.wait_for()
        if panel:
            self.turn_to(panel)

    def turn_to(self, tab):
        self.page.get_by_role("tab", name=TABS[tab]).click()
        self.wait_for_panel(tab)

    def wait_for_panel(self, panel):
        self.panel = self.page.locator(f"[data-cy=eigenlens_{panel}]")
        self.panel.get_by_role("button").first.wait_for()
        self.settle()

    def settle(self):
        """Wait until the panel has had its answer."""
        expect(self.panel).to_have_attribute("aria-busy", "false")

    def click(self, name, within=None):
        (within or self.panel).get_by_role("button", name=name, exact=isinstance(name, str)).first.click()
        self.settle()

    def choose(self, label, option):
        self.panel.get_by_label(label, exact=True).click()
        self.page.get_by_role("option", name=option).click()
        self.settle()

    def drag(self, plot, start, end):
        """Drag between two points of a plot, given as shares of its width and height."""
        area = self.panel.get_by_role("figure", name=plot).locator(".nsewdrag").first
        area.evaluate("element => element.scrollIntoView({block: 'center'})")
        self.page.wait_for_timeout(700)  # The App redraws each plot once, half a second after it appears.
        box = area.bounding_box()
        first, last = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
        self.page.mouse.move(*first)
        self.page.mouse.down()
        self.page.mouse.move(*last, steps=5)
        self.page.mouse.up()

    def open_form(self, label):
        self.page.keyboard.press("`")
        self.page.locator("[data-cy=operators-browser-search]").fill(f"Eigenlens: {label}")
        self.page.keyboard.press("Enter")
        form = self.page.locator("[data-cy=operators-prompt-modal]")
        form.get_by_role("button", name="Execute").wait_for()
        return form

    def wait_for_job(self, status="done"):
        card = self.page.locator("[data-cy=eigenlens-job]:not([data-status=running])").last
        expect(card).to_have_attribute("data-status", status)
        text = card.inner_text()
        card.get_by_role("button", name="Close").click()
        return text

    def tag_for_removal(self, count):
        self.click("Tag for removal")
        self.click(re.compile(rf"^Tag {count:,} "), within=self.page.get_by_role("dialog"))
        expect(self.page.get_by_role("dialog")).to_be_hidden()

    def tile(self, position):
        return self.page.locator("[data-cy=fo-grid] [data-cy=looker]").nth(position)

    def select_tile(self, position):
        self.tile(position).hover()
        self.tile(position).locator("label").click()
        expect(self.panel).to_contain_text("selected")
        self.settle()

    def grid_ids(self):
        """Give the ids on the first page that the grid fetched last, in its order. Tiles carry no id."""
        edges = self._first_pages[-1].json()["data"]["samples"]["edges"]
        return [edge["node"]["sample"]["_id"] for edge in edges]

    def expect_grid(self, view, ordered=True):
        """Wait until the grid holds as many rows as `view`, and starts with the same."""
        ids = view.values("id")
        counts = self.page.locator("[data-cy=entry-counts]")
        expect(counts).to_have_text(re.compile(rf"^{len(ids):,} "))

        def agrees():
            shown = self.grid_ids()
            return bool(shown) and (shown == ids[: len(shown)] if ordered else set(shown) <= set(ids))

        self.until(agrees)

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, "The App never reached the expected state"
            self.page.wait_for_timeout(100)

    def _note_complaint(self, message):
        # The App's own fonts are refused above.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.console_errors.append(message.text)

    def _note_first_page(self, response):
        if is_first_page(response):
            self._first_pages.append(response)


def is_first_page(response):
    """Tell whether a response brings the grid its first samples."""
    request = response.request
    is_page = "paginateSamplesQuery" in (request.post_data or "")
    return is_page and request.post_data_json["variables"].get("after") in (None, "-1")
