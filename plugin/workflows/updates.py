"""Bring a stored run up to date with its dataset. Each function gives a sentence on what it did."""

from datetime import timedelta

from fiftyone.core.collections import SampleCollection

from ..analyses.compare.run import ComparisonRun
from ..analyses.copies import CopiesRun
from ..analyses.edge_cases.run import EdgeCaseRun
from ..core.runtime.progress import Report
from ..core.words import counted
from ..runs import provenance
from ..runs.run import Run
from ..runs.saved import load_run
from ..store import indexes

# The time of a run is in whole seconds.
ROUNDING = timedelta(seconds=1)


def score_replaced(images: SampleCollection, key: str, report: Report) -> str:
    """Score the images whose files were replaced. Nothing else is done to a run of the user's own."""
    run = load_run(images, key)
    return _score(run, {"replaced": _replaced(run, images)}, report)


def refresh_usual(images: SampleCollection, key: str, report: Report) -> str:
    """Compute one of the survey's runs again if its labels have changed, or else score what it lacks."""
    run, reused = load_run(images, key), f"Reused the run '{key}'."
    if isinstance(run, EdgeCaseRun) and run.is_unfinished:
        run.refresh(report)
        return f"Computed the run '{key}' again, as it had been stopped."
    edited = run.changes().edited
    is_stale = bool(edited if run.can_apply else provenance.staleness(run))
    if is_stale and any(provenance.inputs_of(run.header)):
        run.refresh(report)
        return f"Computed the run '{key}' again, as its labels or samples have changed."
    newer = images.match({"created_at": {"$gt": run.created_at + ROUNDING}})
    if isinstance(run, CopiesRun | ComparisonRun) and (is_stale or run.outdated or newer):
        run.refresh(report)
        return f"Computed the run '{key}' again, as its images have changed."
    if not run.can_apply:
        # Without a snapshot, as from version 0.1.0, only the times can tell.
        lacks_some = not run.body.snapshot and newer
        return f"{reused} It lacks the newer samples; compute it again to add them." if lacks_some else reused
    if run.header.analysis in indexes.FIRST_IN_LINE:
        indexes.add(run.dataset, run.present_paths, takes_precedence=True)
    lacking = {
        "replaced": _replaced(run, images),
        # A run on a subset was the user's choice, so only samples added since then count as new.
        "new": run.unscored(images.match({"created_at": {"$gt": run.created_at}})),
        "changed": images.select(list(edited)),
    }
    return _score(run, lacking, report) or reused


def _replaced(run: Run, images: SampleCollection) -> SampleCollection:
    return run.unscored(images.select(run.outdated)) if run.outdated else images.limit(0)


def _score(run: Run, views: dict[str, SampleCollection], report: Report) -> str:
    done = []
    for kind, samples in views.items():
        if count := len(samples):
            run._apply(samples, report)
            done.append(counted(count, f"{kind} sample"))
    return f"Reused the run '{run.key}', and scored {' and '.join(done)} with it." if done else ""
