"""The four ways to use a feature, each timed from the request to the finished result."""

import subprocess
import time
from typing import Any

import fiftyone as fo
import fiftyone.operators as foo

import eigenlens as el
from eigenlens.panels.kit.page import BACKGROUND
from eigenlens.panels.panel import load_page
from eigenlens.plugin.runs.catalog import Entry
from support.commands import EIGENLENS
from support.pages import Panel

from ._harness import measure


def as_function(entry: Entry, dataset: fo.Dataset, options: dict[str, Any]) -> None:
    """Call it in this process."""
    getattr(el, entry.name)(dataset, **options)


def as_operator(entry: Entry, dataset: fo.Dataset, options: dict[str, Any]) -> None:
    """Run the installed plugin's operator, with its form's checks."""
    foo.execute_operator(f"@eigenlens/eigenlens/{entry.name}", {"dataset": dataset, "params": options})


def as_command(entry: Entry, dataset: fo.Dataset, options: dict[str, Any]) -> None:
    """Run it in a new process, which has to import FiftyOne and perhaps torch."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    subprocess.run(
        [EIGENLENS, "compute", entry.command, dataset.name, *flags], check=True, capture_output=True
    )


def opening_panel(entry: Entry, dataset: fo.Dataset, key: str) -> float:
    """Give the seconds until the panel's Python half has drawn a run. Charts that fill in are waited for."""

    def draw() -> None:
        panel = Panel(load_page(entry.tab), dataset, state={"run": key})
        while "Counting…" in panel.text:
            time.sleep(0.1)
            panel.send(None)

    seconds = measure(draw).seconds
    BACKGROUND.submit(int).result()
    return seconds
