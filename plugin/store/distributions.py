"""Counting a view's rows by the values of their fields, inside the database."""

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from ..core.metadata.bins import date_bins, number_bins
from .attributes import Attribute
from .columns import ANY_VALUE, Column, Rows, Stage, pick
from .groups import LARGEST, Query, Split

MOST_VALUES = 24
FINITE = {"$gte": -LARGEST, "$lt": LARGEST}


class Distribution(NamedTuple):
    """How many rows have each value of a field. A row with a list counts once for each distinct value.

    Attributes:
        split: Bins, or the most frequent values.
        counts: The rows at each level of the split.
        missing: The rows without a value.
        unlisted: How many rarer values the split leaves out.
        ticks: For bins, their edges as text.
    """

    split: Split
    counts: np.ndarray
    missing: int
    unlisted: int = 0
    ticks: Sequence[str] = ()

    def encode(self) -> str:
        """Give it as plain letters, to travel with a chart and come back with a click."""
        stored = self._asdict() | {"split": asdict(self.split), "counts": self.counts.tolist()}
        return base64.b64encode(json.dumps(stored).encode()).decode()

    @classmethod
    def decode(cls, encoded: str) -> Distribution:
        stored = json.loads(base64.b64decode(encoded))
        split, counts = Split.from_json(stored["split"]), np.array(stored["counts"])
        return cls(split, counts, stored["missing"], stored["unlisted"], stored["ticks"])

    def query(self, levels: Sequence[int]) -> Query:
        """Match the rows at some levels, in plain JSON."""
        return {"$or": [self.split.query(level, self.split.attribute.stored_path) for level in levels]}

    def missing_query(self) -> Query:
        return {
            self.split.attribute.stored_path: {"$not": FINITE if self.split.kind == "numbers" else ANY_VALUE}
        }

    def name(self, levels: Sequence[int]) -> str:
        """Put neighbouring levels into words."""
        if self.ticks:
            return f"{self.ticks[levels[0]]} to {self.ticks[levels[-1] + 1]}"
        return " or ".join(self.split.names[level] for level in levels)


def distribution(rows: Rows, column: Column) -> Distribution:
    """Count the rows by value, or in bins if the field holds dates or many different numbers."""
    attribute = column.attribute
    if column.kind in ("values", "integers"):
        counted = _count_values(rows, attribute, in_order=column.kind == "integers")
        if column.kind == "values" or not counted.unlisted:
            return counted
    path = attribute.stored_path
    ends = {"_id": None, "low": {"$min": f"${path}"}, "high": {"$max": f"${path}"}}
    spans = rows.aggregate(
        {"$match": {path: ANY_VALUE if column.kind == "dates" else FINITE}}, {"$group": ends}
    )
    if not spans:
        return Distribution(Split(attribute, "numbers", [], []), np.zeros(0, int), rows.count())
    low, high = spans[0]["low"], spans[0]["high"]
    if column.kind == "dates":
        bins, kind = date_bins(_in_utc(low), _in_utc(high)), "dates"
    else:
        bins, kind = number_bins(low, high, whole=column.kind == "integers"), "numbers"
    split = Split(attribute, kind, [-LARGEST, *bins.edges[1:-1]], bins.names)  # type: ignore[arg-type]
    counts = _tally(rows, [split])
    if len(split.levels) == 1:  # A histogram of one bar reads better as a value.
        name = bins.ticks[0] if kind == "dates" else f"{low:,.10g}"
        return Distribution(replace(split, names=[name]), counts[:-1], int(counts[-1]))
    return Distribution(split, counts[:-1], int(counts[-1]), ticks=bins.ticks)


def cross_counts(rows: Rows, groups: Split, values: Split) -> np.ndarray:
    """Count the rows at each pair of levels, as shape (groups, values)."""
    return _tally(rows, [groups, values])[:-1, :-1]


def _count_values(rows: Rows, attribute: Attribute, in_order: bool) -> Distribution:
    given = {"$match": {"_id": {"$ne": None}}}
    parts = {
        "most": [given, {"$sort": {"count": -1, "_id": 1}}, {"$limit": MOST_VALUES}],
        "distinct": [given, {"$count": "count"}],
        "missing": [{"$match": {"_id": None}}],
    }
    count = {"$group": {"_id": "$0", "count": {"$sum": 1}}}
    [found] = rows.aggregate(*_one_value_a_row([attribute]), count, {"$facet": parts})
    most = sorted(found["most"], key=lambda row: row["_id"]) if in_order else found["most"]
    levels = [row["_id"] for row in most]
    distinct, missing = (sum(row["count"] for row in found[part]) for part in ("distinct", "missing"))
    split = Split(attribute, "values", levels, [str(level) or "(empty)" for level in levels])
    return Distribution(split, np.array([row["count"] for row in most], int), missing, distinct - len(most))


def _tally(rows: Rows, splits: Sequence[Split]) -> np.ndarray:
    """Count each combination of levels. The last place on each axis takes the rows that are at none."""
    levels = [_level(split, f"${index}") for index, split in enumerate(splits)]
    count = {"$group": {"_id": levels, "count": {"$sum": 1}}}
    counts = np.zeros([len(split.levels) + 1 for split in splits], int)
    for row in rows.aggregate(*_one_value_a_row([split.attribute for split in splits]), count):
        counts[tuple(np.atleast_1d(row["_id"]))] += row["count"]
    return counts


def _level(split: Split, value: Any) -> Any:
    """Build the expression for the position of a value's level, or -1."""
    if split.kind == "values":
        return {"$indexOfArray": [{"$literal": split.levels}, value]}
    number, edges = {"$toLong": value} if split.kind == "dates" else value, [*split.levels, LARGEST]

    # Bisecting on the edges that `Split.query` uses, so a click finds exactly the rows that were counted.
    def search(first: int, last: int) -> Any:
        if first == last:
            return first if first < len(split.levels) else -1
        middle = (first + last + 1) // 2
        return {"$cond": [{"$lt": [number, edges[middle]]}, search(first, middle - 1), search(middle, last)]}

    return search(-1, len(split.levels))


def _one_value_a_row(attributes: Sequence[Attribute]) -> list[Stage]:
    lists = [index for index, attribute in enumerate(attributes) if attribute.is_list]
    return [
        pick(attributes),
        *({"$unwind": {"path": f"${index}", "preserveNullAndEmptyArrays": True}} for index in lists),
    ]


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
