"""What an import found, kept with its dataset: which file each sample is, and which labels it was given."""

import json
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import fiftyone as fo

from ..core.errors import InputError
from ..store import custom_runs
from .account import Account
from .annotations import Category

FORMAT = 1
RUN_NAME = "folder_manifest"


@dataclass(slots=True)
class Entry:
    """An image, or a frame of a video. It stays when its sample is deleted, so that the sample stays deleted.

    Attributes:
        path: The image or the video, from the folder's root.
        seconds: Where the frame is in the video.
        stamp: Changes whenever the file is written.
        digest: Of the file's content. Empty if it cannot be read.
        id: The sample's.
        reading: A digest of all that the folder said about it. Empty where the sample could not follow.
        split: The split that it was tagged with.
        fingerprints: Of the value that was read for each role, so that an edit by the user shows.
        written: Of the values that were stored with more: tagged objects that their file no longer has.
    """

    path: str
    seconds: float | None
    stamp: int
    digest: str
    id: str = ""
    reading: str = ""
    split: str | None = None
    fingerprints: dict[str, Any] = field(default_factory=dict)
    written: dict[str, Any] = field(default_factory=dict)

    def unedited(self, role: str) -> Any:
        """Give the fingerprint that the value in a role has until the user edits it."""
        return self.written.get(role, self.fingerprints.get(role))


@dataclass
class Manifest:
    """The large record of an import.

    Attributes:
        entries: Every image that the folder has had.
        roles: The roles that have had a field. If one has none now, the user deleted it.
        attributes: The names of the objects' attributes that came from label files.
        categories: The classes of the objects, with their ids.
        account: The whole account.
    """

    entries: list[Entry] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    categories: list[Category] = field(default_factory=list)
    account: Account = field(default_factory=Account)


def has_manifest(dataset: fo.Dataset) -> bool:
    """Tell quickly whether a dataset has a manifest."""
    return dataset.has_run(RUN_NAME)


def load_manifest(dataset: fo.Dataset) -> Manifest | None:
    """Read a dataset's manifest. There is none before its first import has finished."""
    if (content := custom_runs.read(dataset, RUN_NAME)) is None:
        return None
    stored = json.loads(json.loads(content)["manifest"])
    if stored["format"] > FORMAT:
        raise InputError(f"{dataset.name!r} was imported by a newer Eigenlens. Upgrade Eigenlens to use it.")
    return Manifest(
        [Entry(*values) for values in stored["entries"]],
        stored["roles"],
        stored["attributes"],
        [Category(*values) for values in stored["categories"]],
        Account(**stored["account"]),
    )


def save_manifest(dataset: fo.Dataset, manifest: Manifest) -> None:
    """Store a manifest in place of the last, in one atomic step."""
    entries = list(map(attrgetter(*Entry.__slots__), manifest.entries))
    stored = vars(manifest) | {"format": FORMAT, "entries": entries, "account": vars(manifest.account)}
    # As text within the JSON, users' strings are safe from FiftyOne's rules for keys.
    content = json.dumps({"cls": custom_runs.RESULTS_CLASS, "manifest": json.dumps(stored)})
    custom_runs.write(dataset, RUN_NAME, "eigenlens-manifest", content.encode())
