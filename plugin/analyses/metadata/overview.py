"""The figure that runs of signals and of EXIF share."""

import plotly.graph_objects as go

from ...core.errors import InputError
from ...figures.metadata import overview_figure
from ...runs.run import Run
from ...store.columns import Rows, list_columns
from ...store.distributions import distribution
from ...store.views import image_slices


def draw_fields(run: Run) -> go.Figure:
    """Count a run's items by each of its fields, as the Metadata tab does, with the share that lacks each."""
    target = run.header.target
    samples = target.rows_of(image_slices(run.dataset))
    paths = [target.row_path(name) for name in run.field_names]
    columns = {column.path: column for column in list_columns(samples) if column.owner == run.key}
    # Every item that the run has read has a value in its first field.
    rows = Rows.of(samples.exists(paths[0]) if paths[0] in columns else samples)
    counted = {path: distribution(rows, columns[path]) for path in paths if path in columns}
    if not counted:
        raise InputError(f"The fields of the run '{run.key}' have been deleted. Compute it again.")
    return overview_figure(counted, "Objects" if target.labels else "Images")
