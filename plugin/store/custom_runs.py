"""FiftyOne's custom runs as a place for bytes that follow a dataset when it is cloned or deleted."""

from collections.abc import Iterable
from typing import Any

import fiftyone as fo
from fiftyone.core.odm import get_db_conn
from fiftyone.core.runs import RunConfig
from gridfs import GridFS

from .locking import check_lease

RESULTS_CLASS = "fiftyone.core.runs.RunResults"
"""What the JSON of a run must give as its "cls", so that FiftyOne's own cloning and exporting can load it."""


def read(dataset: fo.Dataset, name: str) -> bytes | None:
    """Read a run's content, if any. FiftyOne's own loader imports whatever class a run names."""
    document = dataset._doc.runs.get(name)
    stored = document and get_db_conn().runs.find_one({"_id": document.id}, {"results": 1})
    file = stored and stored.get("results") and GridFS(get_db_conn()).find_one(stored["results"])
    return file.read() if file else None


def write(dataset: fo.Dataset, name: str, method: str, content: bytes) -> None:
    """Store content that needs no config, in place of any earlier."""
    config = RunConfig(method=method)
    if not dataset.has_run(name):
        dataset.register_run(name, config)
    replace(dataset, name, config.serialize(), [content])


def replace(dataset: fo.Dataset, name: str, config: dict[str, Any], pieces: Iterable[bytes] | None) -> None:
    """Replace the config and the content of a registered run, in one atomic step."""
    files, file_id = GridFS(get_db_conn()), None
    if pieces:
        with files.new_file(content_type="application/json") as file:
            file.writelines(pieces)
        file_id = file._id
    check_lease(dataset)
    before = get_db_conn().runs.find_one_and_update(
        {"_id": dataset._doc.runs[name].id}, {"$set": {"config": config, "results": file_id}}
    )
    if before.get("results"):
        files.delete(before["results"])
    dataset._reload(hard=True)
