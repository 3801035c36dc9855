"""Everything that suits a dataset, with the defaults: what `eigenlens open` and the demo compute."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from fiftyone.core.collections import SampleCollection
from pymongo.errors import ConnectionFailure

from ..analyses.components.autoencoder import compute_autoencoder_components
from ..analyses.components.eigenimages import compute_eigenimages
from ..analyses.components.patches import compute_patch_components
from ..analyses.density import compute_density_maps
from ..analyses.edge_cases.find import find_edge_cases
from ..analyses.means.compute import compute_mean_images
from ..analyses.metadata.signals import compute_signals
from ..analyses.previews import FIELD as PREVIEW_FIELD
from ..analyses.previews import make_previews, needs_previews, restore_previews
from ..core.errors import DownloadError, InputError, ResultWarning
from ..core.runtime.progress import Report
from ..core.splits import is_split
from ..runs.declaration import Progress, declared, reporting
from ..runs.run import Run
from ..runs.saved import list_runs
from ..store.internals import root_dataset
from ..store.items import check_images, fields_of_type
from ..store.shapes import SHAPED
from ..store.views import image_slices
from .updates import refresh_usual, score_replaced

logger = logging.getLogger(__name__)

Step = Callable[..., Run]
"""Takes the images, and `progress`."""


class Survey(NamedTuple):
    """What was done about each run, and what to know about it, as sentences."""

    messages: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.messages)


@declared
def survey(dataset: SampleCollection, *, progress: Progress = None) -> Survey:
    """Compute each usual run that the dataset lacks and score new samples with the rest.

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
        for key, step in steps.items():
            if key not in stored:
                messages += _isolated(partial(_compute, step, images), key, report).split("\n")
    return Survey(list(dict.fromkeys(messages)))


def _compute(step: Step, images: SampleCollection, report: Report) -> str:
    with warnings.catch_warnings(action="ignore", category=ResultWarning):  # They are among the messages.
        run = step(images, progress=report)
    return "\n".join([str(run), *run.notes])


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
    has_own_previews = images.app_config.grid_media_field not in ("filepath", PREVIEW_FIELD.name)
    if not has_own_previews and needs_previews(images.values("filepath")):
        yield "previews", make_previews
    splits = "tags" if any(map(is_split, images.distinct("tags"))) else None
    for position, field in enumerate(fields_of_type(images, SHAPED)):
        key = re.sub(r"\W", "_", f"density_{field}") if position else "density"
        yield key, partial(compute_density_maps, label_field=field, group_by=splits, key=key)
    yield "pixel_pc", compute_eigenimages
    yield "edge", _find_edge_cases_even_offline
    yield "signal", compute_signals
    yield "mean", compute_mean_images
    yield "patch_pc", compute_patch_components
    yield "ae_pc", compute_autoencoder_components


def _find_edge_cases_even_offline(images: SampleCollection, progress: Report) -> Run:
    try:
        return find_edge_cases(images, progress=progress)
    except DownloadError:
        run = find_edge_cases(images, features="autoencoder", progress=progress)
        run.add_note("The pretrained network could not be downloaded, so an autoencoder stood in for it.")
        return run
