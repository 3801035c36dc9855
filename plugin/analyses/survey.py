"""Everything that suits a dataset, with the defaults: what `eigenlens open` and the demo compute."""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import DownloadError, InputError, ResultWarning
from ..core.progress import Report
from ..store.items import check_images, fields_of_type
from ..store.shapes import SHAPED
from ..store.views import image_slices
from .autoencoder import compute_autoencoder_components
from .components import affordable_components
from .density import compute_density_maps
from .edge_cases import find_edge_cases
from .eigenimages import compute_eigenimages
from .export import SPLITS
from .means import compute_mean_images
from .patches import compute_patch_components
from .previews import FIELD as PREVIEW_FIELD
from .previews import make_previews, needs_previews
from .run import Run
from .saved import list_runs, load_run
from .signals import compute_signals


def survey(dataset: fo.Dataset, report: Report) -> Iterator[str]:
    """Compute each default run that the dataset lacks, and score new samples with those that it has.

    Yields:
        What was done, and what to know about it, as sentences. An analysis that refuses stops no other.
    """
    images = image_slices(dataset)
    try:
        check_images(images)
    except InputError as refusal:
        yield str(refusal)
        return
    said = set()
    for key, compute in _steps(images):
        with warnings.catch_warnings(action="ignore", category=ResultWarning):
            try:
                if key in list_runs(dataset):
                    messages = [_catch_up(load_run(dataset, key), report)]
                else:
                    run = compute(images, progress=report)
                    messages = [str(run), *run.notes]
            except InputError as refusal:
                messages = [f"No run '{key}': {refusal}"]
        yield from (message for message in messages if message not in said)
        said.update(messages)


def _steps(images: SampleCollection) -> Iterator[tuple[str, Callable[..., Run]]]:
    n_components = affordable_components(len(images))
    has_own_previews = images.app_config.grid_media_field not in ("filepath", PREVIEW_FIELD.name)
    if not has_own_previews and needs_previews(images.values("filepath")):
        yield "previews", make_previews
    yield "pixel_pc", partial(compute_eigenimages, n_components=n_components)
    yield "edge", _find_edge_cases_even_offline
    yield "ae_pc", partial(compute_autoencoder_components, n_components=n_components)
    yield "signal", compute_signals
    yield "mean", compute_mean_images
    yield "patch_pc", compute_patch_components
    splits = "tags" if set(SPLITS) & set(images.distinct("tags")) else None
    for position, field in enumerate(fields_of_type(images, SHAPED)):
        key = re.sub(r"\W", "_", f"density_{field}") if position else "density"
        yield key, partial(compute_density_maps, label_field=field, group_by=splits, key=key)


def _find_edge_cases_even_offline(images: SampleCollection, progress: Report) -> Run:
    try:
        return find_edge_cases(images, progress=progress)
    except DownloadError:
        run = find_edge_cases(images, features="autoencoder", progress=progress)
        run.body.notes.append(
            "The pretrained network could not be downloaded, so an autoencoder stood in for it."
        )
        return run


def _catch_up(run: Run, report: Report) -> str:
    # A run on a subset was the user's choice, so only samples added since then count as new.
    added = image_slices(run.dataset).match({"created_at": {"$gt": run.created_at}})
    reused = f"Reused the run '{run.key}'"
    if added and not run.can_apply:
        return f"{reused}. It lacks the newer samples; compute it again to add them."
    if added and (count := len(new := run.unscored(added))):
        run.apply(new, report)
        return f"{reused}, and scored {count:,} new samples with it."
    return f"{reused}."
