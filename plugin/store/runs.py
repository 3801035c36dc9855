"""Saving, extending and deleting runs, in an order that is safe to interrupt at any point.

A run is marked incomplete before its first write and complete after its last. Whoever holds the lock next
deletes what an interrupted save left.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from . import fields, indexes, maps, records, sidebar, tables
from .fields import Schema
from .locking import editing, fresh_copy
from .records import Body, Header
from .tables import Table


def check_can_save(samples: SampleCollection, header: Header, schema: Schema) -> None:
    """Refuse a run that would overwrite something that is not its own. Call it before doing any work."""
    _check_can_save(fresh_copy(samples), header, schema)


def save(
    samples: SampleCollection, header: Header, body: Body, schema: Schema, scores: Sequence[Table]
) -> None:
    """Store a run with its fields, in place of any earlier run with the same key."""
    paths = list(fields.by_path(schema))
    header = replace(header, paths=paths, complete=False)
    with editing(samples) as dataset:
        _delete_incomplete(dataset)
        _check_can_save(dataset, header, schema)
        records.write(dataset, header)
        try:
            _replace_fields(dataset, header.key, schema, scores)
            indexes.add(dataset, paths)
            sidebar.add_group(dataset, header.key, paths)
            records.write(dataset, replace(header, complete=True), body)
        except BaseException:
            _delete_incomplete(fresh_copy(samples))
            raise
        if samples._is_generated:
            _replace_fields(samples._dataset, header.key, *_copied_in(samples, schema, scores))


def amend(
    samples: SampleCollection, header: Header, change: Callable[[Body], Body], scores: Sequence[Table] = ()
) -> tuple[Header, Body]:
    """Change the body of a stored run and write more of its scores. Return the run as it then stands."""
    with editing(samples) as dataset:
        current = records.read_header(dataset, header.key)
        if current.model_id != header.model_id:
            raise InputError(
                f"The run '{header.key}' has been computed anew since it was loaded. Load it again."
            )
        owned = fields.owned_paths(dataset, header.key)
        # A field that the user has deleted stays deleted.
        scores = [
            replace(table, columns={n: v for n, v in table.columns.items() if table.target.path(n) in owned})
            for table in scores
        ]
        for table in scores:
            fields.check_not_read_only(dataset, map(table.target.path, table.columns))
        for table in scores:
            tables.write(dataset, table)
        body = change(records.read_body(dataset, header.key))
        records.write(dataset, current, body)
        if samples._is_generated and scores:
            copied_schema, copied_scores = _copied_in(samples, fields.schema_of(dataset, owned), scores)
            fields.declare(samples._dataset, header.key, copied_schema)
            for table in copied_scores:
                tables.write(samples._dataset, table)
        return records.read_header(dataset, header.key), body


def delete(samples: SampleCollection, key: str) -> None:
    """Delete a run with its fields, their indexes, its sidebar group and its plot."""
    with editing(samples) as dataset:
        header = records.find_header(dataset, key) or records.read_header(dataset, key)
        fields.check_not_read_only(dataset, fields.owned_paths(dataset, key))
        maps.delete(dataset, key)
        records.write(dataset, replace(header, complete=False))
        _delete_incomplete(dataset)


def _check_can_save(dataset: fo.Dataset, header: Header, schema: Schema) -> None:
    earlier = records.find_header(dataset, header.key)
    if earlier and earlier.complete and earlier.analysis != header.analysis:
        raise InputError(
            f"The key '{header.key}' belongs to a run of {earlier.analysis}. "
            "Choose another key, or delete that run."
        )
    fields.check_not_read_only(dataset, fields.owned_paths(dataset, header.key))
    for target, declared in schema.items():
        names = [field.name for field in declared]
        fields.check_writable(dataset, header.key, target, names, "Choose another key, or rename that field.")


def _replace_fields(dataset: fo.Dataset, key: str, schema: Schema, scores: Sequence[Table]) -> None:
    earlier = fields.owned_paths(dataset, key)
    types = {path: field.type for path, field in fields.by_path(schema).items()}
    indexes.drop(dataset, earlier)
    fields.delete(dataset, [path for path in earlier if types.get(path) is not type(dataset.get_field(path))])
    for target, declared in schema.items():
        if reused := [field.name for field in declared if dataset.has_field(target.path(field.name))]:
            # Samples that are about to be overwritten need no clearing first.
            rewritten = [id_ for table in scores if table.target == target for id_ in table.ids]
            tables.clear(dataset, target, reused, spare=() if target.labels else rewritten)
    fields.declare(dataset, key, schema)
    for table in scores:
        tables.write(dataset, table)


def _copied_in(
    samples: SampleCollection, schema: Schema, scores: Sequence[Table]
) -> tuple[Schema, list[Table]]:
    return (
        {copy: declared for target, declared in schema.items() if (copy := target.copied_in(samples))},
        [copied for table in scores if (copied := table.copied_in(samples))],
    )


def _delete_incomplete(dataset: fo.Dataset) -> None:
    for key in records.list_keys(dataset, complete=False):
        paths = fields.owned_paths(dataset, key)
        indexes.drop(dataset, paths)
        fields.delete(dataset, paths)
        sidebar.remove_group(dataset, key)
        records.delete(dataset, key)
