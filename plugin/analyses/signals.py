"""Plain measurements of each image and its file (Alsallakh et al., section 2.4)."""

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ..core.images import ImageReader, IntensityScale
from ..core.progress import Report
from ..core.signals import SIGNALS, WORKING_SIDE, measure_picture
from ..figures.signals import signals_figure
from ..store import scores
from ..store.fields import Field
from ..store.items import Items, list_items
from ..store.records import Body
from ..store.runs import check_can_save
from ..store.tables import Table
from .declaration import Progress, declared, reporting
from .options import Key, PatchesField
from .run import Run, Scoring, new_header, reasons_by_id

FILE_FACTS = [
    Field("resolution", "The height times the width, in megapixels"),
    Field("aspect_ratio", "The width divided by the height"),
    Field("file_size", "The size of the file, in bytes", fo.IntField),
    Field("channels", "The channels that the file stores", fo.IntField),
    Field("bit_depth", "The bits that the file stores for each channel", fo.IntField),
    Field("format", "The file's format, judged by its content", fo.StringField),
]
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
        return _measure(items, self.field_names, self.scale, report)


@declared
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
    items = list_items(samples, patches_field)
    header = new_header(compute_signals, items.target, key, "signal")
    fields = [field._replace(name=f"{header.prefix}_{field.name}") for field in FIELDS]
    check_can_save(samples, header, {items.target: fields})
    with reporting(progress) as report:
        tables, skipped, scale, _ = _measure(items, [field.name for field in fields], None, report)
        body = Body(details={"scale": scale and scale.to_json()}, skipped=skipped)
        return SignalRun.save(samples, header, body, {items.target: fields}, tables, report)


def _measure(items: Items, names: list[str], scale: IntensityScale | None, report: Report) -> Scoring:
    types = {fo.FloatField: float, fo.IntField: np.int64, fo.StringField: object}
    row_type = np.dtype([(name, types[field.type]) for name, field in zip(names, FIELDS, strict=True)])
    reader = ImageReader(items.sources, scale)
    rows = np.fromiter(reader.map(measure_picture, min_size=(2 * WORKING_SIDE,) * 2, report=report), row_type)
    skipped = reasons_by_id(items, reader.skipped)
    return Scoring(
        [Table.of(items.take(reader.kept), {name: rows[name] for name in names})], skipped, reader.scale
    )
