"""Pointing the grid at some samples, on top of the user's own view and filters.

The App has a slot for extra stages, which its Embeddings panel uses too. Unlike a new view it keeps the
sidebar's filters, and unlike the "Sort by" control it takes any field.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...plugin.store.views import FOCUS_SIGNATURE

MATCH, SELECT, SORT = (f"fiftyone.core.stages.{stage}" for stage in ("Match", "Select", "SortBy"))
MOST_IDS = 10_000


@dataclass(frozen=True)
class Focus:
    """What a panel has the grid show.

    Attributes:
        text: Says what that is: "PC 3 from 2.1 to 6.0".
        conditions: A MongoDB query on the rows of the grid.
        ids: The rows to show, where no query describes them.
        sort_by: The path to sort by.
        descending: Whether the highest come first.
        reason: Offered as the reason for removing these rows. None if they are not a chosen few, such as
            a whole dataset in a new order, so that nobody tags it by accident.
        marks: What the panel that set it needs in order to mark it, such as a range on a histogram.
        ordered: Whether to show `ids` in their order.
        excluded: Samples or frames to leave out, with their objects.
        former_view: The stages to go back to, if the panel turned the grid to other rows for this.
        revision: Raised to have the grid fetch its tiles again, which it does only when its query changes.
    """

    text: str
    conditions: dict[str, Any] = field(default_factory=dict)
    ids: list[str] | None = None
    sort_by: str | None = None
    descending: bool = False
    reason: str | None = None
    marks: dict[str, Any] = field(default_factory=dict)
    ordered: bool = False
    excluded: list[str] = field(default_factory=list)
    former_view: list[Any] | None = None
    revision: int = 0

    def within_limit(self) -> Focus:
        """Keep the first `MOST_IDS`, and say so. The ids travel with every request of the App."""
        if self.ids is None or len(self.ids) <= MOST_IDS:
            return self
        return replace(
            self, text=f"{self.text} (the first {MOST_IDS:,} of {len(self.ids):,})", ids=self.ids[:MOST_IDS]
        )

    def to_stages(self) -> dict[str, Any]:
        # The description travels as the query's comment, so it lasts exactly as long as the query does.
        described = {name: value for name, value in asdict(self).items() if name not in ("conditions", "ids")}
        query = self.conditions | {"$comment": FOCUS_SIGNATURE + json.dumps(described)}
        if self.excluded:
            # A patch has the id of its label, and names the frame or sample that it is from.
            ids = [{"$toString": f"${name}"} for name in ("_id", "_frame_id", "_sample_id")]
            query["$nor"] = [{"$expr": {"$in": [id_, self.excluded]}} for id_ in ids]
        stages: dict[str, Any] = {MATCH: {"filter": query}}
        if self.ids is not None:
            stages[SELECT] = {"sample_ids": self.ids, "ordered": self.ordered}
        if self.sort_by:
            stages[SORT] = {"field_or_expr": self.sort_by, "reverse": self.descending, "create_index": False}
        return stages

    @classmethod
    def from_stages(cls, stages: dict[str, Any] | None) -> Focus | None:
        """Read back the focus that the grid has now, if it has one of ours."""
        stages = stages or {}
        conditions = dict(stages.get(MATCH, {}).get("filter", {}))
        comment = conditions.pop("$comment", "")
        conditions.pop("$nor", None)
        if not comment.startswith(FOCUS_SIGNATURE):
            return None
        described = json.loads(comment.removeprefix(FOCUS_SIGNATURE))
        if stages.get(SORT, {}).get("field_or_expr") != described["sort_by"]:
            described["sort_by"] = None  # The App's own "Sort by" has taken over.
        return cls(conditions=conditions, ids=stages.get(SELECT, {}).get("sample_ids"), **described)
