"""The decisions that later ones reversed, kept so that undoing a reversal brings them back."""

import json
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import json_util

from . import custom_runs

RUN_NAME = "reversed_decisions"

Reversed = list[dict[str, Any]]
"""For each row: its `id`, its `owner`'s, and the `reason` and `time` of the tag that it lost."""


def record(dataset: fo.Dataset, time: datetime, rows: Reversed) -> None:
    """Keep what the tagging at some time reversed, or forget that if there are no rows."""
    journal = _load(dataset) | {_key(time): rows}
    text = json_util.dumps({key: each for key, each in journal.items() if each})
    content = json.dumps({"cls": custom_runs.RESULTS_CLASS, "journal": text})
    custom_runs.write(dataset, RUN_NAME, "eigenlens-reversals", content.encode())


def recall(dataset: fo.Dataset, time: datetime) -> Reversed:
    """Give what the tagging at some time reversed."""
    return _load(dataset).get(_key(time), [])


def _load(dataset: fo.Dataset) -> dict[str, Reversed]:
    content = custom_runs.read(dataset, RUN_NAME)
    return json_util.loads(json.loads(content)["journal"]) if content else {}


def _key(time: datetime) -> str:
    # The database keeps milliseconds, and may give a time back without its zone.
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat(timespec="milliseconds")
