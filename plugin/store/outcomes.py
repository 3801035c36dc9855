"""Reading what a model got right and wrong, from labels and from FiftyOne's evaluations."""

from typing import Any, NamedTuple

import numpy as np
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import PatchesView

from ..core.errors import InputError
from .attributes import find_attribute, read_attribute
from .items import Items
from .targets import FRAMES

MEASURES = {
    "classification": "Error rate",
    "detection": "Share missed or false",
    "segmentation": "Share of wrong pixels",
    "regression": "Error",
}
VERDICTS = {
    True: 0.0,
    "TP": 0.0,
    "TN": 0.0,
    "tp": 0.0,
    False: 1.0,
    "FP": 1.0,
    "FN": 1.0,
    "fp": 1.0,
    "fn": 1.0,
}


class Evaluation(NamedTuple):
    """One of FiftyOne's evaluations: its key, its type, and the two fields that it compared."""

    key: str
    kind: str
    truth: str
    predictions: str

    def judges(self, label_field: str | None) -> bool:
        """Tell whether it gives an error to each object in a field, or for None, to each image."""
        return label_field is None or (
            self.kind == "detection" and label_field in (self.truth, self.predictions)
        )


def evaluation_keys(samples: SampleCollection) -> list[str]:
    """List the evaluations of `samples`. This reads no sample, so forms can ask."""
    return [
        key
        for key, holder in _holders(samples).items()
        if holder.get_evaluation_info(key).config.type in MEASURES
    ]


def find_evaluation(samples: SampleCollection, key: str) -> Evaluation:
    """Describe an evaluation, or refuse a key that names none."""
    if key not in (known := evaluation_keys(samples)):
        remedy = (
            f"Choose one of: {', '.join(known)}."
            if known
            else "Make one first, such as samples.evaluate_classifications('predictions', eval_key='eval')."
        )
        raise InputError(f"There is no evaluation '{key}'. {remedy}")
    config = _holders(samples)[key].get_evaluation_info(key).config
    return Evaluation(
        key, config.type, *(path.removeprefix(FRAMES) for path in (config.gt_field, config.pred_field))
    )


def read_first(samples: SampleCollection, items: Items, path: str) -> list[Any]:
    """Read each item's value at `path`, or its label if that is a label field, or None."""
    rows = read_attribute(samples, items, find_attribute(samples, items.target, path))
    return [row[0] if row else None for row in rows]


def read_errors(samples: SampleCollection, items: Items, evaluation: Evaluation) -> np.ndarray:
    """Give each item's error, or NaN where the evaluation did not cover it. `MEASURES` says what it is."""
    key, field = evaluation.key, items.target.label_field

    def read(path: str) -> list[Any]:
        if not field and not samples.has_field(path):
            raise InputError(f"The evaluation '{key}' has lost its field '{path}'. Evaluate again.")
        return read_first(samples, items, path)

    if field or evaluation.kind == "classification":
        return np.array([VERDICTS.get(value, np.nan) for value in read(f"{field}.{key}" if field else key)])
    if evaluation.kind == "segmentation":
        return 1 - np.array(read(f"{key}_accuracy"), float)
    if evaluation.kind == "regression":
        return np.array(read(key), float)
    hits, false, missed = (np.array(read(f"{key}_{count}"), float) for count in ("tp", "fp", "fn"))
    return (false + missed) / np.maximum(hits + false + missed, 1)


def _holders(samples: SampleCollection) -> dict[str, SampleCollection]:
    """A frames view keeps its own evaluations, apart from those of its videos."""
    own = samples._source_collection if isinstance(samples, PatchesView) else samples
    return {key: holder for holder in (samples._root_dataset, own) for key in holder.list_evaluations()}
