"""Which components and signals a model's errors rise along: the edge cases that matter."""

from collections import defaultdict
from functools import cached_property
from typing import Annotated, NamedTuple

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
import pydantic
from fiftyone.core.collections import SampleCollection
from scipy.stats import false_discovery_control

from ...core.errors import InputError, TooFewError
from ...core.model.statistics import Profile, Quantile, profile_errors
from ...figures.model import profile_figure
from ...figures.report import TextTable
from ...runs.catalog import ANALYSES
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key
from ...runs.run import Run
from ...store import records, scores
from ...store.fields import Field, owned_paths
from ...store.internals import root_dataset
from ...store.items import first_items, list_items
from ...store.outcomes import MEASURES, Evaluation, evaluation_keys, find_evaluation, read_errors
from ...store.records import Body
from ...store.tables import Table
from ...store.targets import Target, locate
from .adapters import Names

FALSE_DISCOVERIES = 0.05
TAILS_IN_A_TABLE = 10


class Tail(NamedTuple):
    """The worse end of a field.

    Attributes:
        field: Its path.
        end: "low" or "high".
        error: The mean error in that outer quantile.
        harm: How far that exceeds the mean error of all other items.
        p_value: Corrected for the number of fields, by Benjamini and Hochberg's method.
        significant: Whether the harm is beyond chance.
    """

    field: str
    end: str
    error: float
    harm: float
    p_value: float
    significant: bool


class ErrorProfileRun(Run):
    """An evaluation's errors by quantile of each field."""

    @property
    def measure(self) -> str:
        """What an error is, for this kind of evaluation."""
        return self.body.details["measure"]

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """The errors along each field: `run.profiles["ae_pc_03"].quantiles`."""
        return {
            field: Profile([Quantile(*quantile) for quantile in quantiles], *rest)
            for field, (quantiles, *rest) in self.body.details["profiles"].items()
        }

    @cached_property
    def ranking(self) -> list[Tail]:
        """The fields by how much their tails hurt, those beyond chance first."""
        corrected = false_discovery_control([profile.p_value for profile in self.profiles.values()]).tolist()
        tails = [
            Tail(field, end, quantiles[0 if end == "low" else -1].error, harm, p, p < FALSE_DISCOVERIES)
            for (field, (quantiles, end, harm, _)), p in zip(self.profiles.items(), corrected, strict=True)
        ]
        return sorted(tails, key=lambda tail: (not tail.significant, -tail.harm))

    @property
    def headline(self) -> str:
        return f"Errors in {self.options['eval_key']}"

    def tables(self) -> dict[str, TextTable]:
        rows = []
        for tail in self.ranking[:TAILS_IN_A_TABLE]:
            harm = f"{tail.harm:+.3f}" + ("" if tail.significant else ", within chance")
            rows.append([tail.field, tail.end, f"{tail.error:.3f}", harm])
        hurting = sum(tail.significant for tail in self.ranking)
        title = f"Tails that hurt: {hurting:,} of {len(self.ranking):,} fields, beyond chance"
        return {title: TextTable(["Field", "End", self.measure, "Against the rest"], rows)}

    def figure(self, field: str | None = None) -> go.Figure:
        """Draw the errors along a field, by default the one whose tail hurts most."""
        field = field or self.ranking[0].field
        if field not in self.profiles:
            raise InputError(f"This run did not follow '{field}'. Choose one of run.profiles.")
        return profile_figure(self.profiles[field], field, self.measure)


def _check(samples: SampleCollection, eval_key: str, fields: Names) -> Outputs:
    own = first_items(samples)
    evaluation = find_evaluation(samples, eval_key)
    error = Field("error", f"{MEASURES[evaluation.kind]} in the evaluation {eval_key}")
    return Outputs(
        "profile", own.target, {target: [error] for target in _paths_by_target(samples, evaluation, fields)}
    )


@declared
@checked_by(_check)
def compute_error_profile(
    samples: SampleCollection,
    eval_key: Annotated[str, Choices(evaluation_keys), Prominent()],
    fields: Names = None,
    *,
    quantiles: Annotated[int, pydantic.Field(ge=2, le=50)] = 10,
    key: Key = None,
    progress: Progress = None,
) -> ErrorProfileRun:
    """Find the components and signals along which a model's errors rise.

    Args:
        samples: A dataset or view.
        eval_key: An evaluation of classifications, detections, segmentations or regressions.
        fields: Numeric fields of the images or of the evaluated objects. By default, every score that
            Eigenlens has computed without a model of yours.
        quantiles: How many groups of equal size to cut each field into.
        key: The prefix of the field. By default profile.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its field holds each item's error.
    """
    with new_run(compute_error_profile, locals()) as draft:
        evaluation = find_evaluation(samples, eval_key)
        profiles, tables = {}, []
        for target, its_paths in _paths_by_target(samples, evaluation, fields).items():
            draft.report("Reading the evaluation", 0.0)
            items = list_items(samples, target.label_field)
            errors = read_errors(samples, items, evaluation)
            tables.append(Table.of(items, {draft.schema[target][0].name: errors}))
            for done, path in enumerate(its_paths):
                draft.report("Following the fields", done / len(its_paths))
                by_id = scores.read_values(root_dataset(samples), path)
                values = np.array([by_id.get(id_, np.nan) for id_ in items.ids], float)
                known = np.isfinite(values) & np.isfinite(errors)
                if profile := profile_errors(values[known], errors[known], quantiles):
                    profiles[path] = profile
        if not profiles:
            raise TooFewError(
                f"No field varies among the samples that '{eval_key}' evaluated. "
                "Compute the fields and the evaluation on the same samples."
            )
        body = Body(details={"measure": MEASURES[evaluation.kind], "profiles": profiles})
        return draft.save(ErrorProfileRun, body, tables)


def _paths_by_target(
    samples: SampleCollection, evaluation: Evaluation, wanted: str | list[str] | None
) -> dict[Target, list[str]]:
    """Sort the fields by the images or objects that they score, and refuse those that have no error."""
    dataset, own, paths = root_dataset(samples), Target.of(samples), defaultdict(list)
    for path in wanted or _data_scores(dataset):
        if own.frames and not dataset.has_field(path):
            path = Target(frames=True).path(path)
        if not isinstance(dataset.get_field(path), fo.FloatField | fo.IntField):
            raise InputError(f"'{path}' is not a field of numbers. Choose one that is, such as pixel_pc_01.")
        target, _ = locate(dataset, path)
        in_view = target == own or (not own.labels and target.frames == own.frames)
        if in_view and evaluation.judges(target.label_field):
            paths[target].append(path)
        elif wanted:
            raise InputError(
                f"The evaluation '{evaluation.key}' does not judge what '{path}' scores in this view. "
                "Choose a field of the images, or of the evaluated objects."
            )
    if not paths:
        raise InputError(
            "There are no scores to relate the errors to. Compute signals or components, or name fields."
        )
    return paths


def _data_scores(dataset: fo.Dataset) -> list[str]:
    """List our scores, but for those that come from a model, which would explain its errors trivially."""
    return [
        path
        for key in records.list_keys(dataset)
        if ANALYSES[records.read_header(dataset, key).analysis].tab != "model"
        for path in owned_paths(dataset, key)
        if isinstance(dataset.get_field(path), fo.FloatField | fo.IntField) and not path.endswith("_group")
    ]
