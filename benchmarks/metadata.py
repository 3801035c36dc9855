"""The Metadata panel on half a million samples, from an event to the finished page."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fiftyone as fo
import numpy as np

from eigenlens.panels.metadata.page import MetadataPage
from support.pages import Panel

from ._harness import filled, measure

COUNT = 500_000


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
            time.sleep(0.2)
            panels[0].send(None)

    events = {
        "opening on five fields": lambda: panels.append(Panel(MetadataPage, dataset)),
        "clicking a bar": lambda: panels[0].send(panels[0].find("plot", "weight")["click"], value=[9]),
        "splitting by class": lambda: panels[0].use("select", "Split by", "kind"),
        "associations": lambda: panels[0].use("toggle", "Show", "pairs"),
    }
    for name, event in events.items():
        yield f"{COUNT:,} samples, {name}: {measure(lambda event=event: whole_page(event))}"
