"""Listing, loading, applying and deleting saved runs."""

from functools import lru_cache
from typing import Annotated, Any

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from ..store import records, runs
from ..store.internals import root_dataset
from ..store.items import first_items
from ..store.media import delete_previews
from ..store.origins import dataset_id
from .catalog import ANALYSES
from .declaration import Choices, Progress, Prominent, checked_by, declared
from .run import Run


@declared
def list_runs(dataset: SampleCollection) -> list[str]:
    """List the keys of the dataset's runs. A run whose saving was interrupted is not among them."""
    runs.recover(dataset)
    return records.list_keys(root_dataset(dataset))


RunKey = Annotated[str, Choices(list_runs), Prominent()]


@declared
def load_run(dataset: SampleCollection, key: RunKey) -> Run:
    """Load a saved run.

    Args:
        dataset: The dataset, or a view of it.
        key: The run's key.
    """
    runs.recover(root := root_dataset(dataset))
    header = records.read_header(root, key)
    if header.analysis not in ANALYSES:
        raise InputError(
            f"The run '{key}' was made by {header.analysis}, which is newer. Upgrade Eigenlens to use it."
        )
    return ANALYSES[header.analysis].load_run_type()(root, header, records.read_body(root, key))


def shared_run(dataset: SampleCollection, header: records.Header) -> Any:
    """Load a run that is only read. It is the same object until the run changes, so it can key a cache."""
    root = root_dataset(dataset)
    return _load(root.name, dataset_id(root), header.key, header.revision)


@lru_cache(maxsize=8)
def _load(dataset_name: str, id_: str, key: str, revision: str) -> Run:
    return load_run(fo.load_dataset(dataset_name), key)


def _check_apply(samples: SampleCollection, key: str, only_unscored: bool) -> None:
    run = load_run(samples, key)
    run.check_can_apply()
    if not only_unscored:
        first_items(samples, run.header.target.label_field)


@declared
@checked_by(_check_apply)
def apply_run(
    samples: SampleCollection, key: RunKey, *, only_unscored: bool = False, progress: Progress = None
) -> Run:
    """Score samples with a saved run of their dataset, without refitting it.

    Args:
        samples: A dataset or view.
        key: The run to score them with.
        only_unscored: Score whatever in the dataset has no score yet, instead of the given samples.
        progress: Whether to show a progress bar, or a function to report to.
    """
    run = load_run(samples, key)
    return run._apply(run.unscored() if only_unscored else samples, progress)


@declared
def delete_run(dataset: SampleCollection, key: RunKey) -> None:
    """Delete a run with its fields, their indexes, its sidebar group, and its 2-D map or previews.

    Samples and tags stay.

    Args:
        dataset: The dataset, or a view of it.
        key: The run to delete.
    """
    header = records.find_header(root_dataset(dataset), key)
    runs.delete(dataset, key)
    if header and header.analysis == "make_previews":
        delete_previews(dataset)
