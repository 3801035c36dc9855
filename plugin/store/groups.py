"""Sorting items into groups by their fields: classes, tags, ids, or bins of numbers and dates."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any, Literal

import numpy as np
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError, TooFewError
from .attributes import Attribute, find_attribute, groupable_fields, read_attribute
from .items import Items
from .targets import Target

__all__ = ["Grouping", "Groups", "groupable_fields", "read_groups"]

BINS = 10
MOST_GROUPS = 2000
LARGEST = 1e308  # JSON has no infinity.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Query = dict[str, Any]


@dataclass(frozen=True)
class Split:
    """How one attribute divides items.

    Attributes:
        attribute: What is read.
        kind: Whether the levels are plain values, ids, or the lower edges of bins of numbers or dates.
        levels: In rising order. Dates are in milliseconds. The outer bins are open, to take in new items.
        names: What each level is called.
    """

    attribute: Attribute
    kind: Literal["values", "ids", "numbers", "dates"]
    levels: list[Any]
    names: list[str]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Split:
        return cls(Attribute(**stored["attribute"]), stored["kind"], stored["levels"], stored["names"])

    def levels_of(self, values: Iterable[list[Any]]) -> list[set[int]]:
        """Give the positions of the levels that each item has, from its values."""
        if self.kind in ("numbers", "dates"):
            numbers = ([as_number(value) for value in row] for row in values)
            return [{bisect_right(self.levels, n) - 1 for n in row if abs(n) < LARGEST} for row in numbers]
        levels = map(ObjectId, self.levels) if self.kind == "ids" else self.levels
        positions = {level: position for position, level in enumerate(levels)}
        return [{positions[value] for value in row if value in positions} for row in values]

    def query(self, position: int, path: str) -> Query:
        """Match one level at `path`. JSON has no ids or dates, so the database converts those."""
        level = self.levels[position]
        if self.kind == "values":
            return {path: {"$eq": level}}
        if self.kind == "ids":
            return {"$expr": {"$eq": [f"${path}", {"$toObjectId": level}]}}
        end = [*self.levels, LARGEST][position + 1]
        if self.kind == "numbers":
            return {path: {"$gte": level, "$lt": end}}
        time = {"$toLong": f"${path}"}
        return {"$expr": {"$and": [{"$gte": [time, level]}, {"$lt": [time, end]}]}}


@dataclass(frozen=True)
class Grouping:
    """What defines some groups. A run can store it, to find their items again and to place new ones.

    Attributes:
        splits: One for each path.
        cells: For each group, its level in each split.
        names: What each group is called. No two are alike.
    """

    splits: list[Split]
    cells: list[tuple[int, ...]]
    names: list[str]

    def query(self, group: int, target: Target) -> Query | None:
        """Match a group among the rows of `target.rows_of(...)`, in plain JSON.

        Returns:
            None for objects that are grouped by a field of their sample, which a patches view leaves out.
        """
        if target.labels and not all(split.attribute.on_label for split in self.splits):
            return None
        queries = [
            split.query(level, target.row_path(split.attribute.stored_path))
            for split, level in zip(self.splits, self.cells[group], strict=True)
        ]
        return {"$and": queries} if queries else {}

    def assign(self, samples: SampleCollection, items: Items) -> Groups:
        """Place the items of `samples` in these groups. One with a value that is new is in none."""
        attributes = [find_attribute(samples, items.target, split.attribute.path) for split in self.splits]
        values = [read_attribute(samples, items, attribute) for attribute in attributes]
        cells = _fill(self.splits, values, len(items))
        return Groups(self, [np.array(cells.get(cell, []), int) for cell in self.cells])

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Grouping:
        splits = list(map(Split.from_json, stored["splits"]))
        return cls(splits, [tuple(cell) for cell in stored["cells"]], stored["names"])


@dataclass(frozen=True)
class Groups:
    """Groups with their items. An item may be in several, or in none.

    Attributes:
        grouping: What defines them.
        members: For each group, the positions of its items, in rising order.
    """

    grouping: Grouping
    members: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.members)

    @property
    def names(self) -> list[str]:
        return self.grouping.names

    @property
    def counts(self) -> np.ndarray:
        return np.array([len(members) for members in self.members], int)

    def take(self, positions: np.ndarray) -> Groups:
        """Follow `Items.take(positions)`, for rising positions. A group may be left empty."""
        moved = np.full(max(members.max(initial=0) for members in [positions, *self.members]) + 1, -1)
        moved[positions] = np.arange(len(positions))
        return Groups(self.grouping, [moved[members][moved[members] >= 0] for members in self.members])

    def keep(self, groups: Iterable[int]) -> Groups:
        """Keep the groups at some positions."""
        kept, old = list(groups), self.grouping
        grouping = Grouping(
            old.splits, [old.cells[index] for index in kept], [old.names[index] for index in kept]
        )
        return Groups(grouping, [self.members[index] for index in kept])

    def smallest_of_each(self, n_items: int, counts: np.ndarray | None = None) -> np.ndarray:
        """Give each item one group: its smallest, which says most about it, or -1 if it is in none.

        Pass the `counts` that a run was fitted with, so that it places an item the same way every time.
        """
        own = np.full(n_items, -1)
        for group in np.argsort(self.counts if counts is None else counts, kind="stable")[::-1]:
            own[self.members[group]] = group
        return own


def read_groups(
    samples: SampleCollection,
    items: Items,
    paths: str | Sequence[str],
    bins: int = BINS,
    most_groups: int = MOST_GROUPS,
) -> Groups:
    """Group items by a field, or by every combination of several fields that occurs.

    Args:
        samples: The dataset or view that the items were listed from.
        items: Only their target and ids are used.
        paths: Such as "tags", "ground_truth" or "metadata.width". For crops, an attribute of the label
            ("ground_truth.pose", or just "pose") or a field of its sample. With no paths, all form one group.
        bins: Numbers or dates with more distinct values than this go into so many bins of equal counts.
        most_groups: More are refused.
    """
    paths = [paths] if isinstance(paths, str) else list(dict.fromkeys(paths))
    attributes = [find_attribute(samples, items.target, path) for path in paths]
    values = [read_attribute(samples, items, attribute) for attribute in attributes]
    splits = [_split(attribute, rows, bins) for attribute, rows in zip(attributes, values, strict=True)]
    members, quoted = _fill(splits, values, len(items)), " and ".join(f"'{path}'" for path in paths)
    if not members:
        raise TooFewError(
            f"Nothing here has a value in {quoted}. Group by another field, or choose another view."
        )
    if len(members) > most_groups:
        raise InputError(
            f"Grouping by {quoted} gives {len(members):,} groups, and the limit is {most_groups:,}. "
            "Choose a field with fewer values, or a view with fewer of them."
        )
    cells = sorted(members)
    return Groups(Grouping(splits, cells, _names(splits, cells)), [np.array(members[cell]) for cell in cells])


def _split(attribute: Attribute, values: list[list[Any]], bins: int) -> Split:
    every = [value for row in values for value in row]
    distinct = set(every)
    types = set(map(type, distinct))
    if types == {ObjectId}:
        ids = sorted(map(str, distinct))
        return Split(attribute, "ids", ids, ids)
    if types == {datetime} or (types <= {int, float} and len(distinct) > bins and not attribute.is_list):
        return _binned(attribute, every, bins)
    plain = [value for value in distinct if isinstance(value, str | int | float)]
    levels = sorted(plain, key=lambda value: (isinstance(value, str), value))
    return Split(attribute, "values", levels, [str(level) for level in levels])


def _binned(attribute: Attribute, values: list[Any], bins: int) -> Split:
    values = sorted(values)
    numbers = np.array([as_number(value) for value in values])
    edges = np.unique(numbers)
    if len(edges) > bins:
        edges = np.unique(numbers[np.arange(bins) * len(numbers) // bins])
    if len(edges) == 1 < bins:  # One value fills nearly every bin, so it gets its own.
        edges = np.unique(numbers)[:2]
    starts = np.searchsorted(numbers, edges)
    ends = _spell([values[index] for index in np.column_stack([starts, [*starts[1:] - 1, -1]]).ravel()])
    names = [
        low if low == high else f"{low} to {high}" for low, high in zip(ends[::2], ends[1::2], strict=True)
    ]
    kind: Any = "dates" if isinstance(values[0], datetime) else "numbers"
    return Split(attribute, kind, [-LARGEST, *edges[1:].tolist()], names)


def _spell(values: list[Any]) -> list[str]:
    """Write values as briefly as keeps them apart."""
    if isinstance(values[0], datetime):
        styles = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f"]
    else:
        styles = [".0f"] if all(value % 1 == 0 for value in values) else [f".{n}g" for n in range(3, 18)]
    for style in styles:
        spelled = [format(value, style) for value in values]
        if len(set(spelled)) == len(set(values)):
            break
    return spelled


def as_number(value: Any) -> float:
    if isinstance(value, datetime):
        return (value.replace(tzinfo=value.tzinfo or UTC) - EPOCH) / timedelta(milliseconds=1)
    return value if isinstance(value, int | float) else math.nan


def _fill(
    splits: list[Split], values: list[list[list[Any]]], n_items: int
) -> dict[tuple[int, ...], list[int]]:
    levels = [split.levels_of(rows) for split, rows in zip(splits, values, strict=True)]
    members = defaultdict(list)
    for position, *item_levels in zip(range(n_items), *levels, strict=True):
        for cell in product(*item_levels):
            members[cell].append(position)
    return members


def _names(splits: list[Split], cells: list[tuple[int, ...]]) -> list[str]:
    def part(split: Split, level: int) -> str:
        # Beside another value, "True" or "3" needs its field's name.
        is_clear = len(splits) == 1 or isinstance(split.levels[level], str)
        return (
            split.names[level]
            if is_clear
            else f"{split.attribute.path.rpartition('.')[2]} {split.names[level]}"
        )

    names: dict[str, None] = {}
    for cell in cells:
        name = ", ".join(map(part, splits, cell, strict=True)) or ("(empty)" if splits else "all")
        while name in names:
            name += "'"
        names[name] = None
    return list(names)
