"""Everything that suits a dataset, with the defaults: what `eigenlens open` and the demo compute."""

import inspect
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from fiftyone.core.collections import SampleCollection
from pymongo.errors import ConnectionFailure

from ..analyses.components.autoencoder import compute_autoencoder_components
from ..analyses.components.eigenimages import compute_eigenimages
from ..analyses.components.patches import compute_patch_components
from ..analyses.components.run import affordable_components
from ..analyses.density import compute_density_maps
from ..analyses.edge_cases.find import find_edge_cases
from ..analyses.means.compute import compute_mean_images
from ..analyses.metadata.signals import compute_signals
from ..analyses.previews import FIELD as PREVIEW_FIELD
from ..analyses.previews import make_previews, needs_previews, restore_previews
from ..core.errors import DownloadError, InputError
from ..core.images import Reads, read_together
from ..core.runtime.progress import Report
from ..core.splits import is_split
from ..runs.declaration import Progress, declared, reporting
from ..runs.run import Run
from ..runs.saved import list_runs
from ..store.internals import root_dataset
from ..store.items import check_images, fields_of_type, listed_once
from ..store.shapes import SHAPED
from ..store.views import image_slices
from .updates import refresh_usual, score_replaced

logger = logging.getLogger(__name__)

Step = Callable[[SampleCollection, Report], Reads[Run]]


class Survey(NamedTuple):
    """What was done about each run, and what to know about it, as sentences."""

    messages: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.messages)


@declared
def survey(dataset: SampleCollection, *, progress: Progress = None) -> Survey:
    """Compute each usual run that the dataset lacks, from one decoding, and score new samples with the rest.

    Args:
        dataset: The dataset. All of it is analysed, also when a view is given.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        What was done. An analysis that refuses or fails says why there, and stops no other.
    """
    images = image_slices(root_dataset(dataset)).view()
    check_images(images)
    with reporting(progress) as report:
        report("Listing samples", 0.0)
        restore_previews(images, report)
        steps, stored, messages = dict(_steps(images)), list_runs(images), list[str]()
        for key in stored:
            if message := _isolated(
                partial(refresh_usual if key in steps else score_replaced, images, key), key, report
            ):
                messages.append(message)
        messages += _compute(images, {key: steps[key] for key in steps if key not in stored}, report)
    return Survey(list(dict.fromkeys(messages)))


def _compute(images: SampleCollection, steps: dict[str, Step], report: Report) -> list[str]:
    """Compute runs from one decoding. After a failure the rest go one by one, as any may be the cause."""
    done: dict[str, str] = {}

    def together(keys: list[str], watched: Report) -> str:
        for key, run in read_together({key: steps[key](images, watched) for key in keys}, watched):
            done[key] = (
                "\n".join([str(run), *run.notes]) if isinstance(run, Run) else f"No run '{key}': {run}"
            )
        return ""

    if steps:
        with listed_once(images):
            _isolated(partial(together, list(steps)), "", report)
            for key in [key for key in steps if key not in done]:
                done.setdefault(key, _isolated(partial(together, [key]), key, report))
    return [line for text in done.values() for line in text.split("\n")]


def _isolated(work: Callable[[Report], str], key: str, report: Report) -> str:
    """Give a work's message, or one on why it failed. A cancel or a lost database still ends the survey."""
    cancels = []

    def watched(stage: str, done: float) -> None:
        try:
            report(stage, done)
        except Exception as cancel:
            cancels.append(cancel)
            raise

    try:
        return work(watched)
    except Exception as error:
        if cancels or isinstance(error, ConnectionFailure):
            raise
        logger.debug("The run '%s' failed", key, exc_info=True)
        cause = error if isinstance(error, InputError) else f"It failed with {type(error).__name__}: {error}"
        return f"No run '{key}': {cause}"


def _steps(images: SampleCollection) -> Iterator[tuple[str, Step]]:
    """Name each run that suits the images, with what computes it. The slowest to finish is last."""
    n_components = affordable_components(len(images))
    has_own_previews = images.app_config.grid_media_field not in ("filepath", PREVIEW_FIELD.name)
    if not has_own_previews and needs_previews(images.values("filepath")):
        yield "previews", partial(_start, make_previews)
    splits = "tags" if any(map(is_split, images.distinct("tags"))) else None
    for position, field in enumerate(fields_of_type(images, SHAPED)):
        key = re.sub(r"\W", "_", f"density_{field}") if position else "density"
        yield key, partial(_start, compute_density_maps, label_field=field, group_by=splits, key=key)
    yield "pixel_pc", partial(_start, compute_eigenimages, n_components=n_components)
    yield "edge", _find_edge_cases_even_offline
    yield "signal", partial(_start, compute_signals)
    yield "mean", partial(_start, compute_mean_images)
    yield "patch_pc", partial(_start, compute_patch_components)
    yield "ae_pc", partial(_start, compute_autoencoder_components, n_components=n_components)


def _start(
    analysis: Callable[..., Run], images: SampleCollection, report: Report, **options: Any
) -> Reads[Run]:
    """Call an analysis, but leave the reading of its images to the caller if it allows that."""
    result = inspect.unwrap(analysis)(images, progress=report, **options)
    return result if isinstance(result, Run) else (yield from result)


def _find_edge_cases_even_offline(images: SampleCollection, report: Report) -> Reads[Run]:
    try:
        return (yield from _start(find_edge_cases, images, report))
    except DownloadError:
        run = yield from _start(find_edge_cases, images, report, features="autoencoder")
        run.add_note("The pretrained network could not be downloaded, so an autoencoder stood in for it.")
        return run
