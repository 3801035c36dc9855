"""Adding up a classifier's answers under each perturbation, an image at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .perturbations import PERTURBATIONS

NO_CLASS = -1


class Tally:
    """What is kept of a classifier's outputs. Labels go by position.

    Attributes:
        counts: The images of each label.
        right: Those classified rightly under each perturbation, shape (perturbations, labels).
        both_right: The images that each pair of perturbations got right.
        confusions: For the unchanged images, how often each label was taken for each label.
    """

    def __init__(self, outputs: Sequence[Sequence[int]]) -> None:
        """`outputs` gives, for each label, the model's outputs that count as right."""
        self._outputs = outputs
        self._firsts = [its[0] for its in outputs]
        self._labels = {output: label for label, its in enumerate(outputs) for output in its}
        self._given = np.zeros((len(outputs), len(outputs)), np.float32)
        self.counts = np.zeros(len(outputs), int)
        self.right = np.zeros((len(PERTURBATIONS), len(outputs)), int)
        self.both_right = np.zeros((len(PERTURBATIONS),) * 2, int)
        self.confusions = Counter[tuple[int, int]]()

    def add(self, label: int, probabilities: np.ndarray) -> tuple[np.ndarray, int]:
        """Count one image, from probabilities of shape (perturbations, outputs).

        Returns:
            The confidence in its label under each perturbation, and the label that it was taken for when
            unchanged, which is `NO_CLASS` for an output that is none of the labels.
        """
        # A model with a threshold may give no class at all.
        chosen = np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), NO_CLASS)
        right = np.isin(chosen, self._outputs[label])
        taken_for = label if right[0] else self._labels.get(int(chosen[0]), NO_CLASS)
        self.counts[label] += 1
        self.right[:, label] += right
        self.both_right += np.outer(right, right)
        self.confusions[label, taken_for] += 1
        self._given[label] += probabilities[:, self._firsts].mean(axis=0)
        return probabilities[:, self._outputs[label]].sum(axis=1), taken_for

    def soft_confusion(self) -> np.ndarray:
        """Give the mean probability of each column's label on each row's images, over all perturbations."""
        return self._given / np.maximum(self.counts, 1)[:, None].astype(np.float32)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give the counts. Each row of `confusions` is a label, the label it was taken for, and how often."""
        cells = [(*pair, count) for pair, count in self.confusions.items() if pair[1] != NO_CLASS]
        return {
            "counts": self.counts,
            "right": self.right,
            "both_right": self.both_right,
            "confusions": np.array(cells, int).reshape(-1, 3),
        }


def split_confusions(
    confusions: np.ndarray, counts: np.ndarray, labels: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Account for every image of some labels.

    Args:
        confusions: Rows of a label, the label it was taken for and how often, as from `Tally.to_arrays`.
        counts: The images of each label.
        labels: The labels to keep.

    Returns:
        The rows among `labels`, and rows with `NO_CLASS` for their images that were taken for anything else.
    """
    inside = confusions[np.isin(confusions[:, :2], labels).all(axis=1)]
    rest = counts.copy()
    np.subtract.at(rest, inside[:, 0], inside[:, 2])
    outside = [(label, NO_CLASS, rest[label]) for label in labels if rest[label]]
    return inside, np.array(outside, int).reshape(-1, 3)
