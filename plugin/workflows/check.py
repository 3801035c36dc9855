"""One list of what is wrong with a dataset. Each analysis supplies its own findings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..analyses.splits import diagnose_classes, diagnose_labels, diagnose_units
from ..core.errors import InputError
from ..core.words import counted
from ..folders.findings import diagnose_import, gone_ids, unknown_classes
from ..folders.load import load_dataset
from ..folders.manifest import Manifest, load_manifest
from ..runs.catalog import ANALYSES
from ..runs.declaration import Choices, Progress, Prominent, checked_by, declared, reporting
from ..runs.findings import Finding
from ..runs.run import Run
from ..runs.saved import list_runs, shared_run
from ..store import records
from ..store.internals import is_generated, root_dataset
from ..store.inventory import Inventory
from ..store.items import check_images
from ..store.views import image_slices
from .gate import diagnose_batch
from .survey import Step, update_or_compute, usual_steps


class Check(NamedTuple):
    """What is wrong with a dataset.

    Attributes:
        findings: The errors and then the warnings, each by falling count.
        dismissed: Those that the user has taken off the list.
        inventory: The images that were checked. Those that are tagged for removal were not.
        notes: What could not be checked, and why.
    """

    findings: list[Finding]
    dismissed: list[Finding]
    inventory: Inventory
    notes: list[str]

    @classmethod
    def of(cls, inventory: Inventory, findings: Iterable[Finding], notes: list[str]) -> Check:
        """Put findings in order. Where two runs of one analysis find the same thing, the worse counts."""
        by_name: dict[str, Finding] = {}
        for finding in sorted(findings, key=lambda each: (each.severity != "error", -each.count)):
            by_name.setdefault(finding.name, finding)
        dismissed = [finding for finding in by_name.values() if finding.is_dismissed]
        listed = [finding for finding in by_name.values() if finding not in dismissed]
        return cls(listed, dismissed, inventory, notes)

    @property
    def everything(self) -> list[Finding]:
        """The findings, and then the dismissed ones."""
        return [*self.findings, *self.dismissed]

    @property
    def errors(self) -> list[Finding]:
        """The findings that make training or evaluation wrong."""
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def headline(self) -> str:
        """The counts, in a sentence."""
        errors, warned = len(self.errors), len(self.findings) - len(self.errors)
        images = counted(len(self.inventory.images), "image")
        if not self.findings:
            return f"Nothing wrong was found in {images}."
        found = counted(errors, "error") if errors else "No errors"
        return f"{found}{f' and {counted(warned, "warning")}' if warned else ''} in {images}."

    def to_json(self) -> dict[str, Any]:
        return {"findings": [finding.to_json() for finding in self.findings]}

    def __repr__(self) -> str:
        dismissed = [f"- Dismissed {finding.severity}: {finding.summary}" for finding in self.dismissed]
        return "\n".join([self.headline, *(f"- {finding}" for finding in self.findings), *dismissed])


def _other_datasets(samples: SampleCollection) -> list[str]:
    return [name for name in fo.list_datasets() if name != root_dataset(samples).name]


def _check(samples: SampleCollection, against: str | SampleCollection | None) -> None:
    for each in (samples, *([] if against is None else [_reference(against)])):
        check_images(image_slices(each))
        if is_generated(each):
            raise InputError("Whole samples are checked. Pass those that these patches or frames came from.")


@declared
@checked_by(_check)
def check(
    samples: SampleCollection,
    against: Annotated[str | SampleCollection | None, Choices(_other_datasets), Prominent()] = None,
    *,
    progress: Progress = None,
) -> Check:
    """Run the analyses that are missing, and list what is wrong with a dataset, the worst first.

    Args:
        samples: A dataset, or a view to report on. The analyses cover the whole dataset.
        against: A reference dataset. The samples are then judged as a new batch for it, and neither changes.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The `findings`, each with its `kind`, `severity`, `text`, `count` and `view`.
    """
    _check(samples, against)
    with reporting(progress) as report:
        if against is not None:
            inventory, of_labels = _take_inventory(samples)
            of_batch, notes = diagnose_batch(inventory, image_slices(_reference(against)), report)
            return Check.of(inventory, [*of_labels, *of_batch], notes)
        dataset, notes = root_dataset(samples), []
        for step in _checking_steps(dataset):
            try:  # Any other failure must not pass for a sound dataset.
                update_or_compute(dataset, step, report, restore_deleted=True)
            except InputError as refusal:
                notes.append(f"No run '{step.key}': {refusal}")
        report("Gathering the findings", 0.0)
        result = current_findings(samples)
    return result._replace(notes=[*notes, *result.notes])


def _checking_steps(dataset: fo.Dataset) -> list[Step]:
    """List the survey's runs that can have findings."""
    return [step for step in usual_steps(dataset) if _has_findings(step.analysis)]


def missing_results(dataset: fo.Dataset) -> list[str]:
    """Name what `check` would still compute, such as "edge cases"."""
    stored = list_runs(dataset)
    missing = (step for step in _checking_steps(dataset) if step.key not in stored)
    return list(dict.fromkeys(ANALYSES[step.analysis].result for step in missing))


def current_findings(samples: SampleCollection) -> Check:
    """List what the stored runs show, and compute none. The command, the tab and the report all show this."""
    inventory, findings = _take_inventory(samples)
    notes = []
    for header in records.list_headers(inventory.dataset):
        if not _has_findings(header.analysis) or header.target.frames:
            continue
        try:
            run = shared_run(inventory.dataset, header)
            if run.present_paths != header.paths:
                raise InputError("One of its fields has been deleted. Compute it again.")
            findings += [replace(finding, run=run.key) for finding in run.diagnose(inventory)]
        except InputError as refusal:
            notes.append(f"The run '{header.key}' was left out. {refusal}")
    return Check.of(inventory, findings, notes)


def _has_findings(analysis: str) -> bool:
    return analysis in ANALYSES and ANALYSES[analysis].load_run_type().diagnose is not Run.diagnose


def _take_inventory(samples: SampleCollection) -> tuple[Inventory, list[Finding]]:
    """List the images, with the findings that need no run. A file that left its folder counts as removed."""
    manifest = load_manifest(root_dataset(samples)) or Manifest()
    gone = gone_ids(manifest)
    inventory = Inventory(samples.exclude(gone) if gone else samples)
    return inventory, [
        *diagnose_import(inventory, manifest),
        *diagnose_labels(inventory),
        *diagnose_units(inventory),
        *diagnose_classes(inventory, ignored=unknown_classes(manifest.account)),
    ]


def _reference(against: str | SampleCollection) -> SampleCollection:
    return load_dataset(against) if isinstance(against, str) else against
