"""How a classifier depends on colour and orientation (Alsallakh et al., Table 1 and Figure 12)."""

import json
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches

from ...core.errors import InputError, TooFewError
from ...core.images import ImageReader
from ...core.model.classes import Classes
from ...core.model.hierarchy import Branch, Tree, found_tree, given_tree
from ...core.model.perturbations import PERTURBATIONS, perturb
from ...core.model.statistics import paired_p_value, wilson_interval
from ...core.model.tally import NO_CLASS, Tally
from ...core.runtime.progress import Report
from ...core.words import counted
from ...figures.model_classes import accuracy_figure, confusion_figure, icicle_figure
from ...figures.report import TextTable
from ...runs.declaration import Choices, Progress, Prominent, Unrecorded, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key, PatchesField
from ...runs.run import Run, reasons_by_id
from ...store.fields import Field
from ...store.items import CROPPABLE, check_label_field, fields_of_type, first_items, list_items
from ...store.records import Body
from . import adapters

LABELLED = (fo.Classification, *CROPPABLE)
IMAGES_A_BATCH = 4
MOST_LABELS = 5000
CONFUSIONS = "Confusions of the unchanged images, in the same order"
NO_BETTER_THAN_CHANCE = (
    "The model does no better than chance on the unchanged images. Check the order of its classes, and that "
    "a torch module does its own normalisation."
)


class SensitivityRun(Run):
    """A classifier's accuracy under each perturbation, overall and by class."""

    @property
    def labels(self) -> list[str]:
        """The dataset's labels that the model knows, sorted."""
        return self.body.details["labels"]

    @property
    def count(self) -> int:
        """How many images were classified."""
        return int(self.body.arrays["counts"].sum())

    @property
    def accuracy(self) -> dict[str, float]:
        """The top-1 accuracy under each perturbation: `run.accuracy["red_to_others"]`."""
        rates = self.body.arrays["right"].sum(axis=1) / self.count
        return dict(zip(PERTURBATIONS, rates.tolist(), strict=True))

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% Wilson interval of each accuracy."""
        return {
            name: tuple(wilson_interval(rate, self.count).tolist()) for name, rate in self.accuracy.items()
        }

    @property
    def class_accuracy(self) -> dict[str, dict[str, float]]:
        """The accuracy of each class under each perturbation: `run.class_accuracy["greyscale"]["lemon"]`."""
        counts = self.body.arrays["counts"].tolist()
        return {
            name: {
                label: hits / count
                for label, hits, count in zip(self.labels, row, counts, strict=True)
                if count
            }
            for name, row in zip(PERTURBATIONS, self.body.arrays["right"].tolist(), strict=True)
        }

    @cached_property
    def tree(self) -> Tree:
        """The hierarchy of the classes, whose order holds positions in `labels`."""
        return Tree(self.body.details["order"], [Branch(*branch) for branch in self.body.details["branches"]])

    def labels_in(self, branch: Branch) -> list[str]:
        """List the classes in a branch of `tree`."""
        return [self.labels[index] for index in self.tree.order[branch.start : branch.stop]]

    def p_value(self, first: str, second: str = "baseline") -> float:
        """Test whether two accuracies differ. Both are of the same images, which their intervals ignore."""
        both, a, b = self.body.arrays["both_right"], _position(first), _position(second)
        return paired_p_value(both[a, a] - both[a, b], both[b, b] - both[a, b])

    @property
    def most_harmful(self) -> str:
        """The perturbation that costs the most accuracy."""
        return min(list(PERTURBATIONS)[1:], key=self.accuracy.__getitem__)

    @property
    def headline(self) -> str:
        noun = "object" if self.header.target.labels else "image"
        return f"{self.options['model']} on {counted(self.count, noun)}"

    def tables(self) -> dict[str, TextTable]:
        rows = []
        for name, rate in self.accuracy.items():
            low, high = self.intervals[name]
            rows.append(
                [PERTURBATIONS[name].title, f"{rate:.1%}", f"{low:.1%} to {high:.1%}", self._change(name)]
            )
        return {"": TextTable(["Images", "Accuracy", "95% interval", "Change"], rows)}

    def _change(self, name: str) -> str:
        if name == "baseline":
            return ""
        points = 100 * (self.accuracy[name] - self.accuracy["baseline"])
        return f"{points:+.1f} points" + ("" if self.p_value(name) < 0.05 else ", within chance")

    def figures(self) -> dict[str, go.Figure]:
        return {
            "Accuracy": self.figure(),
            f"{PERTURBATIONS[self.most_harmful].title}, by class": self.hierarchy_figure(self.most_harmful),
            CONFUSIONS: self.confusion_figure(),
        }

    def figure(self) -> go.Figure:
        """Draw each accuracy with its interval (Table 1)."""
        return accuracy_figure(self.accuracy, self.intervals)

    def hierarchy_figure(self, perturbation: str = "greyscale", root: int = 0) -> go.Figure:
        """Draw `tree` from its branch number `root`, coloured by the accuracy lost (Figure 12)."""
        right = self.body.arrays["right"]
        return icicle_figure(
            self.tree, root, self.body.arrays["counts"], right[0], right[_position(perturbation)]
        )

    def confusion_figure(self, root: int = 0) -> go.Figure:
        """Draw the confusion matrix of the unchanged images, in the order of `hierarchy_figure`."""
        arrays, titles = self.body.arrays, self.body.details["titles"]
        return confusion_figure(self.tree, root, titles, arrays["counts"], arrays["confusions"])


def _check(
    samples: SampleCollection,
    model: Any,
    label_field: str,
    classes: adapters.Names,
    hierarchy: Any,
    patches_field: str | None,
) -> Outputs:
    has_objects = label_field in fields_of_type(samples, CROPPABLE)
    items = first_items(samples, patches_field or (label_field if has_objects else None))
    check_label_field(samples, label_field, LABELLED)
    adapters.classes_of(model, classes, samples, items, label_field)
    _read_hierarchy(hierarchy)
    return Outputs("sensitivity", items.target, _fields())


@declared
@checked_by(_check)
def compute_sensitivity(
    samples: SampleCollection,
    model: adapters.ClassifierOption,
    label_field: Annotated[
        str, Choices(partial(fields_of_type, label_types=LABELLED)), Prominent()
    ] = "ground_truth",
    *,
    classes: adapters.Names = None,
    hierarchy: Annotated[str | Any, Unrecorded()] = None,
    size: adapters.InputSize = None,
    patches_field: PatchesField = None,
    key: Key = None,
    progress: Progress = None,
) -> SensitivityRun:
    """Measure how a classifier's accuracy depends on each colour channel and on rotation.

    Args:
        samples: A dataset or view.
        model: A timm name, which is downloaded once. In Python, also a torch module or a FiftyOne model.
        label_field: The true classes. For a field of objects, their crops are classified.
        classes: The names of the model's outputs in order, if it does not know them.
        hierarchy: Groups of labels, as nested dicts and lists or a JSON file of them. By default they are
            found from the model's confusions.
        size: The side, or the height and width, of the model's input. By default its own, or else 224.
        patches_field: A field of detections or polylines, to classify the objects' crops.
        key: The prefix of the fields. By default sensitivity.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold each image's drop in confidence under each perturbation.
    """
    with new_run(compute_sensitivity, locals()) as draft:
        items, report = list_items(samples, draft.header.target.label_field), draft.report
        known = adapters.classes_of(model, classes, samples, items, label_field)
        assert known  # With a label field, there is always at least a guess.
        answers = adapters.Answers.read(samples, items, label_field, known)
        _check_label_count(len(answers.labels), label_field)
        tree = None if hierarchy is None else given_tree(_read_hierarchy(hierarchy), answers.labels)
        labelled = np.flatnonzero(answers.truth >= 0)
        reader, tally = ImageReader(items.take(labelled).sources), Tally(answers.outputs)
        with adapters.open_classifier(model, known, size, report) as classifier:
            results = _classify(reader, classifier, known, answers.truth[labelled], tally, report)
        failed = dict.fromkeys(set(reader.kept.tolist()) - set(results), adapters.NOT_FINITE) | reader.skipped
        skipped = reasons_by_id(
            items, {int(labelled[index]): why for index, why in failed.items()} | answers.skipped
        )
        scored = labelled[list(results)]
        confidences, taken_for = map(np.array, zip(*results.values(), strict=True))
        columns: list[Any] = [
            *(confidences[:, :1] - confidences[:, 1:]).T,
            confidences[:, 0],
            [answers.labels[label] for label in answers.truth[scored]],
            [None if label == NO_CLASS else answers.labels[label] for label in taken_for],
        ]
        titles = list(map(known.title_of, answers.labels))
        tree = tree or found_tree(tally.soft_confusion(), titles)
        body = Body(
            details={
                "labels": answers.labels,
                "titles": titles,
                "order": tree.order,
                "branches": tree.branches,
                "revision": classifier.revision,
            },
            arrays=tally.to_arrays(),
            skipped=skipped,
            notes=[*reader.notes, *_doubts(tally, known)],
        )
        return draft.save_columns(SensitivityRun, body, items.take(scored), columns)


def _classify(
    reader: ImageReader, classifier: Any, classes: Classes, truth: np.ndarray, tally: Tally, report: Report
) -> dict[int, tuple[np.ndarray, int]]:
    """Classify every version of each image from one decode. Give what `Tally.add` says of it, by position."""
    images = reader.map(
        lambda picture: (picture.position, *perturb(classifier.frame(picture.pixels))),
        min_size=classifier.size and tuple(2 * side for side in classifier.size),
    )
    results = {}
    for batch in iter_batches(images, IMAGES_A_BATCH if classifier.size else 1):
        probabilities = classifier.probabilities(
            [version for _, versions, _ in batch for version in versions]
        )
        adapters.check_outputs(probabilities, classes)
        for position, versions, rows in batch:
            own, probabilities = np.split(probabilities, [len(versions)])
            if np.isfinite(own).all():
                results[position] = tally.add(int(truth[position]), own[rows])
        report("Classifying images", (position + 1) / len(truth))
    return results


def _fields() -> list[Field]:
    drops = [
        Field(name, f"{change.title}: how far the confidence in the true class falls")
        for name, change in list(PERTURBATIONS.items())[1:]
    ]
    return [
        *drops,
        Field("confidence", "The confidence in the true class, on the unchanged image"),
        Field("label", "The class that the model was tested against", fo.StringField),
        Field(
            "prediction",
            "The class that the model chose, if it is among the labels",
            fo.StringField,
        ),
    ]


def _doubts(tally: Tally, classes: Classes) -> Iterator[str]:
    right, count = tally.right[0].sum(), tally.counts.sum()
    if classes.guessed and not right:
        raise InputError(f"The model got none of {count:,} images right. {adapters.GUESSED}")
    if classes.guessed:
        yield adapters.GUESSED
    if right / count <= 1 / len(classes.names):
        yield NO_BETTER_THAN_CHANCE


def _check_label_count(count: int, label_field: str) -> None:
    if not count:
        raise TooFewError(f"Nothing here has a label in '{label_field}'. Choose another field or view.")
    if count > MOST_LABELS:
        raise InputError(
            f"There are {count:,} classes, and the limit is {MOST_LABELS:,}. Choose a view with fewer."
        )


def _read_hierarchy(hierarchy: Any) -> Any:
    if not isinstance(hierarchy, str | Path):
        return hierarchy
    try:
        return json.loads(Path(hierarchy).expanduser().read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"The hierarchy '{hierarchy}' could not be read: {error}. "
            'Give a JSON file such as {"animal": ["cat", "dog"]}.'
        ) from error


def _position(perturbation: str) -> int:
    if perturbation not in PERTURBATIONS:
        raise InputError(
            f"There is no perturbation '{perturbation}'. Choose one of: {', '.join(PERTURBATIONS)}."
        )
    return list(PERTURBATIONS).index(perturbation)
