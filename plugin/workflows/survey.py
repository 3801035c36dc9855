"""Everything that suits a dataset, with the defaults: what `eigenlens open` and the demo compute."""

import logging
import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from fiftyone.core.collections import SampleCollection
from pymongo.errors import ConnectionFailure

from ..analyses.previews import FIELD as PREVIEW_FIELD
from ..analyses.previews import needs_previews, restore_previews
from ..core.errors import DownloadError, InputError, ResultWarning
from ..core.runtime.progress import Report
from ..core.splits import is_split, split_rank
from ..core.words import first_few
from ..runs.catalog import ANALYSES
from ..runs.declaration import Progress, checked_by, declared, reporting
from ..runs.run import SAVING, Run
from ..runs.saved import list_runs
from ..store import records, scores
from ..store.internals import root_dataset
from ..store.items import check_images, fields_of_type
from ..store.locking import editing
from ..store.shapes import SHAPED
from ..store.sides import likely_unit
from ..store.surveys import SurveyStore
from ..store.views import image_slices
from .updates import refresh_usual, score_replaced

logger = logging.getLogger(__name__)

NAMED_FILES = 3
EDGE_CASES_BEFORE_TRAINING = 5000
"""Training takes about as long for any dataset as finding the edge cases of so many images does."""


class Step(NamedTuple):
    """One run of a survey.

    Attributes:
        key: Names the run.
        analysis: The name of the function that makes it.
        options: For that function. None for a run of the user's own, which is only kept up to date.
    """

    key: str
    analysis: str
    options: dict[str, Any] | None


class _Overtaken(Exception):
    """The user has computed a run while the survey was at it."""


class Survey(NamedTuple):
    """What was done about each run, and what to know about it, as sentences."""

    messages: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.messages)


def _check(dataset: SampleCollection) -> None:
    check_images(_images_of(dataset))


@declared
@checked_by(_check)
def survey(dataset: SampleCollection, *, restore_deleted: bool = False, progress: Progress = None) -> Survey:
    """Compute each usual run that the dataset lacks, the cheapest first, and score new samples with the rest.

    Args:
        dataset: The dataset. All of it is analysed, also when a view is given.
        restore_deleted: Also compute the usual runs that were deleted. By default they stay deleted.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        What was done. An analysis that refuses or fails says why there, and stops no other.
    """
    messages = []
    with reporting(progress) as report:
        for step in plan_survey(dataset, report):
            messages += take_step(dataset, step, report, restore_deleted=restore_deleted)
    return Survey(list(dict.fromkeys(messages)))


def plan_survey(dataset: SampleCollection, report: Report) -> list[Step]:
    """List the usual runs that suit a dataset, and then the user's own. Lost previews are written again."""
    _check(dataset)
    report("Listing samples", 0.0)
    restore_previews(_images_of(dataset), report)
    steps = list(usual_steps(dataset))
    usual = {step.key for step in steps}
    own = [header for header in records.list_headers(root_dataset(dataset)) if header.key not in usual]
    return steps + [Step(header.key, header.analysis, None) for header in own]


def take_step(
    dataset: SampleCollection, step: Step, report: Report, *, restore_deleted: bool = False
) -> list[str]:
    """Say what was done about a run, or why that failed. A cancel or a lost database ends the survey."""
    cancels = []

    def watched(stage: str, done: float) -> None:
        try:
            report(stage, done)
        except Exception as cancel:
            cancels.append(cancel)
            raise

    try:
        return update_or_compute(dataset, step, watched, restore_deleted=restore_deleted)
    except Exception as error:
        if cancels or isinstance(error, ConnectionFailure):
            raise
        logger.debug("The run '%s' failed", step.key, exc_info=True)
        cause = error if isinstance(error, InputError) else f"It failed with {type(error).__name__}: {error}"
        return [f"No run '{step.key}': {cause}"]


def _images_of(dataset: SampleCollection) -> SampleCollection:
    return image_slices(root_dataset(dataset)).view()


def usual_steps(dataset: SampleCollection) -> Iterator[Step]:
    """List the runs that suit a dataset, the cheapest first."""
    images = _images_of(dataset)
    has_own_previews = images.app_config.grid_media_field not in ("filepath", PREVIEW_FIELD.name)
    if not has_own_previews and needs_previews(images.values("filepath")):
        yield Step("previews", "make_previews", {})
    yield Step("pixel_pc", "compute_eigenimages", {})
    splits = sorted(filter(is_split, images.distinct("tags")), key=split_rank)
    by_split = "tags" if splits else None
    for position, field in enumerate(fields_of_type(images, SHAPED)):
        key = re.sub(r"\W", "_", f"density_{field}") if position else "density"
        yield Step(key, "compute_density_maps", {"label_field": field, "group_by": by_split, "key": key})
    yield Step("mean", "compute_mean_images", {})
    yield Step("signal", "compute_signals", {})
    yield Step("patch_pc", "compute_patch_components", {})
    yield Step("copy", "find_copies", {})
    for split in filter(split_rank, splits[1:]):  # Each held-out split, against the first.
        key = f"compare_{split.replace('-', '_')}"
        options = {"view_b": f"tag:{split}", "against": f"tag:{splits[0]}", "unit": likely_unit(images)}
        yield Step(key, "compare", options | {"key": key})
    networks = [Step("edge", "find_edge_cases", {}), Step("ae_pc", "compute_autoencoder_components", {})]
    yield from networks if len(images) <= EDGE_CASES_BEFORE_TRAINING else reversed(networks)


def update_or_compute(
    dataset: SampleCollection, step: Step, report: Report, *, restore_deleted: bool
) -> list[str]:
    """Bring a run up to date, or compute it. Say what was done, and what to know about it."""
    with warnings.catch_warnings(action="ignore", category=ResultWarning):  # They are among the messages.
        return _update_or_compute(_images_of(dataset), step, restore_deleted, report)


def _update_or_compute(
    images: SampleCollection, step: Step, restore_deleted: bool, report: Report
) -> list[str]:
    dataset = root_dataset(images)
    store = SurveyStore(dataset)
    if step.key in list_runs(dataset):
        store.remember_runs([step.key])
        update = score_replaced if step.options is None else refresh_usual
        return list(filter(None, [update(images, step.key, report)]))
    if step.options is None:
        return []
    if store.knows_run(step.key) and not restore_deleted:
        return [f"Left out the run '{step.key}', which was deleted."]

    def yielding_to_the_user(stage: str, done: float) -> None:
        report(stage, done)
        if stage == SAVING:
            with editing(dataset) as fresh:  # Waits for a run that is being saved.
                if step.key in records.list_keys(fresh):
                    raise _Overtaken

    try:
        run = compute_usual(images, step.analysis, step.options, yielding_to_the_user)
    except _Overtaken:
        return [f"Kept the run '{step.key}', which was computed meanwhile."]
    store.remember_runs([step.key])
    done = f"Computed the run '{step.key}' ({ANALYSES[step.analysis].result or 'previews'})."
    return [done, *run.notes, *_unused_files(run)]


def _unused_files(run: Run) -> list[str]:
    examples = scores.examples_by_id(run.dataset, run.header.target, list(run.skipped)[: NAMED_FILES + 1])
    paths = list(dict.fromkeys(example.source.path for example in examples))
    return [f"Look at {first_few(paths, NAMED_FILES)}."] if paths else []


def compute_usual(images: SampleCollection, analysis: str, options: dict[str, Any], report: Report) -> Any:
    """Run an analysis, without a pretrained network if that cannot be downloaded."""
    compute = partial(ANALYSES[analysis].load(), images, **options, progress=report)
    try:
        return compute()
    except DownloadError:  # Only edge cases download anything.
        run = compute(features="autoencoder")
        run.add_note("The pretrained network could not be downloaded, so an autoencoder stood in for it.")
        return run
