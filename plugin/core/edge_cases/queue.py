"""Which undecided images to look at next, given what has been removed and kept so far."""

import numpy as np
from scipy.linalg import solve
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ..runtime.rows import batch_slices
from .content_model import SUBJECT_SIZE, UNIT
from .index import Index, highest, unit_rows

MOST_EXAMPLES = 600
"""Of the removed images, and of the kept."""
UNDECIDED = 1000
UNDECIDED_WEIGHT = 0.05  # Few of them are bad, so they stand in weakly for good ones.
SCORE_WEIGHT = 0.2
RANK_WEIGHT, SPOT_WEIGHT, LOOK_WEIGHT = 2, 1.2, 0.5
NEIGHBOUR_WEIGHT, NEIGHBOUR_SHARPNESS, NEIGHBOUR_NOISE = 3, 4, 0.3
EXPLORING = 5
"""Every fifth image is chosen for its score and novelty, whatever has been learnt."""
SHORTLIST = 2000


class Learner:
    """A logistic regression on the scores and descriptors, corrected near each image that it got wrong."""

    def __init__(self, index: Index, removed: np.ndarray, kept: np.ndarray) -> None:
        """`removed` and `kept` are positions in the index."""
        self._index, rng = index, np.random.default_rng(0)
        removed, self._kept = (rng.permutation(np.sort(each))[:MOST_EXAMPLES] for each in (removed, kept))
        self._decided = np.concatenate([removed, self._kept])
        drawn = rng.choice(len(index.ids), min(UNDECIDED, len(index.ids)), replace=False)
        self._percentiles = np.quantile(self._scores(drawn), np.linspace(0, 1, 101), axis=0)
        self._regression = None
        undecided = np.setdiff1d(drawn, self._decided)
        if len(removed) and len(self._kept) + len(undecided):
            rows = np.concatenate([self._decided, undecided])
            weights = np.repeat([1, UNDECIDED_WEIGHT], [len(self._decided), len(undecided)])
            is_removed = np.arange(len(rows)) < len(removed)
            self._regression = LogisticRegression(tol=1e-2).fit(self._features(rows), is_removed, weights)
        misses = (np.arange(len(self._decided)) < len(removed)) - expit(self._logits(self._decided))
        closeness = self._closeness(self._decided, self._decided)
        self._corrections = solve(closeness + NEIGHBOUR_NOISE * np.eye(len(misses)), misses)

    def shortlist(self, among: np.ndarray, count: int) -> np.ndarray:
        """Narrow some positions to those that `choose` could want for a batch of `count`."""
        logits = [self._logits(among[each]) for each in batch_slices(among[:, None], 1 << 14)]
        length = max(SHORTLIST, count)
        tops = (
            highest(values, length) for values in (np.concatenate([[], *logits]), self._index.scores[among])
        )
        return among[np.union1d(*tops)]

    def choose(self, among: np.ndarray, count: int, pictures: np.ndarray) -> np.ndarray:
        """Pick `count` of some positions, the likeliest junk first, and no two of one picture."""
        likely = (
            self._logits(among) + NEIGHBOUR_WEIGHT * self._closeness(among, self._decided) @ self._corrections
        )
        seen = self._closeness(among, self._kept).max(axis=1, initial=0)
        vectors, scores = self._vectors(among), self._index.scores[among].clip(0) + 1e-3
        chosen: list[int] = []
        for turn in range(1, min(count, len(np.unique(pictures))) + 1):
            merit = likely if turn % EXPLORING else scores * (1 - seen)
            merit[np.isin(pictures, pictures[chosen])] = -np.inf
            chosen.append(int(merit.argmax()))
            seen = np.maximum(seen, _kernel(vectors @ vectors[chosen[-1]]))
        return among[chosen]

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        scores = self._index.scores[rows]
        if self._regression is None:
            return 2 * np.arcsinh(scores) - 5
        learnt = self._features(rows) @ self._regression.coef_[0] + self._regression.intercept_
        return learnt + SCORE_WEIGHT * scores.clip(0, 6)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.column_stack([self._index.scores[rows], self._index.parts[rows]]))

    def _features(self, rows: np.ndarray) -> np.ndarray:
        pairs = zip(self._scores(rows).T, self._percentiles.T, strict=True)
        ranks = np.array([np.searchsorted(steps, values) / 100 for values, steps in pairs], np.float32).T
        contents = self._index.contents[rows] / np.float32(UNIT)
        contents[:, SUBJECT_SIZE:] *= SPOT_WEIGHT
        look_weight = LOOK_WEIGHT if contents.shape[1] else 1
        return np.hstack(
            [RANK_WEIGHT * ranks, contents, look_weight * unit_rows(self._index.descriptors[rows])]
        )

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return unit_rows(self._index.subjects[rows])

    def _closeness(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return _kernel(self._vectors(rows) @ self._vectors(others).T)


def _kernel(cosines: np.ndarray) -> np.ndarray:
    return np.exp(NEIGHBOUR_SHARPNESS * (cosines - 1))
