"""The Metadata panel on half a million samples, from an event to the finished page."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fiftyone as fo
import numpy as np

from eigenlens.panels.metadata.page import MetadataPage
from support.pages import Panel

from ._harness import dataset_of, filled, measure

COUNT = 500_000
POLL_SECONDS = 0.7  # As in the browser.


def large_dataset() -> fo.Dataset:
    """Make samples with a class, a split tag and two numbers. They need no files."""
    dataset, rng = fo.Dataset(), np.random.default_rng(0)
    dataset.add_samples(
        fo.Sample(
            "template.jpg",
            tags=["train" if number % 5 else "val"],
            kind=fo.Classification(label=f"class {number % 11}"),
            weight=rng.normal(number % 11, 4),
            size=rng.random(),
        )
        for number in range(5500)
    )
    return filled(dataset, (Path(f"/{number}.jpg") for number in range(COUNT)))


def run() -> Iterator[str]:
    """Time opening the panel, and what a user does next."""
    dataset, panels = large_dataset(), []

    def whole_page(event: Callable[[], None]) -> None:
        event()
        while panels[0].effects.get("again"):
            time.sleep(POLL_SECONDS)
            panels[0].send(None)

    def first_chart() -> None:
        panel = Panel(MetadataPage, dataset)
        while not panel.all("plot"):
            time.sleep(POLL_SECONDS)
            panel.send(None)
        panels.append(panel)

    Panel(MetadataPage, dataset_of([Path("/a.jpg")]))  # Loads Plotly.
    yield f"{COUNT:,} samples, the first chart: {measure(first_chart)}"
    events = {
        "the other four": lambda: None,
        "clicking a bar": lambda: panels[0].send(panels[0].find("plot", "weight")["click"], value=[9]),
        "splitting by class": lambda: panels[0].use("select", "Split by", "kind"),
        "associations": lambda: panels[0].use("toggle", "Show", "pairs"),
    }
    for name, event in events.items():
        yield f"{COUNT:,} samples, {name}: {measure(lambda event=event: whole_page(event))}"
