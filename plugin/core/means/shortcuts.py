"""Whether one cue alone, such as the border or the size, gives a group away (Alsallakh et al., section 2.3).

A model can learn such a cue instead of the subject. A small classifier looks for it, and is judged on images
that it has not seen.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from ..runtime.progress import Report, silent
from ..runtime.rows import Rows
from ..runtime.threads import single_threaded_libraries
from .averages import membership, shrink, shrink_rows

SIDE = 16
BORDER = 2  # Of those 16 cells, on each side.
THUMBNAIL_SIDE = 8
FOLDS = 5
CHECKED_IMAGES = 4000
LEAST_IMAGES = 10  # Inside a group, and outside it.
SHRINKAGE = 0.02
STRONG_AUC = 0.9
DECISIVE_AUC = 0.95
FALSE_ALARMS = 0.01  # The chance, over all groups and cues together, of calling noise significant.


class Shortcut(NamedTuple):
    """How well one cue alone tells one group from the others.

    Attributes:
        group: The group's name.
        cue: Such as "thumbnail" or "border".
        auc: The chance that a held-out image of the group outscores another image. Guessing gives 0.5.
        p_value: Of doing so well by chance, corrected for the number of checks.
    """

    group: str
    cue: str
    auc: float
    p_value: float

    @property
    def is_strong(self) -> bool:
        """Whether the cue nearly decides the group. Natural classes beat chance too, but by less."""
        return self.auc >= STRONG_AUC and self.p_value < FALSE_ALARMS


class ShortcutCheck(NamedTuple):
    """What the cues predict.

    Attributes:
        accuracy: For each cue, the held-out accuracy averaged over the groups. Empty if groups overlap.
        chance: The accuracy of guessing.
        scores: One for each cue and each group with enough images, the highest AUC first.
    """

    accuracy: dict[str, float]
    chance: float
    scores: list[Shortcut]


def check_shortcuts(
    pixels: Rows,
    groups: dict[str, np.ndarray],
    files: Sequence[str],
    seed: int = 0,
    report: Report = silent,
) -> ShortcutCheck | None:
    """Cross-validate a linear classifier on the border, and on a tiny thumbnail.

    Args:
        pixels: uint8, shape (n, height, width, channels).
        groups: The positions of each group's images, by name.
        files: The file of each image. Crops of one file are held out together.
        seed: Chooses the images and the folds.
        report: Hears the progress.

    Returns:
        None if fewer than two groups have enough images.
    """

    def read_cues(chosen: np.ndarray) -> dict[str, np.ndarray]:
        return _cues(shrink_rows(pixels, chosen, SIDE))

    return _check(read_cues, _held_out_evidence, groups, files, seed, report)


def check_fact_shortcuts(
    facts: dict[str, np.ndarray], groups: dict[str, np.ndarray], files: Sequence[str]
) -> ShortcutCheck | None:
    """Do the same for facts about the files, each of shape (n, width). A tree finds a class's own sizes."""

    def read_cues(chosen: np.ndarray) -> dict[str, np.ndarray]:
        return {cue: values[chosen] for cue, values in facts.items() if np.ptp(values, axis=0).any()}

    def held_out_evidence(features: np.ndarray, inside: np.ndarray, folds: np.ndarray) -> np.ndarray:
        tree = DecisionTreeRegressor(min_samples_leaf=LEAST_IMAGES // 2, random_state=0)
        return cross_val_predict(tree, features, inside.astype(np.float32), cv=PredefinedSplit(folds))

    return _check(read_cues, held_out_evidence, groups, files, 0, silent)


def _check(
    read_cues: Callable[[np.ndarray], dict[str, np.ndarray]],
    held_out_evidence: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
    groups: dict[str, np.ndarray],
    files: Sequence[str],
    seed: int,
    report: Report,
) -> ShortcutCheck | None:
    groups = {name: members for name, members in groups.items() if len(members) >= LEAST_IMAGES}
    if len(groups) < 2:
        return None
    rng, share = np.random.default_rng(seed), max(CHECKED_IMAGES // len(groups), LEAST_IMAGES)
    drawn = np.concatenate([rng.permutation(members)[:share] for members in groups.values()])
    # Files are dealt to the folds in turn, group after group, so that every fold gets its part of each.
    turns = {file: turn for turn, file in enumerate(dict.fromkeys(files[index] for index in drawn))}
    if len(turns) < FOLDS:
        return None
    chosen = np.unique(drawn)
    folds = np.array([turns[files[index]] % FOLDS for index in chosen])
    inside = membership(list(groups.values()), len(files))[chosen].astype(bool).toarray()

    cues = read_cues(chosen)
    accuracy, scores = {}, []
    for done, (cue, features) in enumerate(cues.items()):
        with single_threaded_libraries():  # These matrices are too small to gain from threads.
            evidence = held_out_evidence(features, inside, folds)
        if inside.sum() == len(inside):
            right = inside[np.arange(len(inside)), evidence.argmax(axis=1)]
            accuracy[cue] = float(np.mean([right[is_in].mean() for is_in in inside.T]))
        for name, column, is_in in zip(groups, evidence.T, inside.T, strict=True):
            report("Checking for shortcuts", done / len(cues))
            ours, others = column[is_in], column[~is_in]
            if len(others) >= LEAST_IMAGES:
                wins, p_value = mannwhitneyu(ours, others, alternative="greater", method="asymptotic")
                corrected = min(float(p_value) * len(groups) * len(cues), 1.0)
                scores.append(Shortcut(name, cue, float(wins) / len(ours) / len(others), corrected))
    return ShortcutCheck(accuracy, 1 / len(groups), sorted(scores, key=lambda score: -score.auc))


def _cues(images: np.ndarray) -> dict[str, np.ndarray]:
    is_border = np.ones((SIDE, SIDE), bool)
    is_border[BORDER:-BORDER, BORDER:-BORDER] = False
    cues = {"border": images[:, is_border], "thumbnail": shrink(images, THUMBNAIL_SIDE)}
    return {cue: values.reshape(len(images), -1) for cue, values in cues.items()}


def _held_out_evidence(features: np.ndarray, inside: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Score each row for each group by a regularised linear discriminant that was fitted without its fold.

    Unlike scikit-learn's, it takes groups that overlap, and one solve serves thousands of them.
    """
    # The added level keeps rounding noise in a constant cell from being magnified.
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1)
    evidence = np.empty(inside.shape, np.float32)
    for fold in range(FOLDS):
        known, is_in = features[folds != fold], inside[folds != fold]
        centre, width = known.mean(axis=0), features.shape[1]
        known = known - centre
        means = is_in.T.astype(np.float32) @ known / is_in.sum(axis=0).clip(min=1)[:, None]
        covariance = known.T @ known / len(known) + (SHRINKAGE + width / len(known)) * np.eye(width)
        weights = np.linalg.solve(covariance, means.T)
        evidence[folds == fold] = (features[folds == fold] - centre) @ weights - np.vecdot(
            means, weights.T
        ) / 2
    return evidence
