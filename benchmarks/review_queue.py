"""How long the next batch of the review queue takes in large datasets."""

from collections.abc import Iterator
from dataclasses import replace

import fiftyone as fo
import numpy as np

import eigenlens as el
from eigenlens.plugin.analyses.edge_cases.verdicts import index_ids
from eigenlens.plugin.core.edge_cases.index import Index

from ._harness import dataset_of, filled, images_in, measure, pack, repeated

COUNTS = (50_000, 500_000)
ROUNDS = 10


def enlarged(count: int) -> fo.Dataset:
    """Repeat the samples and the verdicts of a small run. The queue reads no image."""
    paths = images_in(pack("cifar10"))[::100]
    dataset = dataset_of(paths)
    run = el.find_edge_cases(dataset)
    ids = index_ids(filled(dataset, repeated(paths, count)).values("_id"))
    index = Index(*(array[np.arange(count) % len(paths)] for array in vars(run.index).values()))
    arrays = replace(index, ids=ids).to_arrays()
    run._amend(dataset, lambda body: replace(body, arrays=body.arrays | arrays))
    return dataset


def run() -> Iterator[str]:
    """Time the first batch, which loads the run, and the later ones, each after ten decisions."""
    for count in COUNTS:
        dataset, seconds, ids = enlarged(count), [], []

        def take(dataset: fo.Dataset = dataset, ids: list[str] = ids) -> None:
            ids[:] = el.next_to_review(dataset).values("id")

        for _ in range(ROUNDS):
            seconds.append(measure(take, cold=False).seconds)
            el.tag_for_removal(dataset.select(ids[:3]))
            el.tag_to_keep(dataset.select(ids[3:]))
        first, *later = seconds
        yield f"{count:,}: first {first:.2f} s; later {np.median(later):.2f} s, at most {max(later):.2f} s"
        dataset.delete()
