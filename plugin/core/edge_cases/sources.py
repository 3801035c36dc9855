"""Whether a dataset is really two, such as aerial and street-level photos that were put in one folder."""

import numpy as np
from sklearn.cluster import KMeans

from ..runtime.threads import single_threaded_libraries
from .model import draw_sample

CLUSTERED_IMAGES = 2000
LEAST_IMAGES = 20
LEAST_SHARE = 0.1
LEAST_SEPARATION = 5.0
"""In standard deviations along the line between the two means. Halving one cloud gives under 3."""
LEAST_DOMINANCE = 2.0
"""How many times more variance the split must explain than a third cluster would add."""


def find_second_source(descriptors: np.ndarray) -> np.ndarray | None:
    """Tell which rows are in the smaller of two clusters, if there are two with a clear gap, and no more."""
    sample = descriptors[draw_sample(len(descriptors), 0, CLUSTERED_IMAGES)].astype(np.float32)
    if len(np.unique(sample, axis=0)) < 2 * LEAST_IMAGES:
        return None
    with single_threaded_libraries():
        two, three = (KMeans(count, n_init=5, random_state=0).fit(sample) for count in (2, 3))
    larger, smaller = np.argsort(-np.bincount(two.labels_))
    axis = two.cluster_centers_[smaller] - two.cluster_centers_[larger]
    along = [sample[two.labels_ == cluster] @ axis for cluster in (smaller, larger)]
    gap, spread = along[0].mean() - along[1].mean(), np.sqrt((along[0].var() + along[1].var()) / 2)
    explained = np.square(sample - sample.mean(axis=0)).sum() - two.inertia_
    if (
        len(along[0]) < max(LEAST_IMAGES, LEAST_SHARE * len(sample))
        or gap < LEAST_SEPARATION * spread
        or explained < LEAST_DOMINANCE * (two.inertia_ - three.inertia_)
    ):
        return None
    return np.einsum("ij,j->i", descriptors, axis) > (along[0].mean() + along[1].mean()) / 2
