"""A million images, each analysis in a new process, with the most memory that process ever held."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from eigenlens.plugin.core.runtime.cache import clear_cache

from ._harness import dataset_of, images_in, pack, repeated

COUNT = 1_000_000
ANALYSE = """
import resource, sys, fiftyone, eigenlens
dataset = fiftyone.load_dataset(sys.argv[1])
key = getattr(eigenlens, sys.argv[2])(dataset).key
run = eigenlens.load_run(dataset, key)
scored, new = dataset.count(run.fields[0]), len(run.unscored())
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024 / 1000
print(f"{scored:,} scored, {len(run.skipped):,} skipped, {new} unscored; at most {peak:,.0f} MB")
"""


def run() -> Iterator[str]:
    """Score a part of CIFAR-10 over and over, with none, half and nearly all of the files missing.

    The memory includes FiftyOne and torch, as Linux counts it. Repeats are cached, so it gives no time.
    """
    paths = images_in(pack("cifar10"))[::10]
    for missing_percent in (0, 50, 99):
        dataset = dataset_of(
            Path(f"/missing/{number}.jpg") if number % 100 < missing_percent else path
            for number, path in enumerate(repeated(paths, COUNT))
        )
        for name in ("compute_eigenimages", "find_edge_cases"):
            clear_cache()
            command = [sys.executable, "-W", "ignore", "-c", ANALYSE, dataset.name, name]
            yield f"{name}: {subprocess.check_output(command, text=True).strip()}"
        dataset.delete()
