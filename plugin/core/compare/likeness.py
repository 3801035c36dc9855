"""How typical of the other side each item is, by a classifier that has not seen its unit."""

import math

import numpy as np

from ..runtime.threads import single_threaded_libraries
from .resampling import Resampling

FOLDS = 5
FITTED_A_SIDE = 5000
FARTHEST = 4  # In standard deviations. One wild value should not decide an item's side.
PENALTY = 20.0


@single_threaded_libraries()
def likeness(features: np.ndarray, resampling: Resampling) -> tuple[np.ndarray, float]:
    """Tell the sides apart by logistic regression, as if they were equally large.

    Args:
        features: Shape (items, features). NaN stands for a usual value.
        resampling: The sides and units. Each side needs two items.

    Returns:
        Each item's probability of being from the other side, and the area under the ROC curve.
    """
    # Imported late, as processes that only measure images import this package too.
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    in_b = resampling.in_b
    if not features.size:
        return np.full(len(in_b), 0.5), 0.5
    if not resampling.is_possible:  # So few units would leave a fold nothing to learn a side from.
        resampling = Resampling(in_b, seed=resampling.seed)
    scaled = (features - np.nanmean(features, axis=0)) / np.maximum(np.nanstd(features, axis=0), 1e-6)
    scaled = np.nan_to_num(scaled).clip(-FARTHEST, FARTHEST).astype(np.float32)
    # The magnitudes let it see a side that is more varied, or that has a group of its own.
    inputs = np.hstack([scaled, np.abs(scaled)])
    folds, of_b = resampling.shuffled_ranks() % FOLDS, np.empty(len(in_b))
    for fold in np.unique(folds):
        sides = [np.flatnonzero((folds != fold) & (in_b == side)) for side in (False, True)]
        fitted = np.concatenate([side[:: math.ceil(len(side) / FITTED_A_SIDE)] for side in sides])
        model = LogisticRegression(alpha=PENALTY, class_weight="balanced", solver="newton-cholesky")
        model.fit(inputs[fitted].astype(float), in_b[fitted])
        of_b[folds == fold] = model.predict_proba(inputs[folds == fold])[:, 1]
    return np.where(in_b, 1 - of_b, of_b), float(roc_auc_score(in_b, of_b))
