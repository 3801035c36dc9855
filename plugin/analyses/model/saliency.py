"""Where a classifier looks, against where the annotations are (Alsallakh et al., Figure 11)."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any, Literal

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches

from ...core.density.layers import paint
from ...core.density.masks import is_background
from ...core.errors import InputError, missing_extra
from ...core.images import ImageReader
from ...core.images.boxes import clip_box
from ...core.images.heatmaps import to_heatmap
from ...core.model.agreement import Agreement, agreement
from ...core.model.classes import Classes
from ...core.runtime.progress import Report
from ...figures.model import count_figure
from ...figures.report import TextTable
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key, PatchesField
from ...runs.run import Run, reasons_by_id
from ...store.fields import Field
from ...store.heatmaps import heatmap_field, stored_heatmap
from ...store.items import Items, check_label_field, fields_of_type, first_items, list_items
from ...store.records import Body
from ...store.shapes import SHAPED, ShapeReader
from . import adapters

SIDE = 32
"""Of a heatmap, which then takes under a kilobyte. The App stretches it over its image."""

IMAGES_A_BATCH = 4
BINS = 10
SCORES = {
    "iou": "IoU of the salient and the annotated area",
    "truth_coverage": "Share of the annotated area that is salient",
    "coverage": "Share of the salient area that is annotated",
}
TITLES = {"coverage": "Saliency coverage", "truth_coverage": "Truth coverage", "iou": "IoU"}
READINGS = {
    "coverage": "Where it is low, the model looks outside the annotations: at context, or at a shortcut.",
    "truth_coverage": "Where it is low, the model needs only a part of what is annotated.",
    "iou": "Where it is high, the model looks at what is annotated and at little else.",
}
HEATMAP = heatmap_field("map", "Where the model looks")


class SaliencyRun(Run):
    """A heatmap on each image, and how well those match the annotations."""

    edges = (np.arange(BINS + 1) / BINS).tolist()
    """Of the histograms' bins."""

    @property
    def method(self) -> str:
        """The method that was used, which is never "auto"."""
        return self.body.details["method"]

    @property
    def means(self) -> dict[str, float]:
        """The mean "iou", "truth_coverage" and "coverage" of the annotated images, if there are any."""
        return self.body.details["means"]

    @property
    def chance_coverage(self) -> float | None:
        """The mean coverage of a model that looks anywhere: the share of the frame that is annotated."""
        return self.body.details["chance_coverage"]

    @property
    def headline(self) -> str:
        return f"Where {self.options['model']} looks, by {self.method.replace('grad_cam', 'Grad-CAM')}"

    def tables(self) -> dict[str, TextTable]:
        if not self.means:
            return {}
        chance = {"coverage": f" Looking anywhere would give {self.chance_coverage:.2f}."}
        rows = [
            [title, f"{self.means[score]:.2f}", READINGS[score] + chance.get(score, "")]
            for score, title in TITLES.items()
        ]
        return {"Agreement with the annotations": TextTable(["Score", "Mean", "How to read it"], rows)}

    def figures(self) -> dict[str, go.Figure]:
        return {title: self.figure(score) for score, title in TITLES.items() if self.means}

    def figure(self, score: str = "coverage") -> go.Figure:
        """Draw the histogram of one of the three scores."""
        if score not in SCORES:
            raise InputError(f"There is no score '{score}'. Choose one of: {', '.join(SCORES)}.")
        ticks = [f"{low:.1f}–{low + 1 / BINS:.1f}" for low in self.edges[:-1]]
        return count_figure(self.body.details["histograms"][score], ticks, SCORES[score])


def _check(
    samples: SampleCollection,
    model: Any,
    annotations: str | None,
    label_field: str | None,
    method: str,
    classes: adapters.Names,
    patches_field: str | None,
) -> Outputs:
    items = first_items(samples, patches_field)
    _check_method(model, method)
    on_crops = items.target.label_field
    if on_crops and annotations not in (None, on_crops):
        raise InputError(f"Crops of '{on_crops}' are scored against their own masks. Leave out annotations.")
    annotations = annotations or on_crops
    if annotations:
        check_label_field(samples, annotations, SHAPED)
    if label_field and label_field != on_crops:
        check_label_field(samples, label_field, (fo.Classification,))
    adapters.classes_of(model, classes, samples, items, label_field)
    scores = [Field(name, meaning) for name, meaning in SCORES.items() if annotations]
    fields = scores if on_crops else [*scores, HEATMAP]
    return Outputs("saliency", items.target, fields, resolved={"annotations": annotations})


@declared
@checked_by(_check)
def compute_saliency(
    samples: SampleCollection,
    model: adapters.ClassifierOption,
    annotations: Annotated[
        str | None, Choices(partial(fields_of_type, label_types=SHAPED)), Prominent()
    ] = None,
    *,
    label_field: Annotated[
        str | None, Choices(partial(fields_of_type, label_types=(fo.Classification,)))
    ] = None,
    method: Literal["auto", "grad_cam", "gradients", "occlusion"] = "auto",
    classes: adapters.Names = None,
    size: adapters.InputSize = None,
    patches_field: PatchesField = None,
    key: Key = None,
    progress: Progress = None,
) -> SaliencyRun:
    """Show where a classifier looks, and score how well that matches the annotations.

    Args:
        samples: A dataset or view.
        model: A timm name, which is downloaded once. In Python, also a torch module or a FiftyOne model.
        annotations: A field of boxes, polygons or masks that mark where the model ought to look.
        label_field: The class to explain on each image. By default, the one that the model predicts.
        method: Auto takes Grad-CAM for a convolutional network, gradients for another, and occlusion, which
            costs 50 passes an image, for a FiftyOne model.
        classes: The names of the model's outputs in order, if it does not know them.
        size: The side, or the height and width, of the model's input. By default its own, or else 224.
        patches_field: A field of objects, to score each one's crop against its own mask. They get no heatmap.
        key: The prefix of the fields. By default saliency.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold the heatmap, the IoU and the two coverages.
    """
    with new_run(compute_saliency, locals()) as draft:
        items, report = list_items(samples, patches_field), draft.report
        annotations = draft.header.options["annotations"]
        shapes = ShapeReader(samples, annotations, (SIDE, SIDE)) if annotations else None
        known = adapters.classes_of(model, classes, samples, items, label_field)
        answers = adapters.Answers.read(samples, items, label_field, known) if known and label_field else None
        report("Reading labels", 0.0)
        annotated = _annotated(shapes, items, report) if shapes else {}
        unlabelled = answers.skipped if answers else {}
        tried = np.delete(np.arange(len(items)), list(unlabelled))
        targets = answers and [answers.outputs[label][0] for label in answers.truth[tried]]
        reader = ImageReader(items.take(tried).sources)
        with adapters.open_classifier(model, known, size or _default_size(model), report) as classifier:
            used = _choose_method(classifier) if method == "auto" else method
            maps = list(_heatmaps(reader, classifier, used, targets, known if answers else None, report))
        skipped = reasons_by_id(
            items, {int(tried[index]): why for index, why in reader.skipped.items()} | unlabelled
        )
        items = items.take(tried[reader.kept])
        nothing = np.zeros((SIDE, SIDE), np.float16)
        truths = [annotated.get(id_, nothing) for id_ in items.ids]
        agreements = np.array(
            [agreement(values, truth.astype(float)) for values, truth in zip(maps, truths, strict=True)]
        )
        columns: list[Any] = list(agreements.T) if shapes else []
        if not items.target.labels:
            columns.append(list(map(stored_heatmap, maps)))
        notes = [*reader.notes, *_notes(known, maps)]
        body = Body(
            {"method": used, "revision": classifier.revision, **_summary(agreements, truths)},
            skipped=skipped,
            notes=notes,
        )
        return draft.save_columns(SaliencyRun, body, items, columns)


def _check_method(model: Any, method: str) -> None:
    if not find_spec("captum"):
        raise InputError(missing_extra("Saliency", "saliency"))
    if isinstance(model, fo.Model) and method not in ("auto", "occlusion"):
        raise InputError(
            f"method='{method}' needs gradients, which a FiftyOne model does not give. "
            "Use method='occlusion', or pass the torch module."
        )


def _default_size(model: Any) -> int | None:
    """A FiftyOne model takes any size, but images must share one to be occluded together."""
    return 224 if isinstance(model, fo.Model) else None


def _choose_method(classifier: Any) -> str:
    from ...core.model.attribution import pooling_layer

    if isinstance(classifier, adapters.FiftyOneClassifier):
        return "occlusion"
    return "grad_cam" if pooling_layer(classifier) else "gradients"


def _heatmaps(
    reader: ImageReader, classifier: Any, method: str, targets: Any, classes: Classes | None, report: Report
) -> Iterator[np.ndarray]:
    """Yield the heatmap of each readable image, for its entry in `targets` or else its predicted class."""
    from ...core.model import attribution

    explain = partial(
        getattr(attribution, method), classifier.probabilities if method == "occlusion" else classifier
    )
    # Whole rather than cropped, so that the map lies over the image and its annotations.
    framed = reader.map(
        lambda picture: (picture.position, classifier.frame(picture.pixels, whole=True)),
        min_size=tuple(2 * side for side in classifier.size),
    )
    for batch in iter_batches(framed, 1 if method == "occlusion" else IMAGES_A_BATCH):
        positions, images = zip(*batch, strict=True)
        probabilities = classifier.probabilities(list(images))
        if classes:
            adapters.check_outputs(probabilities, classes)
        wanted = [targets[index] for index in positions] if targets else probabilities.argmax(axis=1).tolist()
        yield from (to_heatmap(values, SIDE) for values in explain(np.array(images), wanted))
        report("Computing saliency", (positions[-1] + 1) / len(reader.sources))


def _annotated(shapes: ShapeReader, items: Items, report: Report) -> dict[ObjectId, np.ndarray]:
    """Paint the share of each cell that is annotated, for each image, or each crop, that has a shape."""
    boxes = {id_: source.box for id_, source in zip(items.ids, items.sources, strict=True)}
    painted: dict[ObjectId, np.ndarray] = defaultdict(lambda: np.zeros((SIDE, SIDE), np.float16))
    is_semantic = shapes.samples.get_field(shapes.label_field).document_type is fo.Segmentation
    for batch in shapes.batches(report=report):
        for shape, label_id in zip(
            batch, shapes.label_ids[len(shapes.label_ids) - len(batch) :], strict=True
        ):
            if is_semantic and is_background(shape.name):
                continue
            id_, rectangles = shapes.image_ids[shape.image], shape.rectangles
            if items.target.labels:
                id_, (left, top, right, bottom) = label_id, clip_box(boxes[label_id] or (0, 0, 1, 1))
                rectangles = ((rectangles - [left, top] * 2) / ([right - left, bottom - top] * 2)).clip(0, 1)
            painted[id_][:] = (painted[id_] + paint(rectangles, (SIDE, SIDE))).clip(max=1)
    return painted


def _summary(agreements: np.ndarray, truths: list[np.ndarray]) -> dict[str, Any]:
    scored = np.isfinite(agreements[:, 0])
    columns = dict(zip(Agreement._fields, agreements[scored].T, strict=True))
    shares = [float(truths[index].mean(dtype=float)) for index in np.flatnonzero(scored)]
    return {
        "means": {name: float(values.mean()) for name, values in columns.items() if shares},
        "histograms": {
            name: np.histogram(values, SaliencyRun.edges)[0].tolist() for name, values in columns.items()
        },
        "chance_coverage": float(np.mean(shares)) if shares else None,
    }


def _notes(classes: Classes | None, maps: list[np.ndarray]) -> Iterator[str]:
    if classes and classes.guessed:
        yield adapters.GUESSED
    if blank := sum(not values.any() for values in maps):
        yield f"{blank:,} heatmaps are blank and got no scores: nothing there speaks for the class."
