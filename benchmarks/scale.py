"""How time and memory grow with the dataset, and how quickly the panel answers at 500,000 samples."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import fiftyone as fo
import numpy as np

import eigenlens as el
from eigenlens.panels.components.page import ComponentsPage
from eigenlens.panels.kit.page import BACKGROUND
from support.browser import App, is_first_page, served_app
from support.pages import Panel

from ._harness import dataset_of, images_in, measure, pack, repeated

PAINTED = """() => {
    const tiles = [...document.querySelectorAll("[data-cy=fo-grid] [data-cy=looker]")];
    return tiles.length > 0 && tiles.every(tile => tile.querySelector("canvas[canvas-loaded=true]"));
}"""
REGISTER = """
import time, types, fiftyone.operators
start = time.perf_counter()
import eigenlens
eigenlens.register(types.SimpleNamespace(register=lambda operator: operator().config))
print(f"{time.perf_counter() - start:.3f} s")
"""


def run() -> Iterator[str]:
    """Time starting up, eigen-images at three sizes, and the panel on the largest."""
    registering = subprocess.check_output([sys.executable, "-c", REGISTER], text=True)
    yield f"Registering the plugin: {registering.strip()}"
    command = [sys.executable, "-c", "from eigenlens.plugin.cli.main import main; main(['--help'])"]
    yield f"eigenlens --help: {measure(lambda: subprocess.run(command, capture_output=True)).seconds:.2f} s"

    paths = images_in(pack("cifar10"))
    for count in (1000, 50_000, 500_000):
        dataset = dataset_of(repeated(paths, count))
        yield f"Eigen-images of {count:,}: {measure(partial(el.compute_eigenimages, dataset))}"

    panels: list[Panel] = []
    yield f"The panel opens: {measure(lambda: panels.append(Panel(ComponentsPage, dataset))).seconds:.2f} s"
    early = measure(lambda: panels[0].use("card", "PC 15"))
    yield f"  a click at once: {early.seconds:.2f} s"
    background = measure(lambda: BACKGROUND.submit(int).result())
    yield f"  its explanations and reading ahead: {background.seconds:.2f} s"
    click = measure(lambda: panels[0].use("card", "PC 7"))
    yield f"A click on a component: {click.seconds:.2f} s, {panels[0].size / 1000:.0f} KB"
    yield from in_browser(dataset)


def in_browser(dataset: fo.Dataset) -> Iterator[str]:
    """Time what a user waits for in the real App: idle, and while an operator analyses the same dataset."""
    with served_app() as served:
        app = App(*served)
        app.open(dataset, "review")  # An empty tab, so that the App's own start is not counted.
        app.page.wait_for_timeout(3000)

        def open_tab() -> None:
            app.page.get_by_role("tab", name="Components").click()
            # Checked on every frame. Playwright's own waiting backs off to whole seconds.
            app.page.wait_for_function("document.querySelector('[data-cy=eigenlens-card] img')?.complete")

        yield f"In Chromium, the tab opens: {measure(open_tab).seconds:.2f} s"
        app.wait_for_panel("components")
        app.panel.get_by_text("Follows").wait_for()
        app.page.wait_for_timeout(8000)  # For the reading ahead.
        yield f"  a click, until the grid is repainted: {repaints(app, range(2, 7))}"

        form = app.open_form("Compute signals")
        form.get_by_role("button", name="Execute").click()
        app.page.get_by_text("Reading images").wait_for()
        yield f"  the same while an analysis runs: {repaints(app, range(7, 12))}"
        app.page.get_by_role("button", name="Cancel").click()
        app.wait_for_job()


def repaints(app: App, components: range) -> str:
    """Click some components, and time each until the grid has fetched its new first page and drawn it."""

    def click(number: int) -> None:
        button = app.panel.get_by_role("button", name=f"PC {number}, highest first", exact=True)
        with app.page.expect_response(
            lambda response: is_first_page(response) and f"pc_{number:02}" in response.request.post_data
        ):
            button.click()
        app.page.wait_for_function(PAINTED)

    seconds = [measure(partial(click, number)).seconds for number in components]
    return f"median {np.median(seconds):.2f} s, at most {max(seconds):.2f} s"
