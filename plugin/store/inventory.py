"""The images of a view as they are now, with their splits, classes and units, read in one pass."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from ..core.splits import latest_split
from .decisions import read_decisions, untagged
from .documents import Document, read_documents
from .items import CHECKED_ITEMS, CLASSIFYING, annotated_fields, fields_of_type
from .scores import examples_by_id
from .sides import likely_unit
from .tags import KEEP, TAG
from .targets import Target
from .views import image_slices

ANNOTATIONS = (fo.Segmentation, fo.Keypoints, fo.Keypoint, fo.Regression)
"""Labels that are not read for their classes."""
MOST_ORDERED = 10_000
"""The database's time to put a list of ids in order grows with the square of its length."""


class Image(NamedTuple):
    """One sample.

    Attributes:
        filepath: Its file.
        split: The tag that names its split.
        classes: Its own and its objects', but for those that are tagged for removal.
        is_labelled: Whether it has a label field, even one that says that there are no objects.
        unit: Its patient, drive or the like.
        is_kept: Whether the user has decided to keep it.
    """

    filepath: str
    split: str | None
    classes: frozenset[str]
    is_labelled: bool
    unit: str | None
    is_kept: bool


class Inventory:
    """What would be trained and tested on: a view's images, less those that are tagged for removal.

    Attributes:
        samples: The view, with those that are tagged.
        images: By id.
        unit: The field that names each image's patient, drive or the like, if there is one.
        has_objects: Whether the classes are of objects, so that an image may have several.
    """

    def __init__(self, samples: SampleCollection) -> None:
        self.dataset: fo.Dataset = samples._root_dataset
        self.samples = samples = image_slices(samples)
        self.unit = likely_unit(samples)
        classifying = annotated_fields(samples.limit(CHECKED_ITEMS), CLASSIFYING)
        self.has_objects = bool(set(classifying) - set(fields_of_type(samples, (fo.Classification,))))
        roots = [samples._get_label_field_root(field)[0] for field in classifying]
        label_fields = [*classifying, *fields_of_type(samples, ANNOTATIONS)]
        wanted = [
            *filter(None, ["filepath", "tags", self.unit]),
            *(f"{root}.{part}" for root in roots for part in ("label", "tags")),
            *(f"{field}._cls" for field in label_fields),
        ]
        self.images: dict[str, Image] = {}
        for document in read_documents(untagged(samples), wanted):
            tags, unit = document.get("tags") or [], self.unit and _at(document, self.unit)
            self.images[str(document["_id"])] = Image(
                filepath=document["filepath"],
                split=latest_split(tags),
                classes=frozenset(name for root in roots for name in _classes(_at(document, root))),
                is_labelled=any(_at(document, field) for field in label_fields),
                unit=None if unit is None else str(unit),
                is_kept=KEEP in tags,
            )

    @cached_property
    def ids_by_class(self) -> dict[str, list[str]]:
        """The images that show each class."""
        ids = defaultdict(list)
        for id_, image in self.images.items():
            for name in image.classes:
                ids[name].append(id_)
        return dict(ids)

    def present(self, ids: Iterable[str]) -> list[str]:
        """Keep the samples that are among the images."""
        return [id_ for id_ in ids if id_ in self.images]

    def undecided(
        self, ids: Sequence[str], target: Target | None = None, without: Container[str] = ()
    ) -> list[str]:
        """Keep the images, or the objects at `target`, that are neither removed nor kept.

        The images in `without` are left out, with their objects.
        """
        if target is None or not target.labels:
            return [id_ for id_ in self.present(ids) if not (self.images[id_].is_kept or id_ in without)]
        tags = read_decisions(self.dataset, target, ids)
        objects = examples_by_id(self.dataset, target, [id_ for id_ in ids if tags.get(id_) is None])
        return [each.id for each in objects if each.owner_id in self.images and each.owner_id not in without]

    def files(self, ids: Sequence[str], target: Target) -> list[str]:
        """Give the file of each of some images or objects."""
        if target.labels:
            return [each.source.path for each in examples_by_id(self.dataset, target, ids)]
        return [self.images[id_].filepath for id_ in ids]

    def view(self, ids: Sequence[str], target: Target) -> fo.DatasetView:
        """View some images, or the patches of some objects. A short list keeps its order."""
        if len(ids) > MOST_ORDERED:
            return target.rows_of(self.samples).select(ids)
        return target.rows_with(self.samples, list(ids))


def _at(document: Document, path: str) -> Any:
    value: Any = document
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _classes(labels: Document | list[Document] | None) -> Iterable[str]:
    listed = labels if isinstance(labels, list) else [labels or {}]
    return (each["label"] for each in listed if each.get("label") and TAG not in (each.get("tags") or ()))
