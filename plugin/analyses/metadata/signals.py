"""Plain measurements of each image and its file (Alsallakh et al., section 2.4)."""

from collections.abc import Iterator
from functools import partial

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.images import ImageReader
from ...core.means.shortcuts import check_fact_shortcuts
from ...core.metadata.signals import SIGNALS, VERSION, WORKING_SIDE, measure_picture
from ...core.runtime.progress import Report
from ...core.words import counted
from ...runs.declaration import Progress, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.findings import Finding
from ...runs.options import Key, PatchesField
from ...runs.run import Run, Scoring, readable
from ...store.fields import Field
from ...store.inventory import Inventory
from ...store.items import Items, first_items, list_items
from ...store.records import Body
from ..shortcuts import shortcut_findings
from .overview import draw_fields

FILE_FACTS = [
    Field("resolution", "The height times the width, in megapixels"),
    Field("aspect_ratio", "The width divided by the height"),
    Field("file_size", "The size of the file, in bytes", fo.IntField),
    Field("channels", "The channels that the file stores", fo.IntField),
    Field(
        "bit_depth", "The bits that the file stores for each channel, or for a palette's index", fo.IntField
    ),
    Field("format", "The file's format, judged by its content", fo.StringField),
]
FIELDS = [*(Field(name, signal.description) for name, signal in SIGNALS.items()), *FILE_FACTS]


class SignalRun(Run):
    """Measurements of each image."""

    def figure(self) -> go.Figure:
        """Draw a histogram of each signal."""
        return draw_fields(self)

    def diagnose(self, inventory: Inventory) -> Iterator[Finding]:
        if self.header.target.labels:
            return
        yield from diagnose_unreadable(inventory, self.skipped)
        if inventory.has_objects or len(inventory.ids_by_class) < 2:
            return
        names = ["resolution", "aspect_ratio", "channels", "bit_depth", "format"]
        paths = [f"{self.header.prefix}_{name}" for name in names]
        rows = zip(*inventory.samples.values(["id", *paths]), strict=True)
        facts = {id_: row for id_, *row in rows if id_ in inventory.images and None not in row}
        positions = {id_: position for position, id_ in enumerate(facts)}
        classes = {
            name: np.array([positions[id_] for id_ in ids if id_ in positions], int)
            for name, ids in inventory.ids_by_class.items()
        }
        sizes = np.array([row[:2] for row in facts.values()])
        formats = np.unique([str(row[2:]) for row in facts.values()], return_inverse=True)[1][:, None]
        check = check_fact_shortcuts({"size": sizes, "format": formats}, classes, list(facts))
        strong = [score for score in check.scores if score.is_strong] if check else []
        for cue in ("size", "format"):
            yield from shortcut_findings(inventory, [score for score in strong if score.cue == cue])

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        reader = ImageReader(items.sources, self.scale)
        columns = _measure(reader, self.body.details.get("version", 1), report)
        items, skipped = readable(items, reader)
        return self._scoring(items, columns, skipped, reader.scale)


def diagnose_unreadable(inventory: Inventory, skipped: dict[str, str]) -> Iterator[Finding]:
    """Report the files that could not be read, given why by id."""
    if ids := inventory.present(skipped):
        yield Finding(
            inventory,
            "unreadable",
            "error",
            summary=f"{counted(len(ids), 'image')} cannot be read.",
            advice="Training stops at such a file, so replace or remove each.",
            ids=ids,
            reason="unreadable",
            tab="metadata",
        )


def _check(samples: SampleCollection, patches_field: str | None) -> Outputs:
    return Outputs("signal", first_items(samples, patches_field).target, FIELDS)


@declared
@checked_by(_check)
def compute_signals(
    samples: SampleCollection,
    *,
    patches_field: PatchesField = None,
    key: Key = None,
    progress: Progress = None,
) -> SignalRun:
    """Measure each image's brightness, contrast, sharpness, noise, colour, empty areas, size and format.

    Args:
        samples: A dataset or view.
        patches_field: A field of detections or polylines, to measure the objects' crops.
        key: The prefix of the fields. By default signal.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run, with a field for each measurement.
    """
    with new_run(compute_signals, locals()) as draft:
        items = list_items(samples, patches_field)
        reader = ImageReader(items.sources)
        columns = _measure(reader, VERSION, draft.report)
        items, skipped = readable(items, reader)
        body = Body({"version": VERSION}, skipped=skipped, notes=reader.notes, scale=reader.scale)
        return draft.save_columns(SignalRun, body, items, columns)


def _measure(reader: ImageReader, version: int, report: Report) -> list[np.ndarray]:
    """Give a column for each of `FIELDS`."""
    types = {fo.FloatField: float, fo.IntField: np.int64, fo.StringField: object}
    row_type = np.dtype([(field.name, types[field.type]) for field in FIELDS])
    rows = reader.map(
        partial(measure_picture, version=version),
        min_size=(2 * WORKING_SIDE,) * 2,
        work="portable",
        report=report,
    )
    table = np.fromiter(rows, row_type)
    return [table[field.name] for field in FIELDS]
