"""A run's 2-D plot, which is kept as a visualization of FiftyOne Brain."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from fiftyone.core.collections import SampleCollection


def brain_key(key: str) -> str:
    """Name the plot of a run."""
    return f"eigenlens_{key}_map"


def save(
    samples: SampleCollection, key: str, label_field: str | None, points: Mapping[str, np.ndarray]
) -> Any:
    """Store a point for each id in place of any earlier plot, and give Brain's results."""
    import fiftyone.brain

    delete(samples, key)
    return fiftyone.brain.compute_visualization(samples, label_field, points=points, brain_key=brain_key(key))


def delete(samples: SampleCollection, key: str) -> None:
    """Delete the plot of a run, if it has one."""
    if samples.has_brain_run(brain_key(key)):
        samples.delete_brain_run(brain_key(key))
