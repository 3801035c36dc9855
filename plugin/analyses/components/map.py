"""A run's components as a 2-D plot in FiftyOne's own Embeddings panel (Alsallakh et al., section 2.5)."""

from typing import Annotated, Any, Literal, NamedTuple

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.errors import InputError, TooFewError
from ...runs.catalog import ANALYSES
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared, reporting
from ...runs.options import Seed
from ...runs.saved import list_runs, load_run
from ...store import maps, records, scores
from ...store.internals import root_dataset
from ...store.items import first_items, list_items
from ...store.views import beside_grid

MOST_FOR_TSNE = 10_000


class ComponentMap(NamedTuple):
    """A saved plot: its key among the dataset's Brain runs, and Brain's `VisualizationResults`."""

    brain_key: str
    results: Any

    @property
    def spaces(self) -> fo.Space:
        """The Embeddings panel beside the grid: `fo.launch_app(dataset, spaces=plot.spaces)`."""
        return beside_grid("Embeddings")

    def __str__(self) -> str:
        return (
            f"Mapped {len(self.results.points):,} points. In the Embeddings panel, choose '{self.brain_key}'."
        )


def component_runs(samples: SampleCollection) -> list[str]:
    """List the keys of the runs that have components."""
    dataset = root_dataset(samples)
    return [
        key
        for key in list_runs(dataset)
        if ANALYSES[records.read_header(dataset, key).analysis].tab == "components"
    ]


def _check(samples: SampleCollection, key: str) -> list[str]:
    """Also give the paths of the components."""
    run = load_run(samples, key)
    if key not in (usable := component_runs(samples)):
        remedy = f"Choose one of: {', '.join(usable)}." if usable else "Compute eigen-images first."
        raise InputError(f"The run '{key}' has no components. {remedy}")
    paths = [path for path in run.fields if path in run.present_paths]
    if len(paths) < 2:
        raise InputError(f"A map needs two components, and '{key}' has {len(paths)}. Compute it with more.")
    if first_items(samples, run.header.target.label_field).target != run.header.target:
        raise InputError(
            f"The run '{key}' scored other things than this view shows. Pass the view that it used."
        )
    return paths


@declared
@checked_by(_check)
def map_components(
    samples: SampleCollection,
    key: Annotated[str, Choices(component_runs), Prominent()],
    method: Annotated[Literal["auto", "tsne", "axes"], Prominent()] = "auto",
    *,
    seed: Seed = 0,
    progress: Progress = None,
) -> ComponentMap:
    """Plot a run's components in FiftyOne's Embeddings panel, in place of that run's earlier plot.

    Args:
        samples: A dataset or view.
        key: A run of components.
        method: t-SNE keeps neighbours on all components together. Axes plots the first two components, at
            once. Auto takes t-SNE for up to 10,000 points.
        seed: Chooses where t-SNE starts.
        progress: Whether to show a progress bar, or a function to report to.
    """
    paths, dataset = _check(samples, key), root_dataset(samples)
    label_field = records.read_header(dataset, key).target.label_field
    items = list_items(samples, label_field)
    with reporting(progress) as report:
        columns = []
        for done, path in enumerate(paths):
            report("Reading scores", done / len(paths))
            by_id = scores.read_values(dataset, path)
            columns.append(np.array([by_id.get(id_, np.nan) for id_ in items.ids]))
        scored = np.flatnonzero(np.isfinite(np.array(columns)).all(axis=0))
        if len(scored) < 3:
            raise TooFewError(
                f"A map needs three points, and '{key}' has scored {len(scored)} here. Choose more."
            )
        report("Laying out the map", 0.0)
        points = _lay_out(np.transpose(columns)[scored], method, seed)
        report("Saving", 0.0)
        by_item = dict(zip(map(str, items.take(scored).ids), points, strict=True))
        return ComponentMap(maps.brain_key(key), maps.save(samples, key, label_field, by_item))


def _lay_out(vectors: np.ndarray, method: str, seed: int) -> np.ndarray:
    if method == "axes" or (method == "auto" and len(vectors) > MOST_FOR_TSNE):
        return vectors[:, :2]

    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, (len(vectors) - 1) / 2), random_state=seed).fit_transform(vectors)
