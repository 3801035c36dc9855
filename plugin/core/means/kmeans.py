"""The modes of each group of images."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from ..runtime.progress import Report, silent
from ..runtime.rows import Rows
from .averages import LAYOUT_SIDE, Clusters, shrink_rows

CLUSTERED_ROWS = 1000
LEAST_CLUSTER = 5


def fit_clusters(
    pixels: Rows, members: Sequence[np.ndarray], n_clusters: int, seed: int = 0, report: Report = silent
) -> Clusters:
    """Split each group by k-means on its images' layouts. Small or uniform groups get fewer clusters."""
    rng, centres = np.random.default_rng(seed), []
    # Each fit is too small to gain from threads.
    with threadpool_limits(1):
        for group, positions in enumerate(members):
            report("Clustering", group / len(members))
            if len(positions) > CLUSTERED_ROWS:
                positions = np.sort(rng.choice(positions, CLUSTERED_ROWS, replace=False))
            layouts = shrink_rows(pixels, positions, LAYOUT_SIDE).reshape(len(positions), -1)
            centres.append(_modes(layouts, n_clusters, seed))
    return Clusters(np.concatenate(centres), np.repeat(np.arange(len(members)), list(map(len, centres))))


def _modes(layouts: np.ndarray, most: int, seed: int) -> np.ndarray:
    count = min(most, len(layouts) // LEAST_CLUSTER, len({row.tobytes() for row in layouts.round()}))
    if count < 2:
        return layouts.mean(axis=0, keepdims=True)
    kmeans = KMeans(count, n_init=3, tol=1e-3, random_state=seed).fit(layouts)
    return kmeans.cluster_centers_[np.argsort(-np.bincount(kmeans.labels_), kind="stable")]
