"""The search for groups that stand apart: sets of images that one direction separates from all others.

Among varied photos, a faulty image is no further from the mean than many good ones. But its fault is shared
by a few others and by none of the rest, so along some direction there is a gap, where natural variety has
none. A set is tested by ridge regression on "is in the set", with each image predicted by a fit that leaves
it out. That takes one product with the hat matrix, so thousands of sets are tested at once.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from ..runtime.progress import Report, silent

RIDGE = 0.3
SMALLEST = 3
LARGEST_SHARE = 0.15
GROWTH = 1.5
TIGHTNESS = 0.62  # At 0.5 a cut would be Otsu's, which takes in the fringe of a group.
RIVALS = 15
LEAST_RIVALS = 0.1  # Among few images, there may be no rival by chance.
WEAKEST_WEIGHT = 0.3  # So that a set gains nothing by taking in images that barely fit.
SECOND_KIND = 0.6  # The second eigenvalue of the votes within a set, as a share of the first.
SMALL_SET = 16
MOST_STEPS = 18
SETS_A_BATCH = 512
STAGE = "Looking for groups"


class Candidate(NamedTuple):
    """A set of images, and how it fared when each was predicted from the others.

    Attributes:
        members: Their positions.
        level: The typical prediction for a member, above that for an ordinary image.
        rivals: The mean prediction for the few non-members that come closest.
        gap: How clearly the set stands apart: about the logarithm of `level / rivals`.
    """

    members: np.ndarray
    level: float
    rivals: float
    gap: float


class Search:
    """Finds and tests sets among standardised rows of shape (n, width). It holds an n by n matrix."""

    def __init__(self, standard: np.ndarray) -> None:
        count, width = standard.shape
        gram = (standard.T @ standard).astype(float) + RIDGE * count * np.eye(width)
        self._root = cholesky(gram).astype(np.float32)
        self._white = solve_triangular(self._root, standard.T, trans="T").T
        hat = self._white @ self._white.T
        leverage = hat.diagonal().copy()
        hat += 1 / count  # The intercept.
        np.fill_diagonal(hat, 0)
        hat /= (1 - leverage - 1 / count).clip(1e-4)
        self._votes = hat  # What the image of a row adds to the prediction for that of a column.

    def direction(self, members: np.ndarray) -> np.ndarray:
        """Give the weights whose product with a standardised row predicts that it is one of `members`."""
        return solve_triangular(self._root, self._white[members].sum(axis=0))

    def is_one_kind(self, members: np.ndarray) -> bool:
        """Tell a set whose members all vote for each other from two that merely stand apart together."""
        white = self._white[members]
        votes = white @ white.T
        np.fill_diagonal(votes, 0)
        second, first = np.linalg.eigvalsh(votes)[-2:]
        return bool(second < SECOND_KIND * first)

    def pairs(self, among: np.ndarray) -> np.ndarray:
        """Pair each of some images with the other one among them that points most nearly its way."""
        units = self._white[among] / (np.linalg.norm(self._white[among], axis=1, keepdims=True) + 1e-12)
        cosines = units @ units.T
        np.fill_diagonal(cosines, -np.inf)
        return np.column_stack([among, among[cosines.argmax(axis=1)]])

    def run(self, seeds: Sequence[np.ndarray], report: Report = silent) -> list[Candidate]:
        """Grow a set from each seed until it settles. Give every set that was tried on the way."""
        largest = max(SMALLEST, int(LARGEST_SHARE * len(self._votes)))
        pending = {tuple(sorted(seed.tolist())) for seed in seeds if 2 <= len(seed) <= largest}
        tried: dict[tuple[int, ...], Candidate] = {}
        for step in range(MOST_STEPS):
            sets = sorted(pending.difference(tried), key=lambda members: (len(members), members))
            successors: dict[object, tuple[float, tuple[int, ...]]] = {}
            for start in range(0, len(sets), SETS_A_BATCH):
                report(STAGE, step / MOST_STEPS)
                batch = sets[start : start + SETS_A_BATCH]
                for members, (candidate, ranked) in zip(batch, self._test(batch, largest), strict=True):
                    tried[members] = candidate
                    # Large sets of one size around one image are all but the same, so only the best goes on.
                    grown = tuple(sorted(ranked))
                    kind = grown if len(grown) <= SMALL_SET else (ranked[0], round(4 * np.log(len(grown))))
                    successors[kind] = max(successors.get(kind, (-np.inf, ())), (candidate.gap, grown))
            pending = {members for _, members in successors.values()}
        return [candidate for candidate in tried.values() if len(candidate.members) >= SMALLEST]

    def _test(self, sets: list[tuple[int, ...]], largest: int) -> Iterator[tuple[Candidate, list[int]]]:
        """Judge each set, and propose a better one: the images that its direction ranks first."""
        sizes = np.array([len(members) for members in sets])
        columns, starts = np.concatenate(sets), np.append(0, sizes.cumsum())
        rows, count = np.repeat(np.arange(len(sets)), sizes), len(self._votes)
        chosen = sparse.csr_array((np.ones(len(rows), np.float32), columns, starts), (len(sets), count))
        predicted = chosen @ self._votes
        predicted -= (sizes / count).astype(np.float32)[:, None]
        own = predicted[rows, columns].clip(1e-3)
        # A member has one vote fewer than a non-member.
        predicted[rows, columns] *= (sizes / (sizes - 1))[rows]
        ranked, cuts = _best_cuts(predicted, np.ceil(GROWTH * sizes).clip(max=largest))

        predicted[rows, columns] = 0
        closest = min(RIVALS, count // 10)
        rivals = np.partition(predicted, -closest, axis=1)[:, -closest:].mean(axis=1).clip(LEAST_RIVALS)
        levels = np.exp(np.add.reduceat(np.log(own), starts[:-1]) / sizes)
        weakest = np.minimum.reduceat(own, starts[:-1])
        gaps = np.log(levels ** (1 - WEAKEST_WEIGHT) * weakest**WEAKEST_WEIGHT / rivals)
        for index, members in enumerate(np.split(columns, starts[1:-1])):
            yield (
                Candidate(members, levels[index], rivals[index], gaps[index]),
                ranked[index, : cuts[index]].tolist(),
            )


def _best_cuts(predicted: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rank the highest columns of each row, and say how many of them belong together, up to its limit."""
    most = int(limits.max())
    highest = np.argpartition(predicted, -most, axis=1)[:, -most:]
    values = np.take_along_axis(predicted, highest, axis=1)
    order = np.argsort(-values, axis=1)
    sizes = np.arange(1, most + 1)
    merit = np.take_along_axis(values, order, axis=1).cumsum(axis=1) / sizes**TIGHTNESS
    merit[(sizes < SMALLEST) | (sizes > limits[:, None])] = -np.inf
    return np.take_along_axis(highest, order, axis=1), merit.argmax(axis=1) + 1
