"""Copies among up to 500,000 different images, each search in a new process."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from eigenlens.plugin.core.runtime.cache import clear_cache

from ._harness import dataset_of, images_in, pack

COUNTS = (5000, 50_000, 500_000)
SAME = 10_000
SEARCH = """
import resource, sys, time, fiftyone, eigenlens
dataset, find = fiftyone.load_dataset(sys.argv[1]), eigenlens.find_copies
start = time.perf_counter()
find(dataset)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024 / 1000
largest = len(dataset.match({"copy_group": 1}))
grouped = dataset.count("copy_group")
print(f"{seconds:.1f} s, at most {peak:,.0f} MB; {grouped:,} grouped, at most {largest:,} together")
"""


def write_mosaics(folder: Path, count: int) -> list[Path]:
    """Make JPEGs of 32 px, each of sixteen CIFAR-10 images. With four, ever more would share a quarter."""
    tiles = np.array(
        [
            cv2.resize(cv2.imread(path), (8, 8), interpolation=cv2.INTER_AREA)
            for path in images_in(pack("cifar10"))
        ]
    )
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for path, chosen in zip(
        paths, np.random.default_rng(0).integers(len(tiles), size=(count, 4, 4)), strict=True
    ):
        cv2.imwrite(path, np.hstack(np.hstack(tiles[chosen])))
    return paths


def write_variants(folder: Path, source: Path) -> list[Path]:
    """Save one picture over and over, with fresh noise, so that no two are identical."""
    rng, pixels = np.random.default_rng(0), cv2.imread(source)
    paths = [folder / f"same-{number}.jpg" for number in range(SAME)]
    for path in paths:
        cv2.imwrite(path, rng.normal(pixels, 2).clip(0, 255).astype(np.uint8))
    return paths


def search(paths: Sequence[Path]) -> str:
    """Give the time, and the most memory that the process held, with FiftyOne."""
    dataset = dataset_of(paths)
    clear_cache()
    answer = subprocess.check_output([sys.executable, "-W", "ignore", "-c", SEARCH, dataset.name], text=True)
    dataset.delete()
    return answer.strip()


def run() -> Iterator[str]:
    """Search 50,000 images of which a fifth are one picture, and then ever more different ones."""
    with tempfile.TemporaryDirectory() as folder:
        paths = write_mosaics(Path(folder), max(COUNTS))
        others = paths[1 : 1 + COUNTS[1] - SAME]
        yield f"With {SAME:,} identical: {search(others + paths[:1] * SAME)}"
        yield f"With {SAME:,} edited: {search(others + write_variants(Path(folder), paths[0]))}"
        for count in COUNTS:
            yield f"{count:,}: {search(paths[:count])}"
