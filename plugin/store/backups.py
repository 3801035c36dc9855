"""The scores of a run that is being replaced, kept aside until the new run is whole."""

from typing import Any

import fiftyone as fo
from fiftyone.core.odm import get_db_conn
from fiftyone.core.utils import iter_batches

from . import fields, tables
from .fields import Field
from .tables import Table
from .targets import Target

ROWS_A_BATCH = 20_000

Backup = list[dict[str, Any]]
"""For each target: where it is, its fields, and the collection that holds their values."""


def plan(dataset: fo.Dataset, key: str, name: str) -> Backup:
    """Describe a backup of a run's fields, in collections that are called after `name`."""
    schema = fields.schema_of(dataset, fields.owned_paths(dataset, key))
    return [
        {
            "target": vars(target),
            "fields": [
                [
                    each.name,
                    each.description,
                    each.type.__name__,
                    each.document_type and each.document_type.__name__,
                ]
                for each in declared
            ],
            "collection": f"eigenlens_backup.{name}.{number}",
        }
        for number, (target, declared) in enumerate(schema.items())
    ]


def make(dataset: fo.Dataset, backup: Backup) -> None:
    """Copy the values, inside the database."""
    for part in backup:
        target = Target(**part["target"])
        values = {f"values.{name}": f"${target.stored_path(name)}" for name, *_ in part["fields"]}
        pick = {"_id": 0, "owner": "$_id", "item": f"${target.stored_path('_id')}", **values}
        stages: list[dict[str, Any]] = [
            {"$project": pick},
            {"$match": {"values": {"$ne": {}}}},
            {"$out": part["collection"]},
        ]
        unwind = [{"$unwind": f"${target.labels}"}] if target.is_list else []
        target.collection(dataset).aggregate([*unwind, *stages])


def restore(dataset: fo.Dataset, key: str, backup: Backup) -> None:
    """Declare the fields again and write their values. The run must have no fields."""
    for part in backup:
        target = Target(**part["target"])
        declared = [
            Field(name, description, getattr(fo, kind), document_kind and getattr(fo, document_kind))
            for name, description, kind, document_kind in part["fields"]
        ]
        fields.declare(dataset, key, {target: declared})
        for rows in iter_batches(get_db_conn()[part["collection"]].find(), ROWS_A_BATCH):
            columns = {each.name: [row["values"].get(each.name) for row in rows] for each in declared}
            tables.write(
                dataset, Table(target, [row["item"] for row in rows], [row["owner"] for row in rows], columns)
            )


def drop(backup: Backup) -> None:
    """Delete the copies."""
    for part in backup:
        get_db_conn().drop_collection(part["collection"])
