"""The line at the foot of the panel that shows the background survey, and pauses it."""

from typing import Any

import fiftyone as fo

from ..plugin.store import records
from ..plugin.store.surveys import SurveyStore


def survey_line(dataset: fo.Dataset, paused: bool | None) -> dict[str, Any]:
    """Pause or resume the survey if asked to, and say where it is.

    The `revision` changes when a run is saved. There is none unless a survey is at work or has just been.
    """
    store = SurveyStore(dataset)
    if paused is not None:
        store.set_paused(paused)
    if (status := store.status()) is None:
        return {"text": "", "running": False}
    # The previews' run is saved before the grid is turned to them.
    revision = [
        dataset.app_config.grid_media_field,
        *(each.revision for each in records.list_headers(dataset)),
    ]
    return {
        "text": status.text,
        "done": status.done,
        "running": status.is_running,
        "paused": store.is_paused(),
        "revision": " ".join([*revision, *status.pending]),
    }
