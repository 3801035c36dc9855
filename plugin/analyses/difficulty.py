"""How many checkpoints or models get each sample right (Alsallakh et al., section 2.5)."""

from functools import partial
from typing import Annotated

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError, TooFewError
from ..figures.model import count_figure
from ..store.fields import Field
from ..store.items import Items, check_label_field, fields_of_type, list_items
from ..store.outcomes import evaluation_keys, find_evaluation, read_errors, read_first
from ..store.records import Body
from ..store.runs import check_can_save
from .declaration import Choices, Progress, Prominent, declared, reporting
from .keys import new_header
from .models import Names
from .options import Key, PatchesField
from .run import Run

CLASSES = (fo.Classification,)
INCOMPLETE = "It has no label, or not every model has been run on it. Fill in what is missing."


class DifficultyRun(Run):
    """How many of several models got each item right."""

    @property
    def counts(self) -> list[int]:
        """How many items none of the models got right, how many one did, and so on up to all of them."""
        return self.body.details["counts"]

    @property
    def easy(self) -> float:
        """The share of the items that every model got right."""
        return self.counts[-1] / sum(self.counts)

    @property
    def impossible(self) -> float:
        """The share of the items that no model got right."""
        return self.counts[0] / sum(self.counts)

    @property
    def accuracy(self) -> dict[str, float]:
        """The accuracy of each model on these items."""
        return dict(zip(self.options["predictions"], self.body.details["accuracy"], strict=True))

    def figure(self) -> go.Figure:
        """Draw the histogram from impossible to easy."""
        ticks = ["0: impossible", *map(str, range(1, len(self.counts) - 1)), f"{len(self.counts) - 1}: easy"]
        return count_figure(self.counts, ticks, "Models that got it right")


@declared
def compute_difficulty(
    samples: SampleCollection,
    predictions: Annotated[Names, Prominent()],
    label_field: Annotated[
        str, Choices(partial(fields_of_type, label_types=CLASSES)), Prominent()
    ] = "ground_truth",
    *,
    patches_field: PatchesField = None,
    key: Key = None,
    progress: Progress = None,
) -> DifficultyRun:
    """Score each sample by the share of checkpoints or models that got it right.

    Args:
        samples: A dataset or view.
        predictions: Two or more fields of classifications, or keys of evaluations, parted by commas.
        label_field: The true classes, to compare fields of classifications with.
        patches_field: The true objects of evaluations of detections, to score each by how often it was found.
        key: The prefix of the field. By default difficulty.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its field holds the share that got each item right: 0 is impossible, and 1 is easy.
    """
    items = list_items(samples, patches_field)
    names = list(dict.fromkeys(predictions or []))
    _check_predictions(samples, items, names, label_field)
    header = new_header(
        samples,
        compute_difficulty,
        items.target,
        key,
        "difficulty",
        predictions=names,
        label_field=label_field,
    )
    field = Field(f"{header.prefix}_share_right", f"The share of {len(names)} models that got it right")
    check_can_save(samples, header, {items.target: [field]})

    with reporting(progress) as report:
        right = np.empty((len(names), len(items)), np.float32)
        for done, name in enumerate(names):
            report("Reading predictions", done / len(names))
            right[done] = _read_right(samples, items, name, label_field)
        complete = np.isfinite(right).all(axis=0)
        if not complete.any():
            raise TooFewError(
                "No sample has a label and a prediction of every model. Run them on the same samples."
            )
        totals = right[:, complete].sum(axis=0, dtype=float)
        body = Body(
            details={
                "counts": np.bincount((totals + 0.5).astype(int), minlength=len(names) + 1).tolist(),
                "accuracy": right[:, complete].mean(axis=1, dtype=float).tolist(),
            },
            skipped={str(items.ids[at]): INCOMPLETE for at in np.flatnonzero(~complete).tolist()},
        )
        scored = items.take(np.flatnonzero(complete))
        return DifficultyRun.save_columns(
            samples, header, body, scored, [field], [totals / len(names)], report
        )


def _check_predictions(samples: SampleCollection, items: Items, names: list[str], label_field: str) -> None:
    fields = [] if items.target.labels else fields_of_type(samples, CLASSES)
    evaluations = [find_evaluation(samples, key) for key in evaluation_keys(samples)]
    keys = [
        one.key for one in evaluations if one.kind != "regression" and one.judges(items.target.label_field)
    ]
    usable = [name for name in [*fields, *keys] if name != label_field]
    remedy = f"Choose among: {', '.join(usable)}." if usable else "Add each with apply_model()."
    if unusable := [name for name in names if name not in usable]:
        raise InputError(f"'{unusable[0]}' holds no predictions or evaluation of these items. {remedy}")
    if len(names) < 2:
        raise InputError(
            f"Difficulty needs the predictions of two or more models, and got {len(names)}. {remedy}"
        )
    if set(names) & set(fields):
        check_label_field(samples, label_field, CLASSES)


def _read_right(samples: SampleCollection, items: Items, name: str, label_field: str) -> np.ndarray:
    """Give 1 where a model was right, 0 where it was wrong or abstained, and NaN where that is not known."""
    if name not in fields_of_type(samples, CLASSES):
        return 1 - read_errors(samples, items, find_evaluation(samples, name))
    rows = zip(*(read_first(samples, items, path) for path in (label_field, name, f"{name}.id")), strict=True)
    return np.array([np.nan if None in (truth, ran) else truth == guess for truth, guess, ran in rows], float)
