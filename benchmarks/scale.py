"""How time and memory grow with the dataset, and how quickly the panel answers at 500,000 samples."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import fiftyone as fo

import eigenlens as el
from eigenlens.panels.components import ComponentsPage
from eigenlens.panels.page import BACKGROUND
from support.pages import Panel

from ._harness import dataset_of, images_in, measure, pack

REGISTER = """
import time, types, fiftyone.operators
start = time.perf_counter()
import eigenlens
eigenlens.register(types.SimpleNamespace(register=lambda operator: operator().config))
print(f"{time.perf_counter() - start:.3f} s")
"""


def repeated(dataset: fo.Dataset, times: int) -> fo.Dataset:
    """Make a dataset that holds each sample several times."""
    larger = dataset.clone()
    for _ in range(times - 1):
        larger.add_collection(dataset, new_ids=True)
    return larger


def run() -> Iterator[str]:
    """Time starting up, eigen-images at three sizes, and the panel's Python half on the largest."""
    registering = subprocess.check_output([sys.executable, "-c", REGISTER], text=True)
    yield f"Registering the plugin: {registering.strip()}"
    command = [sys.executable, "-c", "from eigenlens.plugin.cli.main import main; main(['--help'])"]
    yield f"eigenlens --help: {measure(lambda: subprocess.run(command, capture_output=True)).seconds:.2f} s"

    compute = el.compute_eigenimages
    images = dataset_of(images_in(pack("cifar10")))
    for dataset in (images.take(1000, seed=0).clone(), images.clone(), repeated(images, 10)):
        yield f"Eigen-images of {len(dataset):,}: {measure(partial(compute, dataset))}"

    panels: list[Panel] = []
    yield f"The panel opens: {measure(lambda: panels.append(Panel(ComponentsPage, dataset))).seconds:.2f} s"
    background = measure(lambda: BACKGROUND.submit(int).result())
    yield f"  its explanations and reading ahead: {background.seconds:.2f} s"
    click = measure(lambda: panels[0].use("card", "PC 7"))
    yield f"A click on a component: {click.seconds:.2f} s, {panels[0].size / 1000:.0f} KB"
    yield f"  the grid's first page: {measure(lambda: panels[0].grid.limit(20).values('id')).seconds:.2f} s"
