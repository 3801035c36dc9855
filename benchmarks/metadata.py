"""The Metadata panel on half a million samples, from an event to the finished page."""

import time
from collections.abc import Callable, Iterator

import fiftyone as fo
import numpy as np
from bson import ObjectId

from eigenlens.panels.metadata import MetadataPage
from support.pages import Panel

from ._harness import measure

COUNT = 500_000


def large_dataset() -> fo.Dataset:
    """Make samples with a class, a split tag and two numbers. They need no files."""
    dataset, rng = fo.Dataset(), np.random.default_rng(0)
    dataset.add_sample(fo.Sample("0.jpg", kind=fo.Classification(label="class 0"), weight=0.0, size=0.0))
    first = dataset._sample_collection.find_one()
    for start in range(1, COUNT, 50_000):
        dataset._sample_collection.insert_many(
            first
            | {
                "_id": ObjectId(),
                "tags": ["train" if number % 5 else "val"],
                "kind": first["kind"] | {"label": f"class {number % 11}"},
                "weight": rng.normal(number % 11, 4),
                "size": rng.random(),
            }
            for number in range(start, min(start + 50_000, COUNT))
        )
    return dataset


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
