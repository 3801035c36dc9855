"""Reading where labels lie, straight from the database and without any image file."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import fiftyone as fo
import numpy as np
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import PatchesView
from fiftyone.core.utils import iter_batches

from ..core.density import Atlas, Shape, masks, rectangles
from ..core.density.rectangles import MalformedLabel
from ..core.errors import InputError, TooFewError
from ..core.images.files import UnreadableImage
from ..core.runtime.progress import Report, silent
from ..core.runtime.threads import map_in_threads
from .items import check_images, check_label_field, owner_id_field
from .locking import editing
from .targets import Target

SHAPED = (fo.Detections, fo.Detection, fo.Polylines, fo.Polyline, fo.Keypoints, fo.Keypoint, fo.Segmentation)
GEOMETRY = ("_id", "label", "bounding_box", "mask", "mask_path", "points", "filled", "closed")
NO_LABEL = "(no label)"
ROWS_A_BATCH = 256
MASKS_A_BATCH = 16

Document = dict[str, Any]


class ShapeReader:
    """Reads one label field of a view. Making it checks the field, and reads no sample.

    Attributes:
        target: Where the labels are kept in the dataset.
        image_ids: The samples or frames read so far. `Shape.image` is a position in this list.
        label_ids: The label of each shape read so far. A semantic mask has a shape for each of its classes.
        skipped: Why each label that has no shape has none, by its id. A label that is not in a list, such as
            a semantic mask, goes by the id of its sample or frame.
    """

    def __init__(self, samples: SampleCollection, label_field: str, size: tuple[int, int]) -> None:
        """Lines and points have no area, and get the width of a cell on a map of `size`."""
        check_images(samples)
        check_label_field(samples, label_field, SHAPED)
        if isinstance(samples, PatchesView) and label_field != samples.patches_field:
            raise InputError(
                f"This view shows patches of '{samples.patches_field}', not of '{label_field}'. "
                "Choose that field, or pass the samples that the patches came from."
            )
        self.samples, self.label_field, self.size = samples, label_field, size
        self.target = Target.of(samples, label_field)
        self.image_ids: list[ObjectId] = []
        self.label_ids: list[ObjectId] = []
        self.skipped: dict[str, str] = {}

    def atlas(
        self, groups: Mapping[ObjectId, tuple[int, ...]] | None = None, report: Report = silent
    ) -> Atlas:
        """Map every class. `groups` gives the numbers of the groups that each row of the view is in."""
        return Atlas.of(self.batches(groups, report), self.size)

    def batches(
        self, groups: Mapping[ObjectId, tuple[int, ...]] | None = None, report: Report = silent
    ) -> Iterator[list[Shape]]:
        """Yield the shapes of a few rows at a time, in the view's order. Arguments are as for `atlas`."""
        self.image_ids, self.label_ids, self.skipped = [], [], {}
        images: dict[ObjectId, int] = {}
        seen: set[ObjectId] = set()
        total = len(self.samples)
        report("Reading labels", 0.0)
        trace, step = self._tracer()
        for rows in map_in_threads(partial(_trace_rows, trace), iter_batches(self._rows(), step)):
            shapes = []
            for row, outcomes in rows:
                if row["_id"] in seen:  # A concatenated view may hold a row twice.
                    continue
                seen.add(row["_id"])
                image = images.setdefault(row["owner"], len(images))
                if image == len(self.image_ids):
                    self.image_ids.append(row["owner"])
                its_groups = groups.get(row["_id"], ()) if groups else ()
                for label_id, outcome in outcomes:
                    if isinstance(outcome, str):
                        self.skipped[str(label_id if self.target.is_list else row["owner"])] = outcome
                        continue
                    for name, covered in outcome.items():
                        shapes.append(Shape(name, covered, image, its_groups))
                        self.label_ids.append(label_id)
            report("Reading labels", len(seen) / max(total, 1))
            yield shapes
        if not self.label_ids:
            reason = next(iter(self.skipped.values()), None)
            raise TooFewError(
                f"None of the {len(self.skipped):,} labels in '{self.label_field}' could be used. {reason}"
                if reason
                else f"There are no labels in '{self.label_field}' to map. Loosen the view's filters, or "
                "choose another field."
            )

    def _rows(self) -> Iterator[Document]:
        root, is_list = self.samples._get_label_field_root(self.label_field)
        labels = f"${root}" if is_list else [f"${root}"]
        owner = f"${owner_id_field(self.samples)}"
        pipeline = [
            {"$project": {"owner": owner, **{f"{root}.{name}": 1 for name in GEOMETRY}}},
            {"$project": {"owner": 1, "labels": labels}},
        ]
        return self.samples._aggregate(post_pipeline=pipeline)

    def _tracer(self) -> tuple[Callable[[Document], dict[str, np.ndarray]], int]:
        """Give the function that turns a stored label into each class's rectangles, and a batch size."""
        label_type = self.samples.get_field(self.label_field).document_type
        if issubclass(label_type, fo.Segmentation):
            dataset = self.samples._root_dataset
            targets = (
                dataset.mask_targets.get(self.target.path("").rstrip(".")) or dataset.default_mask_targets
            )
            return partial(_classes, targets=dict(targets or {})), MASKS_A_BATCH
        if issubclass(label_type, fo.Detections | fo.Detection):
            outline = _detection
        elif issubclass(label_type, fo.Polylines | fo.Polyline):
            outline = partial(_polyline, size=self.size)
        else:
            outline = partial(_keypoint, size=self.size)
        return lambda label: {label.get("label") or NO_LABEL: outline(label)}, ROWS_A_BATCH


def name_mask_class(samples: SampleCollection, path: str, shown: list[str], name: str, new_name: str) -> None:
    """Rename one of the classes that are `shown` of a field of masks, in the dataset's `mask_targets`."""
    with editing(samples) as dataset:
        targets = dict(dataset.mask_targets.get(path) or dataset.default_mask_targets or {})
        # The App hides the values that have no name, so each gets at least its own number.
        for each in shown:
            if each not in targets.values() and (each.isdecimal() or each.startswith("#")):
                targets.setdefault(int(each) if each.isdecimal() else each, each)
        if not new_name or name not in targets.values():
            raise InputError(
                f"The masks have no class '{name}' any more, or the name is empty. Refresh the run."
            )
        if new_name != name and new_name in targets.values():
            raise InputError(
                f"Another class is called '{new_name}', and the two would merge. Choose another name."
            )
        dataset.mask_targets[path] = {
            value: new_name if old == name else old for value, old in targets.items()
        }
        dataset.save()


def _trace_rows(
    trace: Callable[[Document], dict[str, np.ndarray]], rows: tuple[Document, ...]
) -> list[tuple[Document, list[tuple[ObjectId, dict[str, np.ndarray] | str]]]]:
    def attempt(label: Document) -> dict[str, np.ndarray] | str:
        try:
            return trace(label)
        except UnreadableImage as problem:
            return str(problem)

    return [
        (row, [(label["_id"], attempt(label)) for label in row.pop("labels", None) or [] if label])
        for row in rows
    ]


def _detection(label: Document) -> np.ndarray:
    box = label.get("bounding_box", ())
    if stored := label.get("mask") or label.get("mask_path"):
        return rectangles.from_mask(masks.read_instance(stored), box)
    return rectangles.from_box(box)


def _polyline(label: Document, size: tuple[int, int]) -> np.ndarray:
    if label.get("filled"):
        return rectangles.from_polygons(label.get("points"), size)
    return rectangles.from_lines(label.get("points"), bool(label.get("closed")), size)


def _keypoint(label: Document, size: tuple[int, int]) -> np.ndarray:
    return rectangles.from_points(label.get("points"), size)


def _classes(label: Document, targets: Mapping[int | str, str]) -> dict[str, np.ndarray]:
    if stored := label.get("mask") or label.get("mask_path"):
        return masks.read_classes(stored, targets)
    raise MalformedLabel("The label has no mask. Give it one, or delete it.")
