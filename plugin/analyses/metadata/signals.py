"""Plain measurements of each image and its file (Alsallakh et al., section 2.4)."""

from functools import partial

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.images import ImageReader, Reads, Request, read_alone
from ...core.metadata.signals import SIGNALS, VERSION, WORKING_SIDE, measure_picture
from ...core.runtime.progress import Report
from ...figures.signals import signals_figure
from ...runs.declaration import Progress, declared, reads_images, reporting
from ...runs.keys import new_header
from ...runs.options import Key, PatchesField
from ...runs.run import Run, Scoring, prefixed, readable
from ...store import scores
from ...store.fields import Field
from ...store.items import Items, list_items
from ...store.records import Body
from ...store.runs import check_can_save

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
ROWS_A_BATCH = 4096
FIELDS = [*(Field(name, signal.description) for name, signal in SIGNALS.items()), *FILE_FACTS]


class SignalRun(Run):
    """Measurements of each image."""

    def figure(self) -> go.Figure:
        """Draw a histogram of each numeric signal."""
        numeric = [path for path in self.fields if isinstance(self.dataset.get_field(path), fo.FloatField)]
        return signals_figure(
            {path.rpartition(".")[2]: scores.sorted_values(self.dataset, path) for path in numeric}
        )

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        reader = ImageReader(items.sources, self.scale)
        columns = read_alone(_measure(reader, self.body.details.get("version", 1)), report)
        items, skipped = readable(items, reader)
        return self._scoring(items, columns, skipped, reader.scale)


@declared
@reads_images
def compute_signals(
    samples: SampleCollection,
    *,
    patches_field: PatchesField = None,
    key: Key = None,
    progress: Progress = None,
) -> Reads[SignalRun]:
    """Measure each image's brightness, contrast, sharpness, noise, colour, empty areas, size and format.

    Args:
        samples: A dataset or view.
        patches_field: A field of detections or polylines, to measure the objects' crops.
        key: The prefix of the fields. By default signal.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run, with a field for each measurement.
    """
    items = list_items(samples, patches_field)
    header = new_header(samples, compute_signals, items.target, key, "signal")
    fields = prefixed(header, FIELDS)
    check_can_save(samples, header, {items.target: fields})
    with reporting(progress) as report:
        reader = ImageReader(items.sources)
        columns = yield from _measure(reader, VERSION)
        items, skipped = readable(items, reader)
        body = Body({"version": VERSION}, skipped=skipped, notes=reader.notes, scale=reader.scale)
        return SignalRun.save_columns(samples, header, body, items, fields, columns, report)


def _measure(reader: ImageReader, version: int) -> Reads[list[np.ndarray]]:
    """Give a column for each of `FIELDS`."""
    types = {fo.FloatField: float, fo.IntField: np.int64, fo.StringField: object}
    row_type = np.dtype([(field.name, types[field.type]) for field in FIELDS])
    batches = [np.empty(0, row_type)]

    def keep(rows: list[tuple]) -> None:
        batches.append(np.array(rows, row_type))

    measure = partial(measure_picture, version=version)
    yield Request(reader, measure, keep, ROWS_A_BATCH, (2 * WORKING_SIDE,) * 2)
    return [np.concatenate([batch[field.name] for batch in batches]) for field in FIELDS]
