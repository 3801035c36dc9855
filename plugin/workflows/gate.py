"""The gate for incoming data: a new batch is scored with a reference's run, and neither is changed."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
from fiftyone.core.collections import SampleCollection

from ..analyses.edge_cases.findings import commonest_kinds, flagged_kinds
from ..analyses.edge_cases.run import EdgeCaseRun
from ..analyses.edge_cases.verdicts import index_ids
from ..analyses.metadata.signals import diagnose_unreadable
from ..core.edge_cases.batches import has_more_flagged, is_foreign
from ..core.edge_cases.index import Index
from ..core.edge_cases.model import THRESHOLD
from ..core.errors import ResultWarning
from ..core.runtime.progress import Report
from ..core.words import counted, verb
from ..runs.findings import Finding
from ..runs.saved import shared_run
from ..store import records
from ..store.decisions import untagged
from ..store.ids import spell_ids
from ..store.inventory import Inventory
from ..store.locking import fresh_copy
from ..store.targets import Target
from .survey import compute_usual

LEAST_COVERED = 0.5
"""The share of the reference that a stored run must have scored, to stand for it."""
NOT_STORED = (
    "The reference has no run of edge cases that suits, so one was fitted and not kept. "
    "To spare that next time, check the reference by itself."
)


def diagnose_batch(
    batch: Inventory, reference: SampleCollection, report: Report
) -> tuple[list[Finding], list[str]]:
    """Find what is wrong with a batch, as judged against a reference. Also give notes on how it was."""
    reference = untagged(reference)
    known = index_ids(reference.values("_id"))
    stored = _stored_run(reference, known, index_ids(batch.images))
    with _fitted(reference, report) if stored is None else nullcontext(stored) as run:
        index, skipped = run.assess(untagged(batch.samples), report)
    usual = _scores(run.index)[run.index.find(known)]
    findings = [*diagnose_unreadable(batch, skipped), *_diagnose_scores(batch, index, usual)]
    return [replace(finding, tab="") for finding in findings], [NOT_STORED] if stored is None else []


def _stored_run(reference: SampleCollection, known: np.ndarray, new: np.ndarray) -> EdgeCaseRun | None:
    """Find the latest run on whole images that has seen the reference, and not the batch."""
    for header in reversed(records.list_headers(fresh_copy(reference))):
        if header.analysis == "find_edge_cases" and header.target == Target():
            run = shared_run(reference, header)
            is_covered = len(run.index.find(known)) > LEAST_COVERED * len(known)
            if is_covered and not run.is_unfinished and not len(run.index.find(new)):
                return run
    return None


@contextmanager
def _fitted(reference: SampleCollection, report: Report) -> Iterator[EdgeCaseRun]:
    """Lend a run that is fitted on a passing copy of the reference."""
    copy = reference.clone()
    try:
        with warnings.catch_warnings(action="ignore", category=ResultWarning):
            run = compute_usual(copy, "find_edge_cases", {"key": "eigenlens_gate"}, report)
        yield run
    finally:
        copy.delete()


def _scores(index: Index) -> np.ndarray:
    return np.column_stack([index.scores, index.parts])


def _diagnose_scores(batch: Inventory, index: Index, usual: np.ndarray) -> Iterator[Finding]:
    order = np.argsort(-index.scores)
    if is_foreign(_scores(index), usual):
        yield Finding(
            batch,
            "foreign_batch",
            "error",
            summary=f"The batch of {len(order):,} images is, as a whole, unlike the reference.",
            advice="A model that learned from the reference may fail on it, so check where it came from and "
            "how it was captured.",
            ids=spell_ids(index.ids[order]),
        )
    kind_of, usually_flagged = flagged_kinds(index), usual[:, 0] > THRESHOLD
    if ids := batch.undecided(list(kind_of)):
        is_error = has_more_flagged(len(ids), len(order), usually_flagged)
        yield Finding(
            batch,
            "odd_batch" if is_error else "edge_case",
            "error" if is_error else "warning",
            summary=f"{counted(len(ids), 'image')} {verb(len(ids), 'stand')} out from the reference "
            f"({commonest_kinds([kind_of[id_] for id_ in ids])}): {len(ids) / len(order):.1%} of the batch, "
            f"against {usually_flagged.mean():.1%} there.",
            advice="Something may have changed in how they are collected, so look at them first."
            if is_error
            else "Chance could explain that, but look at them.",
            ids=ids,
            reason="edge case",
        )
