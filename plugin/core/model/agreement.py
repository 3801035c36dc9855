"""How well saliency matches annotations: the three scores of Shared Interest (Figure 11)."""

from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    """The area that is both salient and annotated, as a share of three others.

    Attributes:
        iou: Of what is either.
        truth_coverage: Of what is annotated. Low: the model looks at only a part of the object.
        coverage: Of what is salient. Low: the model looks elsewhere.
    """

    iou: float
    truth_coverage: float
    coverage: float


def agreement(saliency: np.ndarray, annotated: np.ndarray) -> Agreement:
    """Compare a map with the annotated share of each of its cells. A score of nothing is NaN.

    A cell is salient from one standard deviation above the map's mean, or at the map's peak if that is lower.
    """
    salient = (saliency >= min(saliency.mean() + saliency.std(), saliency.max())) & (saliency > 0)
    shared, looked_at, truth = float(annotated[salient].sum()), int(salient.sum()), float(annotated.sum())
    if not looked_at or not truth:
        return Agreement(np.nan, np.nan, np.nan)
    return Agreement(shared / (looked_at + truth - shared), shared / truth, shared / looked_at)
