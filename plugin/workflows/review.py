"""The queue of images to review, which learns from the tags and keeps no state of its own."""

from datetime import datetime
from typing import Annotated, NamedTuple

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection
from pydantic import Field

from ..analyses.copies import copy_groups
from ..analyses.edge_cases.run import EdgeCaseRun
from ..analyses.edge_cases.verdicts import index_ids
from ..core.edge_cases.queue import Learner
from ..core.errors import InputError
from ..runs.declaration import declared
from ..runs.saved import shared_run
from ..store import decisions, records, runs
from ..store.ids import spell_ids
from ..store.locking import fresh_copy
from ..store.tags import KEEP, TAG
from ..store.targets import Target

DRY_IMAGES, DRY_DECISIONS = 30, 3
"""Finds have dried up when so many images have been kept, in so many decisions, since the last removal."""


class Batch(NamedTuple):
    """What to look at next.

    Attributes:
        ids: Of undecided items, the likeliest to be removed first.
        removed: How many have been removed so far.
        kept: Likewise.
        dry_spell: How many have been kept since the last removal, or 0 if those are too few to say anything.
    """

    ids: list[str]
    removed: int
    kept: int
    dry_spell: int


@declared
def next_to_review(
    samples: SampleCollection, count: Annotated[int, Field(ge=1, le=1000)] = 10, *, key: str | None = None
) -> fo.DatasetView:
    """View the undecided images that you are likeliest to remove, given those removed and kept so far.

    It starts from the scores of `find_edge_cases`, and tags nothing. For a run on objects it views patches.

    Args:
        samples: The dataset or view to take them from. Decisions in the whole dataset count.
        count: How many to take.
        key: The run of edge cases. By default the latest, preferring one on the view's kind of rows.
    """
    runs.recover(samples)
    headers = [
        each for each in records.list_headers(fresh_copy(samples)) if each.analysis == "find_edge_cases"
    ]
    chosen = [header for header in headers if key in (None, header.key)]
    if not chosen:
        remedy = (
            f"Choose one of: {', '.join(each.key for each in headers)}."
            if headers
            else "Call find_edge_cases."
        )
        raise InputError(f"The dataset has no run of edge cases{f' called {key!r}' if key else ''}. {remedy}")
    header = max(chosen, key=lambda each: (each.target == Target.of(samples), each.model_id))
    return header.target.rows_with(samples, next_batch(shared_run(samples, header), samples, count).ids)


def next_batch(run: EdgeCaseRun, samples: SampleCollection | None, count: int) -> Batch:
    """Choose among the items of a view, or among all that a run has scored."""
    index, target, group_of = run.index, run.header.target, copy_groups(run.dataset)
    decided = decisions.read_decided(run.dataset, target)
    removed, kept = (index.find(index_ids(id_ for id_, _ in decided[tag])) for tag in (TAG, KEEP))
    learner = Learner(index, _without_spares(run, removed, group_of), kept)
    kept_groups = {group_of.get(str(id_)) for id_, _ in decided[KEEP]}
    also_fine = index.find(index_ids(id_ for id_, group in group_of.items() if group in kept_groups))
    undecided = np.delete(np.arange(len(index.ids)), np.concatenate([removed, kept, also_fine]))

    def present(positions: np.ndarray) -> np.ndarray:
        ids = spell_ids(index.ids[positions])
        found = (
            decisions.read_decisions(run.dataset, target, ids)
            if samples is None
            else target.rows_with(samples, ids).values("id")
        )
        return positions[np.isin(ids, list(found))]

    # The ids of a large view take long to list, so they are listed only if few of the likeliest are in it.
    shortlist = learner.shortlist(undecided, count)
    candidates = present(shortlist)
    if len(candidates) < len(shortlist) / 4 and len(shortlist) < len(undecided):
        ids = target.rows_of(run.dataset if samples is None else samples).values("_id")
        candidates = learner.shortlist(np.intersect1d(undecided, index.find(index_ids(ids))), count)
    pictures = np.array([group_of.get(id_, -at) for at, id_ in enumerate(spell_ids(index.ids[candidates]))])
    chosen = spell_ids(index.ids[learner.choose(candidates, count, pictures)])
    times = {tag: [time for _, time in decided[tag] if time] for tag in decided}
    return Batch(chosen, len(removed), len(kept), _dry_spell(times[TAG], times[KEEP]))


def _without_spares(run: EdgeCaseRun, removed: np.ndarray, group_of: dict[str, int]) -> np.ndarray:
    """Leave out ordinary images that were removed for being copies. They teach nothing about junk."""
    ids = spell_ids(run.index.ids[removed])
    gone = set(ids)
    surviving = {group for id_, group in group_of.items() if id_ not in gone}
    is_spare = np.array([group_of.get(id_) in surviving for id_ in ids], bool)
    return removed[~is_spare | (run.index.scores[removed] > run.threshold)]


def _dry_spell(removals: list[datetime], keepings: list[datetime]) -> int:
    last = max(removals, default=None)
    since = [time for time in keepings if last is None or time > last]
    return len(since) if len(since) >= DRY_IMAGES and len(set(since)) >= DRY_DECISIONS else 0
