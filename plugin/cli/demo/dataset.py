"""The synthetic dataset behind `eigenlens demo`."""

from pathlib import Path
from typing import Any

import cv2
import fiftyone as fo

from ...core.runtime.progress import Report
from ...core.runtime.threads import map_in_threads
from ...store import origins
from ...store.locking import lease
from ...store.media import media_folder
from .cohort import N_PATIENTS, Case, generate_cases

NAME = "eigenlens-synthetic-scans"
INFO_KEY = "eigenlens_demo"


def make_demo(report: Report, n_patients: int = N_PATIENTS) -> fo.Dataset:
    """Draw the images that are missing, and find or make their dataset."""
    folder = media_folder("demo", str(n_patients), NAME)
    cases = {folder / f"{case.name}.png": case for case in generate_cases(n_patients)}
    with lease(INFO_KEY):
        missing = [path for path in cases if not path.exists()]
        for done, _ in enumerate(map_in_threads(lambda path: _save(cases[path], path), missing), start=1):
            report("Drawing synthetic scans", done / len(missing))
        if (dataset := _find(folder)) is None:
            dataset = origins.create_dataset(NAME)
            dataset.add_samples(
                [fo.Sample(path, **_describe(case)) for path, case in cases.items()], progress=False
            )
        dataset.info[INFO_KEY] = {"folder": str(folder), "dataset_id": origins.dataset_id(dataset)}
        dataset.save()
        dataset.persistent = True
    return dataset


def _find(folder: Path) -> fo.Dataset | None:
    for name, mark in origins.marked_datasets(INFO_KEY).items():
        if mark["folder"] == str(folder):
            return fo.load_dataset(name, reload=True)
    # Version 0.1.0 drew the images in the cache, and imported them as a folder.
    for name, origin in origins.list_origins().items():
        if Path(origin.folder).parts[-3:] == folder.parts[-3:]:
            dataset = fo.load_dataset(name, reload=True)
            moved = [path.replace(origin.folder, str(folder), 1) for path in dataset.values("filepath")]
            dataset.set_values("filepath", moved)
            del dataset.info[origins.INFO_KEY]
            return dataset
    return None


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
