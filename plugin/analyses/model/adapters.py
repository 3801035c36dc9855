"""One face for the three kinds of model: a timm name, a torch module and a FiftyOne model."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection
from PIL import Image
from pydantic import BeforeValidator

from ...core.errors import InputError
from ...core.images import resize, with_channels
from ...core.model.classes import Classes
from ...core.model.positions import Detect
from ...core.runtime.progress import Report
from ...runs.declaration import Choices, Prominent
from ...runs.options import Size, height_and_width, sides_between
from ...store.attributes import find_attribute
from ...store.internals import root_dataset
from ...store.items import Items
from ...store.outcomes import read_first
from ...store.targets import Target
from ..components.embeddings import DEFAULT_MODEL
from ..zoo import is_zoo_name, load_zoo_model

if TYPE_CHECKING:
    from ...core.model.networks import Network

NO_LABEL = "It has no label. Give it one."
UNKNOWN_LABEL = "Its label is not among the model's classes. Rename it with map_labels()."
NOT_FINITE = "The model's output for it is not finite. Check the model's weights."
GUESSED = (
    "The model does not name its classes, so its outputs were taken to follow the dataset's classes, or else "
    "its sorted labels. If they do not, give classes=[...]."
)


def _split_commas(names: Any) -> Any:
    return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names


Names = Annotated[str | list[str] | None, BeforeValidator(_split_commas)]
"""A list, which a form or a command may give as text with commas."""

ClassifierOption = Annotated[str | fo.Model | Any, Choices(lambda _: [DEFAULT_MODEL], open=True), Prominent()]
InputSize = Annotated[Size | None, sides_between(1, 4096)]


@dataclass(frozen=True)
class Answers:
    """The items whose label a model knows, and why each other, by position, is left out.

    Attributes:
        labels: The distinct labels, sorted.
        outputs: For each label, the model's outputs that count as right.
        truth: For each item, the position of its label, or -1.
        skipped: The reason for each -1.
    """

    labels: list[str]
    outputs: list[list[int]]
    truth: np.ndarray
    skipped: dict[int, str]

    @classmethod
    def read(cls, samples: SampleCollection, items: Items, label_field: str, classes: Classes) -> Answers:
        given = read_first(samples, items, label_field)
        outputs = classes.match(Counter(label for label in given if label is not None))
        positions = {label: position for position, label in enumerate(sorted(outputs))}
        skipped = {
            index: NO_LABEL if label is None else UNKNOWN_LABEL
            for index, label in enumerate(given)
            if label not in positions
        }
        truth = np.array([positions.get(label, -1) for label in given])
        return cls(list(positions), [outputs[label] for label in positions], truth, skipped)


def classes_of(
    model: Any, named: Any, samples: SampleCollection, items: Items, label_field: str | None
) -> Classes | None:
    """Find what a model's outputs stand for, without loading it. Only a `label_field` forces a guess."""
    if isinstance(model, fo.Model):
        named = named or getattr(model, "classes", None)
        if named is None:
            raise InputError(
                f"This {type(model).__name__} does not list its classes. Give them as classes=[...]."
            )
        return Classes(list(map(str, named)))

    from ...core.model.networks import timm_classes  # Loads torch.

    own = timm_classes(model if isinstance(model, str) else _checked_module(model))
    if named or own or not label_field:
        return Classes(named) if named else own
    if isinstance(model, str):
        raise InputError(
            f"timm names no classes for '{model}'. Choose a classifier, such as {DEFAULT_MODEL}."
        )
    dataset, attribute = root_dataset(samples), find_attribute(samples, items.target, label_field)
    path = (items.target if attribute.on_label else Target(items.target.frames)).path(attribute.stored_path)
    listed = dataset.classes.get(label_field) or dataset.default_classes
    return Classes(list(listed or dataset.distinct(path)), guessed=True)


def check_outputs(probabilities: np.ndarray, classes: Classes) -> None:
    """Refuse a model whose outputs cannot be the classes that it was taken to have."""
    if probabilities.shape[1] != len(classes.names):
        raise InputError(
            f"The model has {probabilities.shape[1]} outputs, and {len(classes.names):,} classes are known. "
            "Name each output, in order, with classes=[...]."
        )


class FiftyOneClassifier:
    """A FiftyOne model, used like a `Network`. It does its own resizing, so images are passed whole."""

    revision = None  # Only the weights of a timm name have a known commit.

    def __init__(self, model: fo.Model, classes: Classes, size: tuple[int, int] | None) -> None:
        self.model, self.classes, self.size = model, classes, size

    def frame(self, pixels: np.ndarray, whole: bool = False) -> np.ndarray:
        return with_channels(resize(pixels, self.size) if self.size else pixels, 3)

    def probabilities(self, images: list[np.ndarray]) -> np.ndarray:
        return np.array([self._spread(_predict(self.model, image, fo.Classification)) for image in images])

    def _spread(self, prediction: fo.Classification | None) -> np.ndarray:
        """Without logits, all that is known is the confidence in one class."""
        if prediction is not None and prediction.logits is not None:
            odds = np.exp(prediction.logits - np.max(prediction.logits))
            return (odds / odds.sum()).astype(np.float32)
        probabilities = np.zeros(len(self.classes.names), np.float32)
        if prediction is not None and prediction.label is not None:
            probabilities[self.classes.outputs_of(prediction.label)[:1]] = prediction.confidence or 1
        return probabilities


@contextmanager
def open_classifier(
    model: Any, classes: Classes | None, size: Any, report: Report
) -> Iterator[Network | FiftyOneClassifier]:
    """Load a classifier, or borrow a loaded one and leave it as it was."""
    report("Loading the model", 0.0)
    size = size and height_and_width(size)
    if isinstance(model, fo.Model) and classes:
        logits = {"store_logits": True} if getattr(model, "has_logits", False) else {}
        with model, fo.core.utils.SetAttributes(model, **logits):
            yield FiftyOneClassifier(model, classes, size)
    else:
        from ...core.model.networks import opened

        with opened(model, size, report) as network:
            yield network


def check_detector(model: Any, named: Any, class_name: str) -> None:
    """Refuse a model that cannot be a detector of a class, without loading it."""
    if isinstance(model, str):
        if not is_zoo_name(model):
            raise InputError(
                f"'{model}' is not a FiftyOne zoo model, and timm has no detectors. "
                "Choose one such as faster-rcnn-resnet50-fpn-coco-torch."
            )
    elif not isinstance(model, fo.Model):
        _checked_module(model)
        if not named:
            raise InputError(
                "A torch detector gives numbers as labels. Name them, in order, with classes=[...]."
            )
    if named := named or getattr(model, "classes", None):
        Classes(list(map(str, named))).match({class_name: 1})


@contextmanager
def open_detector(model: Any, named: Any, class_name: str, report: Report) -> Iterator[Detect]:
    """Load or borrow a detector that has passed `check_detector`, to find one class."""
    report("Loading the model", 0.0)
    if isinstance(model, str):
        model = load_zoo_model(model)
        check_detector(model, named, class_name)
    if isinstance(model, fo.Model):
        with model:
            yield partial(_detect, model, Classes([class_name]))
    else:
        from ...core.model.networks import detections, evaluating

        with evaluating(model):
            yield partial(detections, model, outputs=Classes(named).outputs_of(class_name))


def _detect(model: fo.Model, wanted: Classes, image: np.ndarray) -> np.ndarray:
    found = _predict(model, image, fo.Detections)
    rows = [
        [*detection.bounding_box, 1 if detection.confidence is None else detection.confidence]
        for detection in (found.detections if found else [])
        if wanted.outputs_of(detection.label or "")
    ]
    boxes = np.array(rows, float).reshape(-1, 5)
    boxes[:, 2:4] += boxes[:, :2]
    return boxes


def _predict(model: fo.Model, image: np.ndarray, label_type: type) -> Any:
    # As in `apply_model`, torch models get Pillow images, which their transforms may need, and others arrays.
    is_torch = isinstance(model, fo.core.models.TorchModelMixin)
    prediction = model.predict(Image.fromarray(image) if is_torch else image)
    if not isinstance(prediction, label_type | None):
        raise InputError(
            f"This {type(model).__name__} predicts {type(prediction).__name__}, and {label_type.__name__} is "
            "needed. Choose another model."
        )
    return prediction


def _checked_module(model: Any) -> Any:
    import torch

    if not isinstance(model, torch.nn.Module):
        raise InputError(
            f"A {type(model).__name__} is not a model. Give a timm name, a torch module or a FiftyOne model."
        )
    return model
