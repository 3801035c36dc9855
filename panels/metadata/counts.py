"""What the Metadata tab asks of the database: in the background, and once for each state of the data."""

import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from functools import lru_cache
from typing import Any

import numpy as np
from fiftyone.core.collections import SampleCollection

from ...plugin.analyses.metadata.associations import Association, associate
from ...plugin.core.errors import InputError
from ...plugin.store.columns import Column, Rows, filled_columns, list_columns
from ...plugin.store.distributions import Distribution, cross_counts, distribution
from ..kit.page import BACKGROUND

PATIENCE_SECONDS = 0.8
FIRST_ROWS = 5000

_distribution = lru_cache(maxsize=256)(distribution)


@lru_cache(maxsize=256)
def _started(work: Callable[..., Any], rows: Rows, *arguments: Hashable) -> Future[Any]:
    return BACKGROUND.submit(work, rows, *arguments)


def _summary(rows: Rows, columns: Sequence[Column]) -> tuple[int, list[Column]]:
    return rows.count(), filled_columns(rows.first(FIRST_ROWS), columns)


def _crossed(rows: Rows, column: Column, by: Column) -> tuple[Distribution, np.ndarray]:
    groups = _distribution(rows, by)
    return groups, cross_counts(rows, groups.split, _distribution(rows, column).split)


class Counts:
    """The counts of one view, for one drawing of the page.

    It waits a moment in all, so that a small dataset's page comes whole and a large one's fills in.
    """

    def __init__(self, samples: SampleCollection) -> None:
        self.columns = {column.path: column for column in list_columns(samples)}
        self._rows = Rows.of(samples)
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    def summary(self) -> Future[tuple[int, list[Column]]]:
        """Count the rows, and find the columns that have a value in the first of them."""
        return self._ask(_summary, tuple(self.columns.values()))

    def filled(self) -> Future[list[Column]]:
        """Find the columns that have any value. This reads every row, so ask for it last."""
        return self._ask(filled_columns, tuple(self.columns.values()))

    def distribution(self, column: Column) -> Future[Distribution]:
        return self._ask(_distribution, column)

    def crossed(self, column: Column, by: Column) -> Future[tuple[Distribution, np.ndarray]]:
        """Find the groups of `by`, and count the levels of `column` in each."""
        return self._ask(_crossed, column, by)

    def associations(
        self, classes: Column, others: Sequence[Column]
    ) -> Future[tuple[list[Association], int]]:
        return self._ask(associate, classes, tuple(others))

    def drawn(self, path: str) -> Distribution:
        """Give the distribution that the user has just clicked on."""
        if path not in self.columns:
            raise InputError(f"The field '{path}' has been deleted. Choose another.")
        return _distribution(self._rows, self.columns[path])

    def _ask(self, work: Callable[..., Any], *arguments: Hashable) -> Future[Any]:
        answer = _started(work, self._rows, *arguments)
        wait([answer], max(0, self._deadline - time.monotonic()))
        if answer.done() and answer.exception():
            _started.cache_clear()  # So that "Try again" does.
        return answer
