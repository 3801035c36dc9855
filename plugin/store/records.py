"""The stored form of a run: a FiftyOne custom run that holds JSON and plain arrays, and never code."""

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any
from zipfile import BadZipFile

import fiftyone as fo
import numpy as np
from bson import ObjectId
from fiftyone.core.odm import RunDocument, get_db_conn
from fiftyone.core.runs import RunConfig

from ..core.errors import InputError
from ..core.images import IntensityScale
from . import custom_runs
from .ids import pack_ids, spell_ids
from .locking import check_lease
from .snapshots import Snapshot
from .targets import Target

FORMAT = 1
METHOD = "eigenlens"
PREFIX = "eigenlens_"


@dataclass(frozen=True)
class Header:
    """The small part of a run, which is loaded with its dataset.

    Attributes:
        key: Names the run within its dataset.
        analysis: The name of the function that made it.
        options: That function's arguments.
        target: What was scored.
        prefix: What the names of its fields start with.
        paths: Every field that it wrote.
        model_id: An ObjectId, made whenever the run is computed anew.
        revision: Changes whenever anything in it does.
        complete: False from the first write to the last, so that a run cut short never passes for whole.
    """

    key: str
    analysis: str
    options: dict[str, Any]
    target: Target
    prefix: str
    paths: list[str] = field(default_factory=list)
    model_id: str = field(default_factory=lambda: str(ObjectId()))
    revision: str = ""
    complete: bool = False


@dataclass(frozen=True)
class Body:
    """The large part of a run.

    Attributes:
        details: Whatever the analysis keeps as JSON.
        arrays: Its components, weights and pictures.
        skipped: Why each item that has no score has none, by id.
        notes: What a user should know before trusting the result.
        edits: What the user has added since, such as the names of components.
        view: The serialised stages of the view that was analysed.
        scale: The intensity scale that deep images were read on.
        snapshot: What it saw of the dataset. Runs of version 0.1.0 have none.
    """

    details: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    edits: dict[str, Any] = field(default_factory=dict)
    view: str = "[]"
    scale: IntensityScale | None = None
    snapshot: Snapshot | None = None


def _documents(dataset: fo.Dataset) -> dict[str, RunDocument]:
    return {
        name.removeprefix(PREFIX): document
        for name, document in dataset._doc.runs.items()
        if name.startswith(PREFIX) and getattr(document, "config", {}).get("method") == METHOD
    }


def list_keys(dataset: fo.Dataset, complete: bool = True) -> list[str]:
    """List the runs that are whole, or else those cut short. One of a newer format counts as whole."""
    return sorted(
        key
        for key, document in _documents(dataset).items()
        if (document.config["format"] > FORMAT or document.config["header"]["complete"]) == complete
    )


def list_headers(dataset: fo.Dataset) -> list[Header]:
    """Read the headers of the whole runs that this version can read, oldest first."""
    readable = (key for key in list_keys(dataset) if _documents(dataset)[key].config["format"] <= FORMAT)
    return sorted((read_header(dataset, key) for key in readable), key=lambda header: header.model_id)


def find_header(dataset: fo.Dataset, key: str) -> Header | None:
    """Read the header of a run, whole or not, if there is one."""
    document = _documents(dataset).get(key)
    if document is None:
        if PREFIX + key in dataset._doc.runs:
            raise InputError(f"Another tool has a run called '{PREFIX + key}'. Choose another key.")
        return None
    if document.config["format"] > FORMAT:
        raise InputError(
            f"The run '{key}' has format {document.config['format']}, and this Eigenlens reads formats up to "
            f"{FORMAT}. Upgrade Eigenlens to use it."
        )
    stored = document.config["header"]
    decoded = {"target": Target(**stored["target"]), "options": json.loads(stored["options"])}
    return Header(**{**stored, **decoded, "paths": list(stored["paths"])})


def read_header(dataset: fo.Dataset, key: str) -> Header:
    """Read the header of a whole run."""
    header = find_header(dataset, key)
    if header is None:
        known = ", ".join(list_keys(dataset))
        remedy = f"Its runs are: {known}." if known else "Compute one first."
        raise InputError(f"The dataset '{dataset.name}' has no run '{key}'. {remedy}")
    if not header.complete:
        raise InputError(
            f"The run '{key}' is being saved, or its saving was interrupted. Wait, or compute it again."
        )
    return header


def read_body(dataset: fo.Dataset, key: str) -> Body:
    """Read the body of a run."""
    try:
        stored = json.loads(custom_runs.read(dataset, PREFIX + key) or "")
        rest = json.loads(stored["body"])
        scale, seen = (rest["details"].pop(name, None) for name in ("scale", "snapshot"))
        with np.load(io.BytesIO(base64.b64decode(stored["arrays"])), allow_pickle=False) as archive:
            arrays = dict(archive)
        if reasons := rest["details"].pop("skip_reasons", None):  # Version 0.1.0 kept them all as JSON.
            ids, numbers = arrays.pop("skipped_ids"), arrays.pop("skipped_reasons").tolist()
            rest["skipped"] = dict(zip(spell_ids(ids), (reasons[number] for number in numbers), strict=True))
        snapshot = seen and Snapshot.from_stored(seen, arrays)
        return Body(arrays=arrays, scale=IntensityScale.from_json(scale), snapshot=snapshot, **rest)
    except (BadZipFile, KeyError, ValueError) as error:
        raise InputError(
            f"The results of the run '{key}' are missing or damaged. Compute it again."
        ) from error


def read_view(dataset: fo.Dataset, key: str) -> str | None:
    """Read only the view of a run, or None if its body is damaged."""
    try:
        return str(json.loads(json.loads(custom_runs.read(dataset, PREFIX + key) or "")["body"])["view"])
    except KeyError, ValueError:
        return None


def read_backup(dataset: fo.Dataset, key: str) -> list[dict[str, Any]] | None:
    """Say where the scores of a run are kept, if it is being replaced."""
    document = _documents(dataset).get(key)
    stored = document and document.config.get("backup")
    return json.loads(stored) if stored else None


def set_backup(dataset: fo.Dataset, key: str, backup: list[dict[str, Any]] | None) -> None:
    """Mark a whole run as being replaced, or as whole again. Its header and body stay."""
    stored = None if backup is None else json.dumps(backup)
    changes = {"config.backup": stored, "config.header.complete": backup is None}
    check_lease(dataset)
    get_db_conn().runs.update_one({"_id": _documents(dataset)[key].id}, {"$set": changes})
    dataset._reload(hard=True)


def read_edits(dataset: fo.Dataset, key: str) -> dict[str, Any]:
    """Read what the user added to a run that is about to be replaced, if there is one that can be read."""
    try:
        return read_body(dataset, key).edits if key in list_keys(dataset) else {}
    except InputError:
        return {}


def write(dataset: fo.Dataset, header: Header, body: Body | None = None) -> None:
    """Store a run, replacing its header and body in one atomic step."""
    # JSON text keeps users' strings away from MongoDB's rules for keys and from FiftyOne's `_cls`.
    stored = {**asdict(header), "options": json.dumps(header.options), "revision": str(ObjectId())}
    config = RunConfig(method=METHOD, format=FORMAT, header={**stored, "complete": False})
    if header.key not in _documents(dataset):
        check_lease(dataset)
        dataset.register_run(PREFIX + header.key, config)
    content = _encode(body) if body else None
    custom_runs.replace(dataset, PREFIX + header.key, {**config.serialize(), "header": stored}, content)


def delete(dataset: fo.Dataset, key: str) -> None:
    """Delete the record of a run."""
    check_lease(dataset)
    dataset.delete_run(PREFIX + key)


def _encode(body: Body) -> Iterator[bytes]:
    archive = io.BytesIO()
    seen, seen_arrays = body.snapshot.to_stored() if body.snapshot else (None, {})
    reasons, skipped_arrays = _pack_skipped(body.skipped)
    np.savez(archive, allow_pickle=False, **body.arrays, **seen_arrays, **skipped_arrays)
    rest: dict[str, Any] = {"notes": body.notes, "edits": body.edits, "view": body.view}
    # Even an empty scale names the rules that the files were read by.
    rest["details"] = body.details | {
        "scale": (body.scale or IntensityScale()).to_json(),
        "snapshot": seen,
        "skip_reasons": reasons,
    }
    stored = json.dumps({"cls": custom_runs.RESULTS_CLASS, "body": json.dumps(rest)}).encode()
    # Base64 needs no escaping, and going through `json` would hold three more copies of the arrays.
    yield b'{"arrays": "'
    archive.seek(0)
    while piece := archive.read(3 << 20):  # Pieces of a multiple of three bytes need no padding.
        yield base64.b64encode(piece)
    yield b'", ' + stored[1:]


def _pack_skipped(skipped: dict[str, str]) -> tuple[list[str], dict[str, np.ndarray]]:
    """Give each reason once, and arrays of who has which. As JSON, a million would take over 100 MB."""
    numbers = {reason: number for number, reason in enumerate(dict.fromkeys(skipped.values()))}
    arrays = {
        "skipped_ids": pack_ids(skipped),
        "skipped_reasons": np.array([numbers[reason] for reason in skipped.values()], np.uint32),
    }
    return list(numbers), arrays if skipped else {}
