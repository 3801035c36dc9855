"""Saving, extending and deleting runs, in an order that is safe to interrupt at any point.

A run is marked incomplete before its first write and complete after its last. One that it replaces is backed
up first. Whoever holds the lock next deletes what an interrupted save left, and restores the backup.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from . import backups, fields, indexes, maps, records, sidebar, tables
from .fields import Schema
from .locking import LeaseLost, check_lease, editing, fresh_copy
from .records import Body, Header
from .snapshots import Reading, Snapshot
from .surveys import SurveyStore
from .tables import Table
from .targets import FRAMES


def check_can_save(samples: SampleCollection, header: Header, schema: Schema) -> None:
    """Refuse a run that would overwrite something that is not its own. Call it before doing any work."""
    _check_can_save(fresh_copy(samples), header, schema)


def save(
    samples: SampleCollection,
    header: Header,
    body: Body,
    schema: Schema,
    scores: Sequence[Table],
    readings: Sequence[Reading],
) -> Body:
    """Store a run with its fields, in place of any earlier run with the same key. Give its stored body."""
    declared = fields.by_path(schema)
    header = replace(header, paths=list(declared), complete=False)
    numeric = (path for path, field in declared.items() if field.type is fo.FloatField)
    score = next((path for path in numeric if path.startswith(FRAMES) == header.target.frames), None)
    try:
        with editing(samples) as dataset:
            _recover(dataset)
            _check_can_save(dataset, header, schema)
            backup = _begin(dataset, header)
            _replace_fields(dataset, header.key, schema, scores)
            _present(dataset, header)
            snapshot = Snapshot.take(
                samples, header.target.frames, readings, score and score.removeprefix(FRAMES)
            )
            body = replace(body, snapshot=snapshot)
            records.write(dataset, replace(header, complete=True), body)
            backups.drop(backup)
            if samples._is_generated:
                _replace_fields(samples._dataset, header.key, *_copied_in(samples, schema, scores))
    except BaseException as error:
        with editing(samples) as dataset:
            _recover(dataset)
            if isinstance(error, LeaseLost):
                _clear_undeclared(dataset, schema)
        raise
    return body


def recover(samples: SampleCollection) -> None:
    """Wait for a run that is being replaced, or restore it if its writer was killed."""
    dataset = samples._root_dataset
    if any(
        records.read_backup(dataset, key) is not None for key in records.list_keys(dataset, complete=False)
    ):
        with editing(samples) as fresh:
            _recover(fresh)


def amend(
    samples: SampleCollection, header: Header, change: Callable[[Body], Body], scores: Sequence[Table] = ()
) -> tuple[Header, Body]:
    """Change the body of a stored run and write more of its scores. Return the run as it then stands."""
    with editing(samples) as dataset:
        _recover(dataset)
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
        if body.snapshot and scores:
            written = (id_ for table in scores for id_ in table.owner_ids)
            body = replace(body, snapshot=body.snapshot.updated(dataset, written))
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
        if records.read_backup(dataset, key) is not None:
            _recover(dataset)
        header = records.find_header(dataset, key) or records.read_header(dataset, key)
        fields.check_not_read_only(dataset, fields.owned_paths(dataset, key))
        SurveyStore(dataset).remember_runs([key])
        maps.delete(dataset, key)
        records.write(dataset, replace(header, complete=False))
        _recover(dataset)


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


def _begin(dataset: fo.Dataset, header: Header) -> backups.Backup:
    """Mark a run as incomplete. An earlier run keeps its header and body until the new ones replace them."""
    if records.find_header(dataset, header.key) is None:
        records.write(dataset, header)
        return []
    backup = backups.plan(dataset, header.key, f"{dataset._doc.id}.{header.key}")
    backups.make(dataset, backup)
    records.set_backup(dataset, header.key, backup)
    return backup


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


def _present(dataset: fo.Dataset, header: Header) -> None:
    """Make a run's fields sortable in the App, and gather them in its sidebar."""
    paths = [path for path in header.paths if fields.owner_of(dataset, path) == header.key]
    indexes.add(dataset, paths, takes_precedence=header.analysis in indexes.FIRST_IN_LINE)
    check_lease(dataset)
    sidebar.add_group(dataset, header.key, paths)


def _copied_in(
    samples: SampleCollection, schema: Schema, scores: Sequence[Table]
) -> tuple[Schema, list[Table]]:
    return (
        {copy: declared for target, declared in schema.items() if (copy := target.copied_in(samples))},
        [copied for table in scores if (copied := table.copied_in(samples))],
    )


def _recover(dataset: fo.Dataset) -> None:
    """Undo every save that was cut short."""
    for key in records.list_keys(dataset, complete=False):
        paths = fields.owned_paths(dataset, key)
        indexes.drop(dataset, paths)
        fields.delete(dataset, paths)
        header, backup = records.find_header(dataset, key), records.read_backup(dataset, key)
        if header and backup is not None:
            backups.restore(dataset, key, backup)
            _present(dataset, header)
            records.set_backup(dataset, key, None)
            backups.drop(backup)
        else:
            sidebar.remove_group(dataset, key)
            records.delete(dataset, key)


def _clear_undeclared(dataset: fo.Dataset, schema: Schema) -> None:
    """A paused writer may finish one write after its fields are gone, which makes samples unloadable."""
    for target, declared in schema.items():
        if names := [field.name for field in declared if not dataset.has_field(target.path(field.name))]:
            tables.clear(dataset, target, names)
