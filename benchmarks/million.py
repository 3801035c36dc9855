"""A million images, each analysis in a new process, with the most memory that process ever held."""

import subprocess
import sys
from collections.abc import Iterator

from ._harness import dataset_of, images_in, pack, repeated

COUNT = 1_000_000
ANALYSE = """
import resource, sys, time, fiftyone, eigenlens
dataset, start = fiftyone.load_dataset(sys.argv[1]), time.perf_counter()
run = getattr(eigenlens, sys.argv[2])(dataset)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(f"{dataset.count(run.fields[0]):,} scored in {seconds:,.0f} s, at most {peak * 1.024 / 1000:,.0f} MB")
"""


def run() -> Iterator[str]:
    """Score CIFAR-10 twenty times over. The memory includes FiftyOne and torch, as Linux counts it."""
    dataset = dataset_of(repeated(images_in(pack("cifar10")), COUNT))
    for name in ("compute_eigenimages", "find_edge_cases"):
        outcome = subprocess.check_output([sys.executable, "-c", ANALYSE, dataset.name, name], text=True)
        yield f"{name}: {outcome.strip()}"
