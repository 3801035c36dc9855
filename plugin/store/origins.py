"""The folder that a dataset came from, as recorded in the dataset's `info`."""

import json
import re
from dataclasses import asdict, dataclass, field
from itertools import count
from typing import Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection
from fiftyone.core.odm import get_db_conn
from fiftyone.core.utils import to_slug

from .locking import lease

INFO_KEY = "eigenlens_import"
OBJECT_ROLES = ("objects", "polygons", "keypoints")
"""One object may have a label in each of these fields. Those labels share their `instance`."""
LONGEST_NAME = 80


@dataclass
class Origin:
    """The small record of an import, which is loaded with its dataset.

    Attributes:
        folder: The folder's resolved path.
        dataset_id: The dataset that was imported. A clone inherits this record, and has another id.
        finished: False from an import's first write to its last.
        options: What the user chose for the import.
        fields: The name of the field that has each role, such as "objects" or "series".
        state: The state of the folder that the dataset agrees with, if there is one.
        counts: The account's counts, in brief.
        notes: The account's readings and problems, in brief.
    """

    folder: str
    dataset_id: str
    finished: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, str] = field(default_factory=dict)
    state: str = ""
    counts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def origin_of(samples: SampleCollection) -> Origin | None:
    """Give the record of the import that made a dataset, or made the one that it is a clone of."""
    stored = samples._root_dataset.info.get(INFO_KEY)
    # The copy through JSON has plain lists and dicts, where FiftyOne's report each change to the dataset.
    return Origin(**json.loads(json.dumps(stored))) if stored else None


def own_origin(dataset: fo.Dataset) -> Origin | None:
    """Give the record of a dataset's import, unless the dataset is a clone, which is the user's."""
    origin = origin_of(dataset)
    return origin if origin and origin.dataset_id == dataset_id(dataset) else None


def save_origin(dataset: fo.Dataset, origin: Origin) -> None:
    """Record an import, and keep its dataset from then on."""
    dataset.info[INFO_KEY] = asdict(origin)
    dataset._doc.persistent = True
    dataset.save()


def list_origins() -> dict[str, Origin]:
    """Give the record of each dataset that was imported from a folder, by the dataset's name."""
    return {name: Origin(**mark) for name, mark in marked_datasets(INFO_KEY).items()}


def marked_datasets(key: str) -> dict[str, dict[str, Any]]:
    """Give what datasets have under a key of their `info`, by name, if its "dataset_id" is their own."""
    documents = get_db_conn().datasets.find({f"info.{key}": {"$exists": True}}, ["name", f"info.{key}"])
    marks = ((document["name"], str(document["_id"]), document["info"][key]) for document in documents)
    return {name: mark for name, id_, mark in marks if mark["dataset_id"] == id_}


def dataset_id(samples: SampleCollection) -> str:
    """Give the id of a dataset, which stays when it is renamed."""
    return str(samples._root_dataset._doc.id)


def create_dataset(wanted_name: str) -> fo.Dataset:
    """Make an empty dataset, with a number after its name if that is taken."""
    # FiftyOne needs a unique slug, which it makes of a name's ASCII letters and digits.
    base = wanted_name[:LONGEST_NAME]
    base = base if re.search("[A-Za-z0-9]", base) else f"images-{base}"
    names = (f"{base}-{number}" if number > 1 else base for number in count(1))
    with lease("names of datasets"):
        taken = set(get_db_conn().datasets.distinct("slug"))
        return fo.Dataset(next(name for name in names if to_slug(name) not in taken))
