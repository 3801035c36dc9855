"""The persistent dataset that stands for a folder."""

import difflib
import json
import random
import re
import shlex
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import fiftyone as fo
from fiftyone.core.odm import get_db_conn
from fiftyone.core.utils import to_slug
from filelock import FileLock

from ..core.cache import cache_folder
from ..core.errors import InputError
from ..core.progress import Report

INFO_KEY = "eigenlens_import"
BATCH_SIZE = 500

Describe = Callable[[Path], dict[str, Any]]
"""Gives the field values of a file's sample. None stands for no value."""


def load_dataset(name: str) -> fo.Dataset:
    """Load a dataset by name, unless it is a folder's whose import did not finish."""
    names = fo.list_datasets()
    if name not in names:
        nearest = ", ".join(map(repr, difflib.get_close_matches(name, names, n=5, cutoff=0)))
        hint = f"The nearest names are {nearest}." if names else "The database holds none yet."
        raise InputError(f"There is no dataset named {name!r}. {hint} `eigenlens open FOLDER` makes one.")
    dataset = fo.load_dataset(name)
    origin = dataset.info.get(INFO_KEY)
    if origin and not origin["finished"] and origin["dataset_id"] == str(dataset._doc.id):
        raise InputError(
            f"The import of {name!r} has not finished, so it lacks images. "
            f"To finish it, run: eigenlens open {shlex.quote(origin['folder'])}"
        )
    return dataset


def sync_dataset(
    folder: Path, files: Sequence[Path], describe: Describe, report: Report
) -> tuple[fo.Dataset, int]:
    """Find or make the folder's dataset, and add the files that it has never had.

    Samples that are there stay as they are, and those that the user deleted do not come back.

    Returns:
        The dataset and the number of samples added.
    """
    records = cache_folder("imports")
    with FileLock(records / "import.lock"):
        dataset = _find(folder) or _create(folder)
        record = records / f"{dataset._doc.id}.json"
        known = {*dataset.values("filepath"), *(json.loads(record.read_text()) if record.exists() else [])}
        new = [path for path in files if str(path) not in known]
        if not new and dataset.info[INFO_KEY]["finished"]:
            return dataset, 0

        for start in range(0, len(new), BATCH_SIZE):
            report("Importing", start / len(new))
            documents = _prepare(dataset, {path: describe(path) for path in new[start : start + BATCH_SIZE]})
            if start == 0:
                _mark(dataset, folder, finished=False)
            dataset._sample_collection.insert_many(documents)
        report("Importing", 1)
        unfinished = record.with_suffix(".partial")
        unfinished.write_text(json.dumps([*known, *map(str, new)]))
        unfinished.replace(record)
        _mark(dataset, folder, finished=True)
        return dataset, len(new)


def _find(folder: Path) -> fo.Dataset | None:
    for document in get_db_conn().datasets.find({f"info.{INFO_KEY}.folder": str(folder)}, ["name", "info"]):
        # A clone inherits the mark but has another id, and is the user's.
        if document["info"][INFO_KEY]["dataset_id"] == str(document["_id"]):
            return fo.load_dataset(document["name"], reload=True)
    return None


def _create(folder: Path) -> fo.Dataset:
    # FiftyOne needs a unique slug, which it makes of a name's ASCII letters and digits.
    base = folder.name[:80] if re.search("[A-Za-z0-9]", folder.name[:80]) else f"images-{folder.name[:80]}"
    taken = set(get_db_conn().datasets.distinct("slug"))
    names = (f"{base}-{number}" if number > 1 else base for number in count(1))
    dataset = fo.Dataset(next(name for name in names if to_slug(name) not in taken))
    dataset.media_type = "image"
    _mark(dataset, folder, finished=False)
    dataset.persistent = True
    return dataset


def _mark(dataset: fo.Dataset, folder: Path, *, finished: bool) -> None:
    dataset.info[INFO_KEY] = {"folder": str(folder), "dataset_id": str(dataset._doc.id), "finished": finished}
    dataset.save()


def _prepare(dataset: fo.Dataset, samples: dict[Path, dict[str, Any]]) -> list[dict[str, Any]]:
    """Declare the fields and build the documents that `add_samples` would, without its cost per Sample."""
    now = datetime.now(UTC)
    common = {
        "_media_type": "image",
        "_dataset_id": dataset._doc.id,
        "created_at": now,
        "last_modified_at": now,
    }
    declared: set[tuple[str, type]] = set()
    documents = []
    for path, values in samples.items():
        document = {**common, "filepath": str(path), "tags": [], "_rand": random.uniform(0.999, 1)}
        for name, value in values.items():
            if value is None:
                continue
            if name != "tags" and (name, type(value)) not in declared:
                _declare(dataset, name, value)
                declared.add((name, type(value)))
            document[name] = value.to_dict() if isinstance(value, fo.Label) else value
        documents.append(document)
    return documents


def _declare(dataset: fo.Dataset, name: str, value: Any) -> None:
    try:
        dataset._add_implied_sample_field(name, value)
    except ValueError as error:
        raise InputError(
            f"New files cannot join the dataset {dataset.name!r}: its field {name!r} does not hold "
            f"{type(value).__name__} values, which the folder now gives. Rename that field, "
            "or delete the dataset to import the folder afresh."
        ) from error
