"""Everything that suits a dataset, with the defaults: what `eigenlens open` and the demo compute."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import fiftyone as fo

from ..core.errors import InputError, ResultWarning
from ..core.progress import Report
from ..store.items import check_images
from ..store.views import image_slices
from .autoencoder import compute_autoencoder_components
from .eigenimages import compute_eigenimages
from .previews import make_previews, needs_previews
from .run import Run
from .saved import list_runs, load_run

COMPONENTS = 15


def survey(dataset: fo.Dataset, report: Report) -> list[str]:
    """Compute each default run that the dataset lacks, and score new samples with those that it has.

    Returns:
        What was done, and what to know about it, as sentences. An analysis that refuses stops no other.
    """
    messages = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResultWarning)
        try:
            steps = list(_steps(dataset))
        except InputError as refusal:
            return [str(refusal)]
        for key, compute in steps:
            try:
                messages += (
                    _catch_up(dataset, key, report)
                    if key in list_runs(dataset)
                    else _tell(compute(progress=report))
                )
            except InputError as refusal:
                messages.append(f"No run '{key}': {refusal}")
    return list(dict.fromkeys(messages))


def _steps(dataset: fo.Dataset) -> Iterator[tuple[str, Callable[..., Run]]]:
    images = image_slices(dataset)
    check_images(images)
    n_components = max(1, min(COMPONENTS, (len(images) - 1) // 2))
    if needs_previews(images.values("filepath")):
        yield "previews", partial(make_previews, images)
    yield "pixel_pc", partial(compute_eigenimages, images, n_components=n_components)
    yield "ae_pc", partial(compute_autoencoder_components, images, n_components=n_components)


def _tell(run: Run) -> list[str]:
    return [str(run), *run.notes]


def _catch_up(dataset: fo.Dataset, key: str, report: Report) -> list[str]:
    run = load_run(dataset, key)
    # A run on a subset was the user's choice, so its unscored samples are not new.
    new = run.unscored().match({"created_at": {"$gt": run.created_at}})
    if count := len(new):
        run.apply(new, report)
        return [f"Reused the run '{key}', and scored {count:,} new samples with it."]
    return [f"Reused the run '{key}'."]
