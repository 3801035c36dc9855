"""How many checkpoints or models get each sample right (Alsallakh et al., section 2.5)."""

from functools import partial
from itertools import pairwise
from typing import Annotated

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.errors import IncompleteError, InputError, TooFewError
from ...figures.model import count_figure
from ...figures.report import TextTable
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key, PatchesField
from ...runs.run import Run
from ...store.fields import Field
from ...store.items import Items, check_label_field, fields_of_type, first_items, list_items
from ...store.outcomes import Evaluation, evaluation_keys, find_evaluation, read_errors, read_first
from ...store.records import Body
from .adapters import Names

CLASSES = (fo.Classification,)
INCOMPLETE = "It has no label, or not every model has been run on it. Fill in what is missing."
PARTIAL_BANDS = 4


class DifficultyRun(Run):
    """How many of several models got each item right."""

    @property
    def counts(self) -> list[int]:
        """How many items none of the models got right, how many one did, and so on up to all of them.

        With `partial_credit`, the counts between the first and the last are of `bands` of the share instead.
        """
        return self.body.details["counts"]

    @property
    def partial_credit(self) -> bool:
        """Whether a model got some item partly right, as when it finds some of an image's objects."""
        return self.body.details.get("partial_credit", False)

    @property
    def bands(self) -> list[tuple[float, float]]:
        """The shares that each of the inner `counts` lies between, with `partial_credit`."""
        return list(pairwise(np.linspace(0, 1, len(self.counts) - 1).tolist()))

    @property
    def easy(self) -> float:
        """The share of the items that every model got wholly right."""
        return self.counts[-1] / sum(self.counts)

    @property
    def impossible(self) -> float:
        """The share of the items that no model got right, even in part."""
        return self.counts[0] / sum(self.counts)

    @property
    def accuracy(self) -> dict[str, float]:
        """The accuracy of each model on these items, with any partial credit."""
        return dict(zip(self.options["predictions"], self.body.details["accuracy"], strict=True))

    @property
    def headline(self) -> str:
        return f"{self.easy:.0%} are easy and {self.impossible:.0%} impossible"

    def tables(self) -> dict[str, TextTable]:
        columns = ["Model", "Mean share right" if self.partial_credit else "Accuracy"]
        rows = [[name, f"{rate:.1%}"] for name, rate in self.accuracy.items()]
        return {"Each model": TextTable(columns, rows)}

    def figure(self) -> go.Figure:
        """Draw the histogram from impossible to easy."""
        if self.partial_credit:
            bands = [f"{100 * low:.0f}–{high:.0%}" for low, high in self.bands]
            return count_figure(
                self.counts, ["0%: impossible", *bands, "100%: easy"], "Share right, over all models"
            )
        ticks = ["0: impossible", *map(str, range(1, len(self.counts) - 1)), f"{len(self.counts) - 1}: easy"]
        return count_figure(self.counts, ticks, "Models that got it right")


def _evaluations(samples: SampleCollection) -> list[Evaluation]:
    """List the evaluations that say what is right or wrong, which those of regressions do not."""
    evaluations = [find_evaluation(samples, key) for key in evaluation_keys(samples)]
    return [one for one in evaluations if one.kind != "regression"]


def _prediction_choices(samples: SampleCollection) -> list[str]:
    evaluations = _evaluations(samples)
    truths = {"ground_truth", *(one.truth for one in evaluations)}
    fields = [path for path in fields_of_type(samples, CLASSES) if path not in truths]
    return list(dict.fromkeys([*fields, *(one.key for one in evaluations)]))


def _check(
    samples: SampleCollection, predictions: Names, label_field: str, patches_field: str | None
) -> Outputs:
    items = first_items(samples, patches_field)
    names = list(dict.fromkeys(predictions or []))
    _check_predictions(samples, items, names, label_field)
    field = Field(
        "share_right", f"The share of {len(names)} models that got it right, with any partial credit"
    )
    return Outputs("difficulty", items.target, [field], resolved={"predictions": names})


@declared
@checked_by(_check)
def compute_difficulty(
    samples: SampleCollection,
    predictions: Annotated[Names, Choices(_prediction_choices, many=True), Prominent()],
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
        predictions: Two or more fields of classifications, or keys of evaluations.
        label_field: The true classes, to compare fields of classifications with.
        patches_field: The true objects of evaluations of detections, to score each by how often it was found.
        key: The prefix of the field. By default difficulty.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its field holds the share that got each item right: 0 is impossible, and 1 is easy.
    """
    with new_run(compute_difficulty, locals()) as draft:
        items, names = list_items(samples, patches_field), draft.header.options["predictions"]
        right = np.empty((len(names), len(items)))
        for done, name in enumerate(names):
            draft.report("Reading predictions", done / len(names))
            right[done] = _read_right(samples, items, name, label_field)
        complete = np.isfinite(right).all(axis=0)
        if not complete.any():
            raise TooFewError(
                "No sample has a label and a prediction of every model. Run them on the same samples."
            )
        right = right[:, complete]
        shares = right.mean(axis=0)
        partial_credit = not np.isin(right, (0, 1)).all()
        if partial_credit:
            counts = _count_by_band(shares)
        else:
            counts = np.bincount(right.sum(axis=0).astype(int), minlength=len(names) + 1)
        body = Body(
            details={
                "counts": counts.tolist(),
                "accuracy": right.mean(axis=1).tolist(),
                "partial_credit": partial_credit,
            },
            skipped={str(items.ids[index]): INCOMPLETE for index in np.flatnonzero(~complete).tolist()},
        )
        scored = items.take(np.flatnonzero(complete))
        return draft.save_columns(DifficultyRun, body, scored, [shares])


def _count_by_band(shares: np.ndarray) -> np.ndarray:
    """Count the shares of exactly 0, those in each band, which includes its lower edge, and those of 1."""
    partly = shares[(shares > 0) & (shares < 1)]
    in_bands, _ = np.histogram(partly, PARTIAL_BANDS, range=(0, 1))
    return np.array([np.sum(shares == 0), *in_bands, np.sum(shares == 1)])


def _check_predictions(samples: SampleCollection, items: Items, names: list[str], label_field: str) -> None:
    fields = [] if items.target.labels else fields_of_type(samples, CLASSES)
    keys = [one.key for one in _evaluations(samples) if one.judges(items.target.label_field)]
    usable = [name for name in [*fields, *keys] if name != label_field]
    remedy = f"Choose among: {', '.join(usable)}." if usable else "Add each with apply_model()."
    if unusable := [name for name in names if name not in usable]:
        raise InputError(f"'{unusable[0]}' holds no predictions or evaluation of these items. {remedy}")
    if len(names) < 2:
        raise IncompleteError(
            f"Difficulty needs the predictions of two or more models, and got {len(names)}. {remedy}"
        )
    if set(names) & set(fields):
        check_label_field(samples, label_field, CLASSES)


def _read_right(samples: SampleCollection, items: Items, name: str, label_field: str) -> np.ndarray:
    """Give how right a model was, from 0 if wrong or silent to 1, and NaN where that is not known."""
    if name not in fields_of_type(samples, CLASSES):
        return 1 - read_errors(samples, items, find_evaluation(samples, name))
    rows = zip(*(read_first(samples, items, path) for path in (label_field, name, f"{name}.id")), strict=True)
    return np.array([np.nan if None in (truth, ran) else truth == guess for truth, guess, ran in rows], float)
