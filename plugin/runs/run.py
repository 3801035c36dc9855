"""What every analysis returns: a saved result that can draw itself and score new samples."""

import warnings
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, Self

import fiftyone as fo
import plotly.graph_objects as go
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError, ResultWarning
from ..core.images import ImageReader, IntensityScale
from ..core.runtime.progress import Report
from ..core.runtime.threads import within_cpu_limit
from ..core.words import counted
from ..figures.report import TextTable
from ..store import fields, records, runs, scopes, snapshots, unscored
from ..store.fields import Schema
from ..store.internals import root_dataset
from ..store.inventory import Inventory
from ..store.items import Items, list_items
from ..store.locking import fresh_copy
from ..store.records import Body, Header
from ..store.snapshots import Changes
from ..store.tables import Column, Table
from ..store.targets import Target
from ..store.views import image_slices
from . import provenance
from .catalog import ANALYSES
from .declaration import Progress, options_of, reporting
from .findings import Finding

SAVING = "Saving"
"""The last stage to be reported, before anything is written."""


def reasons_by_id(items: Items, skipped: Mapping[int, str]) -> dict[str, str]:
    """Key the decoder's reasons by id, and refuse to go on when nothing could be read."""
    if len(skipped) == len(items):
        position, reason = next(iter(skipped.items()))
        raise InputError(
            f"None of the {len(items):,} images could be used. {items.sources[position].path}: {reason}"
        )
    return {str(items.ids[position]): reason for position, reason in skipped.items()}


def readable(items: Items, reader: ImageReader) -> tuple[Items, dict[str, str]]:
    """Keep the items that a reader could use, and give `reasons_by_id` for the others."""
    return items.without(reader.skipped), reasons_by_id(items, reader.skipped)


class Scoring(NamedTuple):
    """What a stored model made of some items."""

    tables: Sequence[Table]
    skipped: dict[str, str]
    scale: IntensityScale | None = None
    revise: Callable[[Body, bool], Body] = lambda body, is_copy: body
    """Adds what the run keeps about each item. It is told whether the run is going to another dataset."""

    def added_to(self, body: Body, is_copy: bool, tried: Container[str]) -> Body:
        """Bring a run's body up to date. What it said of the ids in `tried` no longer holds."""
        untried = {id_: reason for id_, reason in body.skipped.items() if id_ not in tried}
        return self.revise(
            replace(body, scale=self.scale or body.scale, skipped=untried | self.skipped), is_copy
        )


class Run:
    """A saved result. Load it again with `load_run(dataset, run.key)`."""

    def __init__(self, dataset: fo.Dataset, header: Header, body: Body) -> None:
        self.dataset = dataset
        self.header = header
        self.body = body
        self._changes: Changes | None = None

    @classmethod
    def save(
        cls,
        samples: SampleCollection,
        header: Header,
        body: Body,
        schema: Schema,
        tables: Sequence[Table],
        report: Report,
    ) -> Self:
        """Store a new run with its scores."""
        report(SAVING, 0.0)
        body = replace(body, view=scopes.scope_of(samples))
        readings = snapshots.readings_of(samples, header.target, *provenance.inputs_of(header))
        body = runs.save(samples, header, body, schema, tables, readings)
        return cls(root_dataset(samples), records.read_header(root_dataset(samples), header.key), body)

    @property
    def key(self) -> str:
        return self.header.key

    @property
    def created_at(self) -> datetime:
        """When it was computed."""
        return ObjectId(self.header.model_id).generation_time

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that it was computed with."""
        return self.header.options

    @property
    def fields(self) -> list[str]:
        """The paths of its fields, in order."""
        return list(self.header.paths)

    @property
    def field_names(self) -> list[str]:
        """The last part of the path of every field that it wrote."""
        return [path.rpartition(".")[2] for path in self.header.paths]

    @property
    def present_paths(self) -> list[str]:
        """The paths of every field that it wrote and that the user has not deleted or taken over."""
        return [path for path in self.header.paths if fields.owner_of(self.dataset, path) == self.key]

    @property
    def score_paths(self) -> list[str]:
        """Those of `present_paths` that hold scores."""
        return [
            path for path in self.present_paths if isinstance(self.dataset.get_field(path), fo.FloatField)
        ]

    @property
    def skipped(self) -> dict[str, str]:
        """Why each sample, frame or object that has no score has none, by id."""
        return self.body.skipped

    @property
    def notes(self) -> list[str]:
        """What to know before trusting it."""
        if not self.skipped:
            return self.body.notes
        [(reason, count)] = Counter(self.skipped.values()).most_common(1)
        unused = counted(len(self.skipped), "object" if self.header.target.labels else "image")
        lead = "Most often: " if count < len(self.skipped) else ""
        return [*self.body.notes, f"{unused} could not be used and got no score. {lead}{reason}"]

    @property
    def scale(self) -> IntensityScale | None:
        """The intensity scale that deep images were read on."""
        return self.body.scale

    @property
    def can_apply(self) -> bool:
        """Whether it holds a model that can score new samples."""
        return type(self)._score is not Run._score

    def check_can_apply(self) -> None:
        if not self.can_apply:
            raise InputError(
                f"A run of {self.header.analysis} cannot score new samples. Compute it again instead."
            )

    def unscored(self, among: SampleCollection | None = None) -> SampleCollection:
        """View the samples, frames or patches that have no score and were not skipped, such as new ones."""
        among = image_slices(self.dataset) if among is None else among
        name = self._telling_name()
        return unscored.view(among, self.header.target, name, self.skipped) if name else among.limit(0)

    def count_unscored(self) -> int:
        """Count what `unscored` would show."""
        name = self._telling_name()
        return unscored.count(self.dataset, self.header.target, name, self.skipped) if name else 0

    @property
    def outdated(self) -> list[str]:
        """The ids of the samples whose scores it has dropped, because their files were replaced."""
        return self.body.details.get("outdated", [])

    def drop_scores(self, replaced: SampleCollection) -> None:
        """Blank the scores of samples whose files were replaced, so that `survey` scores them again."""
        items = list_items(replaced, self.header.target.label_field)
        never_scored = set(self.unscored(replaced).values("id"))
        items = items.take(index for index, id_ in enumerate(items.ids) if str(id_) not in never_scored)
        ids, sample_ids = set(map(str, items.ids)), set(map(str, items.owner_ids))

        def record(body: Body) -> Body:
            outdated = sorted(sample_ids.union(body.details.get("outdated", [])))
            skipped = {id_: reason for id_, reason in body.skipped.items() if id_ not in ids}
            return replace(body, details=body.details | {"outdated": outdated}, skipped=skipped)

        self._amend(replaced, record, [self._blanks(items)])

    def _blanks(self, items: Items) -> Table:
        fields = self._schema_on(items.target).get(items.target, [])
        return Table.of(items, {field.name: [None] * len(items) for field in fields})

    def _telling_name(self) -> str | None:
        """Name the first of its fields on its items that has not been deleted."""
        present = self.present_paths
        return next((name for name in self.field_names if self.header.target.path(name) in present), None)

    @property
    def samples(self) -> SampleCollection:
        """The view that it was computed on, as that is now."""
        return scopes.view_of(self.dataset, self.body.view)

    def changes(self) -> Changes:
        """Find the samples whose labels or scores have changed since, and count those that were deleted."""
        snapshot = self.body.snapshot
        if snapshot is None or self.present_paths != self.header.paths:
            return Changes()
        self._changes = snapshot.compare(self.dataset, self._changes)
        return self._changes

    def refresh(self, progress: Progress = None) -> Run:
        """Compute it again in its place, with the same options, on its view as that is now."""
        analysis = ANALYSES[self.header.analysis].load()
        if missing := provenance.missing_arguments(self.header):
            raise InputError(
                f"The run '{self.key}' did not store its {missing[0]}. Call {analysis.__name__} again."
            )
        arguments = provenance.arguments_of(self.header)
        if any(option.name == "key" for option in options_of(analysis)):
            arguments["key"] = self.key
        return analysis(self.samples, **arguments, progress=progress)

    def add_note(self, note: str) -> None:
        """Store one more thing to know before trusting it."""
        self._amend(self.dataset, lambda body: replace(body, notes=[*body.notes, note]))

    def diagnose(self, inventory: Inventory) -> Iterable[Finding]:
        """Say what it shows to be wrong with some images. `check` makes its list of these."""
        return ()

    @property
    def headline(self) -> str:
        """What its tab and a report say of it first, if anything."""
        return ""

    def figure(self) -> go.Figure:
        """Draw the result."""
        raise InputError(f"A run of {self.header.analysis} has no figure.")

    def figures(self) -> dict[str, go.Figure]:
        """Draw what its tab opens with, for a report, by title. See `mark_blends` for pictures."""
        return {} if type(self).figure is Run.figure else {"": self.figure()}

    def tables(self) -> dict[str, TextTable]:
        """Give the tables that its tab and a report show, by title."""
        return {}

    def strips(self) -> dict[str, list[str]]:
        """List the ids of the items that best show each thing that it found, by title."""
        return {}

    def apply(self, samples: SampleCollection, progress: Progress = None) -> Self:
        """Score samples with the stored model, without refitting it.

        Args:
            samples: Of this run's dataset, or of another, which then gets a copy of the run.
            progress: Whether to show a progress bar, or a function to report to.

        Returns:
            The run in the dataset of `samples`.
        """
        run = self._apply(samples, progress)
        for note in run.notes:
            warnings.warn(note, ResultWarning, stacklevel=2)
        return run

    def _apply(self, samples: SampleCollection, progress: Progress) -> Self:
        self.check_can_apply()
        dataset = root_dataset(samples)
        items = list_items(samples, self.header.target.label_field)
        header = replace(self.header, target=items.target)
        there = records.find_header(fresh_copy(dataset), self.key)
        is_copy = dataset is not self.dataset and not (there and there.complete)
        schema = self._schema_on(items.target)
        if is_copy:
            runs.check_can_save(samples, header, schema)
        elif there and (there.model_id, there.target) != (header.model_id, header.target):
            raise InputError(
                f"'{dataset.name}' has another run called '{self.key}'. Apply that one, or delete it first."
            )
        with reporting(progress) as report, within_cpu_limit():
            scoring = self._score(samples, items, report)
            if is_copy:
                body = scoring.added_to(self.body, is_copy=True, tried=self.skipped)
                return self.save(samples, header, body, schema, scoring.tables, report)
            report(SAVING, 0.0)
            # An item that can no longer be read loses its old scores.
            lost = items.take(index for index, id_ in enumerate(items.ids) if str(id_) in scoring.skipped)
            run = self if dataset is self.dataset else type(self)(dataset, header, self.body)
            update = partial(scoring.added_to, is_copy=False, tried=set(map(str, items.ids)))
            run._amend(samples, update, [*scoring.tables, self._blanks(lost)])
            return run

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        """Score the items of `samples` with the stored model."""
        raise NotImplementedError

    def _scoring(
        self, items: Items, columns: Iterable[Column], skipped: dict[str, str], scale: IntensityScale | None
    ) -> Scoring:
        """Give the answer of `_score` from a column of values for each field."""
        return Scoring([Table.of(items, dict(zip(self.field_names, columns, strict=True)))], skipped, scale)

    def _schema_on(self, target: Target) -> Schema:
        """Give this run's fields, moved to where another collection keeps its items."""
        schema = fields.schema_of(self.dataset, self.present_paths)
        return {target if old == self.header.target else old: declared for old, declared in schema.items()}

    def _amend(
        self, samples: SampleCollection, change: Callable[[Body], Body], tables: Sequence[Table] = ()
    ) -> None:
        self.header, self.body = runs.amend(samples, self.header, change, tables)
        self._changes = None

    def __str__(self) -> str:
        paths = self.header.paths
        written = ", ".join(paths if len(paths) <= 4 else [paths[0], "…", paths[-1]]) or "no fields"
        return f"Run '{self.key}' on '{self.dataset.name}': {written}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {} if type(self).figure is Run.figure else self.figure()._repr_mimebundle_()
