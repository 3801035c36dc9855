"""Turning a view into items: images, object crops or video frames, each with the id that its scores go to."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import fiftyone as fo
import numpy as np
from bson import ObjectId
from fiftyone.core.collections import SampleCollection
from fiftyone.core.patches import EvaluationPatchesView, PatchesView

from ..core.errors import InputError, TooFewError
from ..core.images import Box, Source
from .internals import label_path
from .targets import Target

CROPPABLE = (fo.Detections, fo.Detection, fo.Polylines, fo.Polyline)
CLASSIFYING = (fo.Classification, fo.Classifications, *CROPPABLE)
CHECKED_ITEMS = 500  # More than any analysis needs.


@dataclass(frozen=True)
class Items:
    """The things that an analysis scores, as parallel lists.

    Attributes:
        target: Where their scores go.
        ids: The id of each sample, frame or label.
        owner_ids: The id of the sample or frame that holds each label; without labels, `ids` again.
        sources: Where the pixels of each are.
    """

    target: Target
    ids: Sequence[ObjectId]
    owner_ids: Sequence[ObjectId]
    sources: Sequence[Source]

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, positions: Iterable[int]) -> Items:
        """Keep the items at `positions`."""
        kept = list(map(int, positions))
        ids, owner_ids, sources = ([row[i] for i in kept] for row in (self.ids, self.owner_ids, self.sources))
        return Items(self.target, ids, owner_ids, sources)  # type: ignore[arg-type]

    def without(self, positions: Collection[int]) -> Items:
        """Leave out the items at `positions`."""
        return self.take(index for index in range(len(self)) if index not in positions) if positions else self


def fields_of_type(samples: SampleCollection, label_types: tuple[type, ...]) -> list[str]:
    """List the fields of `samples` that hold one of `label_types`."""
    return [
        path
        for path, field in samples.get_field_schema(flat=True).items()
        if isinstance(field, fo.EmbeddedDocumentField) and issubclass(field.document_type, label_types)
    ]


def annotated_fields(samples: SampleCollection, label_types: tuple[type, ...]) -> list[str]:
    """Narrow `fields_of_type` to those that hold no predictions. Labels with a confidence are a model's."""
    return [
        field
        for field in fields_of_type(samples, label_types)
        if not samples.count(label_path(samples, field).removesuffix("label") + "confidence")
    ]


def check_label_field(samples: SampleCollection, path: str, label_types: tuple[type, ...]) -> None:
    """Refuse a field that does not hold one of `label_types`, naming those that do."""
    suitable = fields_of_type(samples, label_types)
    if path not in suitable:
        wanted = ", ".join(label_type.__name__ for label_type in label_types)
        problem = f"holds none of {wanted}" if samples.has_field(path) else "does not exist"
        remedy = f"Choose one of: {', '.join(suitable)}." if suitable else f"Add a field of one of {wanted}."
        raise InputError(f"The field '{path}' {problem}. {remedy}")


def check_images(samples: SampleCollection) -> None:
    """Refuse a collection that does not hold images. This reads the schema only, so forms can ask."""
    media_type = samples.media_type
    if media_type == "group":
        media_type = samples.group_media_types[samples.group_slice]
    if media_type is None:
        raise InputError("The dataset has no samples. Add some images first.")
    if media_type == "video":
        raise InputError(
            "These samples are videos, and Eigenlens analyses images. Analyse their frames instead: "
            "samples.to_frames(sample_frames=True, fps=1, output_dir=FOLDER)."
        )
    if media_type != "image":
        raise InputError(
            f"These samples have the media type '{media_type}', and Eigenlens analyses images. "
            "In a grouped dataset, choose an image slice, or use select_group_slices(media_type='image')."
        )
    if isinstance(samples, EvaluationPatchesView):
        raise InputError("Evaluation patches mix two label fields. Use to_patches() on one of them.")


def first_items(samples: SampleCollection, patches_field: str | None = None) -> Items:
    """List enough items for a check to tell whether there are too few. This is quick on any dataset."""
    return list_items(samples, patches_field, limit=CHECKED_ITEMS)


def list_items(
    samples: SampleCollection, patches_field: str | None = None, limit: int | None = None
) -> Items:
    """List the images of `samples` in order, or the objects in their `patches_field`, each once."""
    check_images(samples)
    cut = [{"$limit": limit}] if limit else []
    if isinstance(samples, PatchesView):
        if patches_field not in (None, samples.patches_field):
            raise InputError(
                f"This view shows patches of '{samples.patches_field}', not of '{patches_field}'. "
                "Leave out patches_field, or pass the samples that the patches came from."
            )
        patches_field = samples.patches_field
    if patches_field is None:
        items = _images(samples, cut)
    else:
        check_label_field(samples, patches_field, CROPPABLE)
        crops = dict(_crops(samples, patches_field, cut))
        ids, owner_ids = [id_ for id_, _ in crops], [owner_id for _, owner_id in crops]
        items = Items(Target.of(samples, patches_field), ids, owner_ids, list(crops.values()))
    if not items:
        missing = f"objects in '{patches_field}'" if patches_field else "samples"
        raise TooFewError(f"There are no {missing} to analyse. Loosen the view's filters, or choose another.")
    return items


def owner_id_field(samples: SampleCollection) -> str:
    """Name the field that gives, for each row of `samples`, the id of the stored sample or frame."""
    if not isinstance(samples, PatchesView):
        return "_id"
    return "_frame_id" if Target.of(samples).frames else "_sample_id"


def box_around(label: dict[str, Any]) -> Box:
    """Give the box of a stored detection or polyline. The decoder reports a malformed one."""
    corners = np.array([point for shape in label.get("points") or [] for point in shape], dtype=float)
    if corners.ndim != 2:
        return tuple(label.get("bounding_box") or ())
    return (*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist())


def _images(samples: SampleCollection, cut: list[dict[str, int]]) -> Items:
    ids, sources, seen = [], [], set[bytes]()
    for row in samples._aggregate(post_pipeline=[*cut, {"$project": {"filepath": 1}}]):
        # A concatenated view may hold a row twice. Bytes hash far quicker than an ObjectId does.
        if (binary := row["_id"].binary) not in seen:
            seen.add(binary)
            ids.append(row["_id"])
            sources.append(Source(row["filepath"]))
    return Items(Target.of(samples), ids, ids, sources)


def _crops(
    samples: SampleCollection, field: str, cut: list[dict[str, int]]
) -> Iterator[tuple[tuple[ObjectId, ObjectId], Source]]:
    root, is_list = samples._get_label_field_root(field)
    pipeline: list[dict[str, Any]] = [
        {"$project": {"owner": f"${owner_id_field(samples)}", "filepath": 1, "label": f"${root}"}},
        {"$unwind": "$label"} if is_list else {"$match": {"label": {"$ne": None}}},
        {
            "$project": dict.fromkeys(
                ["owner", "filepath", "label._id", "label.bounding_box", "label.points"], 1
            )
        },
    ]
    for row in samples._aggregate(post_pipeline=[*pipeline, *cut]):
        yield (row["label"]["_id"], row["owner"]), Source(row["filepath"], box_around(row["label"]))
