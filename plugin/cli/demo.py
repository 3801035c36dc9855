"""The synthetic dataset behind `eigenlens demo`."""

from pathlib import Path
from typing import Any

import cv2
import fiftyone as fo

from ..core.cache import cache_folder
from ..core.progress import Report
from ..core.threads import map_in_threads
from .cohort import N_PATIENTS, Case, generate_cases
from .datasets import sync_dataset

NAME = "eigenlens-synthetic-scans"


def make_demo(report: Report, n_patients: int = N_PATIENTS) -> fo.Dataset:
    """Draw the images that the cache folder lacks, and find or make their dataset."""
    folder = cache_folder("demo", str(n_patients), NAME)
    cases = {folder / f"{case.name}.png": case for case in generate_cases(n_patients)}
    missing = [path for path in cases if not path.exists()]
    for done, _ in enumerate(map_in_threads(lambda path: _save(cases[path], path), missing), start=1):
        report("Drawing synthetic scans", done / len(missing))
    dataset, _ = sync_dataset(folder, list(cases), lambda path: _describe(cases[path]), report)
    return dataset


def _save(case: Case, path: Path) -> None:
    unfinished = path.with_suffix(".partial")
    unfinished.write_bytes(cv2.imencode(".png", case.picture())[1].tobytes())
    unfinished.replace(path)


def _describe(case: Case) -> dict[str, Any]:
    scan = case.scan
    boxes = [
        fo.Detection(label=finding.label, bounding_box=scan.box_xywh(finding)) for finding in scan.findings
    ]
    return {
        "tags": [case.split],
        "ground_truth": fo.Classification(label=case.diagnosis),
        "findings": fo.Detections(detections=boxes),
        "patient": case.patient,
        "planted_fault": case.fault,
    }
