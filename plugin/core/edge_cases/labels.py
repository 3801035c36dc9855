"""How much more an image looks like another class than like its own."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ..runtime.rows import Rows, batch_slices
from .classes import FEWEST
from .distance import FOLDS, folds_of

MOST_CLASSES = 2000
SHRINKAGE = 0.2
LEAST_SKILL = 0.4
"""Labels are checked only if held-out accuracy goes so far from chance towards perfection."""


@dataclass(frozen=True)
class LabelModel:
    """Linear discriminants, calibrated on images that they did not see.

    Attributes:
        classes: Those that are large enough to be judged, in rising order.
        weights: Shape (FOLDS, width, classes).
        offsets: Shape (FOLDS, classes).
    """

    classes: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, embeddings: Rows, labels: np.ndarray, sample: np.ndarray, seed: int) -> LabelModel | None:
        """Take the class means from all rows and the rest from a `sample`. None if that tells too little."""
        counts = np.bincount(labels[labels >= 0])
        largest = np.argsort(-counts, stable=True)[:MOST_CLASSES]
        classes = np.sort(largest[counts[largest] >= FEWEST])
        own = _positions(classes, labels)
        sample = sample[own[sample] >= 0]
        if len(classes) < 2 or len(sample) < FEWEST:
            return None
        folds = _stratified(own, seed)
        rows, truth = embeddings[sample].astype(np.float32), own[sample]
        weights, offsets, logits = [], [], np.empty((len(sample), len(classes)))
        for fold in folds:
            means, seen = _class_means(embeddings, np.where(fold, own, -1), len(classes)), fold[sample]
            weights.append(solve(_covariance(rows[seen] - means[truth[seen]]), means.T, assume_a="pos"))
            offsets.append(-np.vecdot(means, weights[-1].T) / 2)
            logits[~seen] = rows[~seen] @ weights[-1] + offsets[-1]
        recalls = np.bincount(truth, logits.argmax(axis=1) == truth) / np.bincount(truth).clip(1)
        if recalls[np.unique(truth)].mean() < LEAST_SKILL + (1 - LEAST_SKILL) / len(classes):
            return None
        trust = _trust(logits, truth)
        return cls(classes, *(trust * np.array(each, np.float32) for each in (weights, offsets)))

    def __call__(self, embeddings: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the log odds of the likeliest other class against each row's own, or -inf, and that class."""
        own, rows = _positions(self.classes, labels), np.arange(len(labels))
        logits = embeddings.astype(np.float32) @ self.weights + self.offsets[:, None]
        # A fit flatters the labels that it saw, so the least flattering one counts.
        odds = (logits - logits[:, rows, own, None]).max(axis=0)
        odds[rows, own] = -np.inf
        return np.where(own >= 0, odds.max(axis=1), -np.inf), self.classes[odds.argmax(axis=1)]


def _positions(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.where(np.isin(labels, classes), np.searchsorted(classes, labels), -1)


def _stratified(own: np.ndarray, seed: int) -> np.ndarray:
    """Give the masks of FOLDS fits, each of which leaves out an equal share of every class."""
    folds = np.ones((FOLDS, len(own)), bool)
    by_class = np.argsort(own, stable=True)
    for members in np.split(by_class, np.flatnonzero(np.diff(own[by_class])) + 1):
        folds[:, members] = folds_of(len(members), seed)
    return folds


def _class_means(embeddings: Rows, own: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count + 1, embeddings.shape[1]), np.float32)  # The last row takes those of no class.
    for batch in batch_slices(embeddings):
        sums += sparse.eye_array(count + 1, format="csr")[own[batch]].T @ embeddings[batch].astype(np.float32)
    return sums[:-1] / np.bincount(own[own >= 0], minlength=count)[:, None].astype(np.float32)


def _covariance(residuals: np.ndarray) -> np.ndarray:
    count, width = residuals.shape
    covariance = (residuals.T @ residuals).astype(float) / count
    return covariance + ((SHRINKAGE + width / count) * covariance.trace() / width + 1e-6) * np.eye(width)


def _trust(logits: np.ndarray, truth: np.ndarray) -> float:
    """Find the factor that makes the given labels likeliest (temperature scaling)."""

    def loss(factor: float) -> float:
        return -log_softmax(factor * logits, axis=1)[np.arange(len(truth)), truth].mean()

    return float(minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-3}).x)
