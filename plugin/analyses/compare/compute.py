"""How two subsets or datasets differ, and in which images (Alsallakh et al., sections 2.4 and 3)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.compare import Appearance, Difference, Resampling, find_differences, likeness
from ...core.errors import InputError
from ...core.images import ImageReader
from ...core.runtime.progress import silent
from ...runs.declaration import Choices, Progress, Prominent, Unrecorded, checked_by, declared
from ...runs.drafts import Draft, Outputs, new_run
from ...runs.options import Key, PatchesField, Seed, Size, height_and_width, sides_between
from ...store.fields import Field
from ...store.internals import root_dataset
from ...store.items import CROPPABLE, check_images, check_label_field, fields_of_type, list_items
from ...store.records import Body
from ...store.runs import check_can_save
from ...store.sides import (
    REST,
    REST_NAME,
    Side,
    check_side,
    find_side,
    likely_unit,
    name_of,
    separate,
    side_choices,
    unit_choices,
    whole_of,
)
from ...store.tables import Table
from ...store.targets import Target
from .inputs import (
    LABELLED,
    Units,
    choose_label_fields,
    find_unit,
    on_both_sides,
    read_images,
    read_label_aspects,
    read_units,
    skipped_by_side,
)
from .run import ComparisonRun, record_findings

LABEL_FEATURES = 10
FIELDS = [
    Field("likeness", "How typical of the other side it is, from 0 to 1. At 0.5 it could be from either."),
    Field("side", "The side of the comparison that it is on", fo.StringField),
    Field("shared", "What of it is on both sides: the image, or its unit", fo.StringField),
]

Subsets = Choices(side_choices, open=True)


def _check(
    view_a: SampleCollection,
    view_b: str | SampleCollection,
    unit: str | None,
    against: str | None,
    label_field: str | None,
    patches_field: str | None,
) -> Outputs:
    views, names = _resolve(view_a, view_b, against)
    patches_field = patches_field or Target.of(views[0]).label_field or Target.of(views[1]).label_field
    target = _check_views(views, names, unit, patches_field)
    choose_label_fields(views, target, label_field)
    resolved: dict[str, Any] = {"sides": names}
    if isinstance(view_b, str) and root_dataset(views[0]) is root_dataset(views[1]):
        resolved |= {"view_b": view_b, "against": against}  # With these it can be computed again.
    return Outputs("compare", target, FIELDS, resolved)


@declared
@checked_by(_check)
def compare(
    view_a: SampleCollection,
    view_b: Annotated[str | SampleCollection, Subsets, Prominent(), Unrecorded()],
    unit: Annotated[str | None, Choices(unit_choices, open=True), Prominent()] = None,
    *,
    against: Annotated[str | None, Subsets, Prominent(), Unrecorded()] = None,
    label_field: Annotated[str | None, Choices(partial(fields_of_type, label_types=LABELLED))] = None,
    patches_field: PatchesField = None,
    size: Annotated[Size, sides_between(8, 128)] = 40,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> ComparisonRun:
    """Find how two views, splits or datasets differ, and in which images.

    Args:
        view_a: A dataset or view, which `view_b` is compared with.
        view_b: What to examine: a tag, field=value, a saved view, a dataset, or rest for all other samples.
        unit: The field that says which images are not independent, such as the patient, drive or video.
        against: What to compare it with, named in the same way. By default, the other samples.
        label_field: The one label field to compare. By default, all that both sides have.
        patches_field: A field of detections or polylines, to compare the objects' crops.
        size: The side, or the height and width, of the mean images and eigen-images.
        seed: Chooses the permutations.
        key: The prefix of the fields. By default compare.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run, with its `findings`. If the sides are of two datasets, each gets a copy.
    """
    with new_run(compare, locals()) as draft:
        header, schema, report = draft.header, draft.schema, draft.report
        views, names = _resolve(view_a, view_b, against)
        for view in views:
            check_can_save(view, header, schema)
        label_fields = choose_label_fields(views, header.target, label_field)
        report("Listing samples", 0.0)
        a, b, on_both = separate(
            *(
                Side(view, name, list_items(view, header.target.label_field))
                for view, name in zip(views, names, strict=True)
            )
        )
        # Text names a part of the whole, so that it lies within the whole is no news.
        is_part = (
            isinstance(view_b, str) and REST_NAME in (a.name, b.name) and REST in (view_b, against or REST)
        )
        results = _compare([a, b], set() if is_part else on_both, label_fields, draft)
        runs: list[ComparisonRun] = []
        for samples, body, tables in results:
            # Once one dataset is written, it is too late to cancel.
            runs.append(ComparisonRun.save(samples, header, body, schema, tables, silent if runs else report))
        return next(run for run in runs if run.dataset is root_dataset(view_a))


def _resolve(
    view_a: SampleCollection, view_b: str | SampleCollection, against: str | None
) -> tuple[list[SampleCollection], list[str]]:
    """Give each side's samples and name."""
    whole = whole_of(view_a)
    a, name_a = (view_a, name_of(view_a)) if against in (None, REST) else find_side(view_a, against)
    if isinstance(view_b, str):
        b, name_b = (whole, None) if view_b == REST else find_side(whole, view_b)
    else:
        b, name_b = view_b, name_of(view_b)
    if root_dataset(view_a) not in (root_dataset(a), root_dataset(b)):
        raise InputError(
            f"Neither side is of '{root_dataset(view_a).name}'. Start from one of the two datasets."
        )
    return [a, b], [name_a or "side A", name_b or "side B"] if name_a != name_b else ["side A", "side B"]


def _check_views(
    views: Sequence[SampleCollection], names: Sequence[str], unit: str | None, patches_field: str | None
) -> Target:
    """Refuse sides that cannot be compared, without listing them. Return where their scores go."""
    targets = []
    for view, name in zip(views, names, strict=True):
        check_images(view)
        check_side(view, name)
        if patches_field:
            check_label_field(view, patches_field, CROPPABLE)
        targets.append(Target.of(view, patches_field))
        if unit:
            find_unit(view, targets[-1], unit)
    if targets[0] != targets[1]:
        raise InputError(
            "The sides hold different kinds of rows. Compare images with images, frames with frames, "
            "or the objects of one field with each other."
        )
    return targets[0]


def _compare(
    listed: Sequence[Side], on_both: set[bytes], label_fields: Sequence[str], draft: Draft
) -> list[tuple[SampleCollection, Body, list[Table]]]:
    """Do the work, and give what is to be saved in each side's dataset."""
    header, report = draft.header, draft.report
    reader = ImageReader([source for side in listed for source in side.items.sources])
    sides, appearance, notes = read_images(
        listed, reader, height_and_width(header.options["size"]), bool(label_fields), report
    )
    in_b = np.repeat([False, True], [len(side.items) for side in sides])
    units = read_units(sides, header.options["unit"], in_b)
    resampling = Resampling(in_b, units.numbers, header.options["seed"])
    of_labels, label_notes = read_label_aspects(sides, label_fields, appearance, in_b, report)
    report("Finding components", 0.0)
    differences = find_differences(
        [*(appearance.aspects() if appearance else []), *of_labels], resampling, report
    )
    report("Telling the sides apart", 0.0)
    scores, auc = likeness(_features(appearance, differences, len(in_b)), resampling)
    has_copy, copy_notes = on_both_sides(sides, appearance, reader.scale, in_b, report)
    is_in_both = np.array([id_.binary in on_both for side in sides for id_ in side.items.ids])
    shared = np.where(has_copy | is_in_both, "image", np.where(units.is_shared, "unit", np.array(None)))

    body = record_findings(differences, sides, in_b, units, appearance, report)
    details = body.details | {
        "sides": [
            {"name": side.name, "dataset": side.dataset.name, "size": len(side.items), "units": count}
            for side, count in zip(sides, resampling.counts, strict=True)
        ],
        "here": [0, 1],
        "auc": auc,
        "shared_units": units.shared,
        "shared_images": len(on_both) + int(np.sum(has_copy & in_b & ~is_in_both)),
    }
    notes += [
        *_cautions(sides, header.options["unit"], units, len(on_both)),
        *copy_notes,
        *label_notes,
        *body.notes,
    ]
    body = replace(body, details=details, notes=notes, scale=reader.scale)
    tables = []
    for side, rows in zip(sides, (~in_b, in_b), strict=True):
        columns = scores[rows], [side.name] * len(side.items), shared[rows]
        tables.append(Table.of(side.items, dict(zip(draft.names, columns, strict=True))))
    skipped = skipped_by_side(listed, reader) if appearance else [{}, {}]
    if sides[0].dataset is sides[1].dataset:
        return [(sides[0].samples, replace(body, skipped=skipped[0] | skipped[1]), tables)]
    return [
        (
            side.samples,
            replace(body, details=details | {"here": [index]}, skipped=skipped[index]),
            [tables[index]],
        )
        for index, side in enumerate(sides)
    ]


def _features(appearance: Appearance | None, differences: Sequence[Difference], n_items: int) -> np.ndarray:
    """Gather what to tell the sides apart by: the images' looks, and the labels where those really differ."""
    of_labels = [
        found.gap for found in differences if found.significant and not found.gap.aspect.is_of_pixels
    ]
    projections = [gap.projections(n_items).astype(np.float32) for gap in of_labels[:LABEL_FEATURES]]
    return np.column_stack([appearance.features if appearance else np.empty((n_items, 0)), *projections])


def _cautions(sides: Sequence[Side], unit: str | None, units: Units, in_both: int) -> list[str]:
    likely = None if unit else likely_unit(sides[0].samples)
    cautions = {
        "A sample that is in both views counts only for the smaller one.": in_both,
        f"{units.missing:,} samples have no '{unit}', so the tests take them as unrelated.": units.missing,
        f"The tests take every image as independent. If those of one '{likely}' are alike, "
        "choose that field as the unit, or chance differences will pass for real.": likely,
    }
    return [text for text, applies in cautions.items() if applies]
