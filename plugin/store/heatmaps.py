"""Heatmaps as FiftyOne stores them."""

from collections.abc import Sequence
from typing import Any

import fiftyone as fo
import numpy as np
from bson import Binary, ObjectId
from fiftyone.core.utils import deserialize_numpy_array, serialize_numpy_array

from .fields import Field
from .scores import examples_by_id
from .targets import Target

MOST_MAPS = 5000
"""For a run that maps only what it flags. Nobody looks at more."""


def heatmap_field(name: str, description: str) -> Field:
    """Declare a field of heatmaps. Samples and frames can have one, and labels cannot."""
    return Field(name, description, fo.EmbeddedDocumentField, fo.Heatmap)


def stored_heatmap(heatmap: np.ndarray) -> dict[str, Any]:
    """Give the value of such a field for a uint8 map."""
    return {"_id": ObjectId(), "_cls": "Heatmap", "tags": [], "map": Binary(serialize_numpy_array(heatmap))}


def read_heatmaps(
    dataset: fo.Dataset, target: Target, ids: Sequence[str], name: str
) -> dict[str, np.ndarray]:
    """Read the maps of those of some items that have one."""
    found = examples_by_id(dataset, target, ids, f"{name}.map")
    return {example.id: deserialize_numpy_array(example.value) for example in found if example.value}
