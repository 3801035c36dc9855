"""Saving a score for each of very many boxes on one image."""

from collections.abc import Iterator

import fiftyone as fo
import numpy as np

import eigenlens as el
from eigenlens.plugin.store import tables
from eigenlens.plugin.store.items import list_items

from ._harness import measure, median_of_turns


def crowded(count: int) -> fo.Dataset:
    """Make one sample with so many boxes. It needs no file."""
    corners = np.random.default_rng(0).uniform(0, 0.9, (count, 2)).tolist()
    boxes = [fo.Detection(label="cell", bounding_box=[x, y, 0.05, 0.05]) for x, y in corners]
    dataset = fo.Dataset()
    dataset.add_samples([fo.Sample("crowd.jpg", objects=fo.Detections(detections=boxes))])
    return dataset


def run() -> Iterator[str]:
    """Time the write alone, and density maps from the call to the saved run."""
    seconds = []
    for count in (1000, 10_000):
        dataset = crowded(count)
        table = tables.Table.of(list_items(dataset, "objects"), {"score": np.arange(count) / 7})
        writes = [
            measure(lambda dataset=dataset, table=table: tables.write(dataset, table)) for _ in range(5)
        ]
        [whole] = median_of_turns(dataset, lambda clone: el.compute_density_maps(clone, "objects"))
        seconds.append([sorted(writes)[2].seconds, whole.seconds])
    for work, (few, many) in zip(["Writing a score", "Density maps"], np.transpose(seconds), strict=True):
        yield f"{work} for 1,000 boxes: {few:.3f} s; for 10,000: {many:.3f} s; {many / few:.1f}×"
