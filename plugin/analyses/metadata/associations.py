"""Which classes go with which attributes, signals or other classes (Alsallakh et al., Figure 10)."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
from scipy.sparse import csc_array

from ...core.errors import InputError
from ...core.metadata.associations import LEAST_TOGETHER, Traits, associated_pairs
from ...store import records
from ...store.columns import Column, Rows, sample_values
from ...store.groups import LARGEST, Query, Split, as_number

MOST_ROWS = 20_000
MOST_CLASSES = 1000
MOST_VALUES = 200
FEW_NUMBERS = 10
END_SHARE = 0.2
A_TURN = 6
DESCRIBING = ("compute_signals", "compute_exif")
HEADINGS = ("Class", "Goes with", "Together", "By chance", "Strength")


class Trait(NamedTuple):
    """A value of a field, or one end of its range, and the rows that have it."""

    path: str
    name: str
    query: Query
    members: Sequence[int]


class Association(NamedTuple):
    """A class and a trait. The numbers are those of `core.associations.Pair`."""

    label: str
    path: str
    trait: str
    together: int
    expected: float
    strength: float
    query: Query

    def __str__(self) -> str:
        return f"{self.label} with {self.path}: {self.trait}"

    @property
    def cells(self) -> list[str]:
        """Its row in a table with `HEADINGS`."""
        numbers = [f"{self.together:,}", f"{self.expected:,.1f}", f"{self.strength:.2f}"]
        return [self.label, f"{self.path}: {self.trait}", *numbers]


def describing_runs(dataset: fo.Dataset) -> dict[str, records.Header]:
    """Find the runs of signals and of EXIF, by key. One of a newer format is left out."""
    headers = []
    for key in records.list_keys(dataset):
        with suppress(InputError):
            headers.append(records.read_header(dataset, key))
    return {header.key: header for header in headers if header.analysis in DESCRIBING}


def describing_columns(dataset: fo.Dataset, columns: Sequence[Column]) -> list[Column]:
    """Keep the user's fields, signals and EXIF data. Other runs' scores often derive from the class."""
    owners = {None, *describing_runs(dataset)}
    return [column for column in columns if column.owner in owners and column.path != "created_at"]


def associate(rows: Rows, classes: Column, others: Sequence[Column]) -> tuple[list[Association], int]:
    """Find what goes with each value of `classes`, strongest first. Also give how many rows were read."""
    columns = [classes, *(column for column in others if column != classes)]
    values = sample_values(rows, [column.attribute for column in columns], MOST_ROWS)
    n_rows = len(values[0])
    by_field = [
        _traits(column, cells, MOST_CLASSES if column is classes else MOST_VALUES)
        for column, cells in zip(columns, values, strict=True)
    ]
    # A list that lacks a value says that the row does not have it.
    known = [
        [
            index
            for index, cell in enumerate(cells)
            if column.attribute.is_list or (cell and cell[0] == cell[0])
        ]
        for column, cells in zip(columns, values, strict=True)
    ]
    traits = [trait for found in by_field for trait in found]
    if not by_field[0]:
        return [], n_rows
    fields = np.repeat(range(len(columns)), [len(found) for found in by_field])
    has = _indicators([trait.members for trait in traits], n_rows)
    associations = []
    for pair in associated_pairs(Traits(has, _indicators(known, n_rows), fields), len(by_field[0])):
        first, second = traits[pair.first], traits[pair.second]
        if second.path == "folder" and first.name in second.name.split("/"):
            continue  # The class was read from that folder's name.
        query = {"$and": [first.query, second.query]}
        associations.append(Association(first.name, second.path, second.name, *pair[2:], query))
    return associations, n_rows


def varied(associations: Sequence[Association], count: int) -> list[Association]:
    """Keep `count` in their order. Fields take turns, so that one with many values crowds out no other."""
    seen: Counter[str] = Counter()
    turns = []
    for association in associations:
        turns.append(seen[association.path] // A_TURN)
        seen[association.path] += 1
    return [associations[index] for index in np.sort(np.argsort(turns, kind="stable")[:count]).tolist()]


def _traits(column: Column, cells: list[list[Any]], most: int) -> list[Trait]:
    counts = Counter(value for cell in cells for value in cell)
    if column.kind != "values" and (column.kind != "integers" or len(counts) > FEW_NUMBERS):
        return _ends(column, [cell[0] if cell else None for cell in cells])
    levels = [value for value, count in counts.most_common(most) if count >= LEAST_TOGETHER]
    split = Split(column.attribute, "values", levels, [str(level) for level in levels])
    members: list[list[int]] = [[] for _ in levels]
    for index, positions in enumerate(split.levels_of(cells)):
        for position in positions:
            members[position].append(index)
    return [_trait(split, level, rows) for level, rows in enumerate(members)]


def _ends(column: Column, values: list[Any]) -> list[Trait]:
    """Take about the lowest and the highest fifth of numbers or dates, without parting equal values."""
    numbers = np.array([as_number(value) for value in values], float)
    finite = np.flatnonzero(np.abs(numbers) < LARGEST)
    distinct, firsts, counts = np.unique(numbers[finite], return_index=True, return_counts=True)
    if len(distinct) < 2:
        return []
    below = np.cumsum(counts)[:-1] / len(finite)
    low, high = (int(np.abs(below - share).argmin()) + 1 for share in (END_SHARE, 1 - END_SHARE))
    low_text, high_text = (_spell(values[finite[firsts[index]]]) for index in (low, high))
    is_date = column.kind == "dates"
    names = [
        f"{'before' if is_date else 'below'} {low_text}",
        "",
        f"{high_text} or {'later' if is_date else 'more'}",
    ]
    edges = [-LARGEST, float(distinct[low]), float(distinct[high])]
    split = Split(column.attribute, "dates" if is_date else "numbers", edges, names)
    return [
        _trait(split, 0, finite[numbers[finite] < edges[1]].tolist()),
        _trait(split, 2, finite[numbers[finite] >= edges[2]].tolist()),
    ]


def _spell(value: float | datetime) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _trait(split: Split, level: int, members: Sequence[int]) -> Trait:
    attribute = split.attribute
    return Trait(attribute.path, split.names[level], split.query(level, attribute.stored_path), members)


def _indicators(members: Sequence[Sequence[int]], n_rows: int) -> csc_array:
    rows = np.concatenate([np.asarray(positions, int) for positions in members])
    starts = np.cumsum([0, *map(len, members)])
    return csc_array((np.ones(len(rows), int), rows, starts), shape=(n_rows, len(members)))
