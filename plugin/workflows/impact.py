"""What a removal would do to each class and split."""

from typing import NamedTuple

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..store.decisions import untagged
from ..store.internals import base_view, label_path
from ..store.items import CLASSIFYING, fields_of_type
from ..store.tables import IDS_AN_UPDATE
from ..store.tags import KEEP, TAG

DRAINING_SHARE = 0.2


class Loss(NamedTuple):
    """What one class or split would lose, of what is not tagged for removal yet."""

    group: str
    lost: int
    total: int
    drains: bool
    """Whether it loses a fifth or more, and at least twice the share that the dataset does."""


def removal_impact(rows: SampleCollection) -> list[Loss]:
    """List the classes and tags that removing the rows of a view would shrink, the worst first."""
    present = untagged(base_view(rows))
    # Selected whole, since the view may hide some of their labels, unless the ids would not fit in a query.
    ids = rows.limit(IDS_AN_UPDATE + 1).values("id")
    going = present.select(ids) if len(ids) <= IDS_AN_UPDATE else rows
    paths = {"tags": "tag"} | {
        label_path(present, field): field for field in fields_of_type(present, CLASSIFYING)
    }
    counts = [fo.Count(), *map(fo.CountValues, paths)]
    (n_going, *lost), (n_present, *totals) = going.aggregate(counts), present.aggregate(counts)
    bound = max(DRAINING_SHARE, 2 * n_going / max(n_present, 1))
    losses = [
        Loss(f"{value} ({kind})", count, total[value], count / total[value] >= min(bound, 1))
        for kind, counted, total in zip(paths.values(), lost, totals, strict=True)
        for value, count in counted.items()
        if value in total and value is not None and not (kind == "tag" and value in (TAG, KEEP))
    ]
    return sorted(losses, key=lambda loss: -loss.lost / loss.total)
