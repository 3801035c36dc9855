"""Signals, saved as indexed fields, beside CleanVision's checks of the same properties."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

from cleanvision import Imagelab

import eigenlens as el

from ._harness import against, dataset_of, images_in, measure, pack, photos_of_size

CHECKS = ["dark", "light", "low_information", "blurry", "grayscale", "odd_aspect_ratio", "odd_size"]


def cleanvision(paths: list[Path]) -> None:
    """Run its checks on all cores, without its search for duplicates."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        Imagelab(filepaths=list(map(str, paths))).find_issues({check: {} for check in CHECKS}, verbose=False)


def compare_on(work: str, paths: list[Path]) -> str:
    """Time both on some files."""
    dataset, compute = dataset_of(paths), el.compute_signals
    return against(
        work, measure(lambda: compute(dataset)), "CleanVision", measure(lambda: cleanvision(paths))
    )


def run() -> Iterator[str]:
    """Time tiny files, ordinary photos and large ones."""
    yield compare_on("10,000 images of 32 px", images_in(pack("cifar10"))[::5])
    yield compare_on("1,000 photos of 500 px", photos_of_size(500, 375, 1000))
    yield compare_on("24 photos of 12 megapixels", photos_of_size(4000, 3000, 24))
