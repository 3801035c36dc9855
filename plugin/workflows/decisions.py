"""From a score to a clean dataset: find the extremes, tag them, and leave them out."""

import warnings
from typing import Annotated, Literal

import fiftyone as fo
from fiftyone import ViewField
from fiftyone.core.collections import SampleCollection
from pydantic import Field

from ..core.errors import InputError, ResultWarning
from ..runs.declaration import Prominent, declared
from ..store import decisions, removals
from ..store.decisions import Tagging
from ..store.internals import backing_dataset, is_generated, root_dataset
from ..store.items import fields_of_type
from ..store.origins import OBJECT_ROLES, origin_of
from ..store.scores import ANY_NUMBER
from ..store.tags import KEEP, TAG
from ..store.targets import Target, locate
from ..store.views import every_slice


@declared
def extremes(
    samples: SampleCollection,
    field: str,
    end: Literal["high", "low"] = "high",
    count: Annotated[int, Field(ge=1)] = 20,
) -> fo.DatasetView:
    """View the samples with the highest or lowest values of a field, the most extreme first.

    Samples that have no value are never included. For a field of labels or frames, the view holds
    patches or frames.

    Args:
        samples: A dataset or view.
        field: A numeric field, such as one of `run.fields`.
        end: Which end to take.
        count: How many to take.
    """
    dataset, own = root_dataset(samples), Target.of(samples)
    spellings = [own.path(field), own.in_dataset(field), own.path(field.rpartition(".")[2]), field]
    path = next((path for path in spellings if dataset.has_field(path)), None)
    if path is None or not isinstance(dataset.get_field(path), fo.FloatField | fo.IntField):
        problem = "is not numeric" if path else "does not exist"
        raise InputError(f"The field '{field}' {problem}. Choose a numeric field, such as one of run.fields.")
    target, name = locate(dataset, path)
    rows, row_path = target.rows_of(samples), target.row_path(name)
    if is_generated(rows) and not rows.has_field(row_path):
        rows.reload()  # The view copied its rows before the field was computed.
    scored = rows.match({row_path: ANY_NUMBER})
    return scored.sort_by(row_path, reverse=end == "high", create_index=False).limit(count)


@declared
def tag_for_removal(
    samples: SampleCollection,
    reason: Annotated[str | None, Prominent()] = None,
    *,
    overrule: bool | None = None,
) -> Tagging:
    """Give samples the tag "remove". In a patches view the labels get it. Nothing is deleted.

    Args:
        samples: The dataset or view to tag, whole.
        reason: Why, for the list of removals. What is already tagged keeps its first reason.
        overrule: Also tag what is tagged "keep", and take that tag off. By default this happens only when
            all the samples are kept and were not chosen by sorting.

    Returns:
        When it happened, how many were newly tagged, and how many kept ones were reversed or passed over.
    """
    return _decide(samples, TAG, reason, overrule)


@declared
def tag_to_keep(
    samples: SampleCollection,
    reason: Annotated[str | None, Prominent()] = None,
    *,
    overrule: bool | None = None,
) -> Tagging:
    """Give samples the tag "keep", which later removals pass over. In a patches view the labels get it.

    Args:
        samples: The dataset or view to tag, whole.
        reason: Why. What is already kept keeps its first reason.
        overrule: Also tag what is tagged "remove", and take that tag off. By default this happens only when
            all the samples are tagged for removal and were not chosen by sorting.

    Returns:
        When it happened, how many were newly tagged, and how many removals were reversed or passed over.
    """
    return _decide(samples, KEEP, reason, overrule)


def _decide(samples: SampleCollection, tag: str, reason: str | None, overrule: bool | None) -> Tagging:
    tagging = decisions.add_tag(samples, tag, reason or None, overrule)
    if tagging.passed_over:
        warnings.warn(f"{tagging} overrule=True tags those too.", ResultWarning, stacklevel=4)
    return tagging


@declared
def undo_removal(samples: SampleCollection) -> str:
    """Take back the dataset's latest `tag_for_removal`. Tags that were there before it stay or come back.

    Args:
        samples: The dataset, or a view of it.

    Returns:
        A sentence on what was done.
    """
    return _undo(samples, [TAG], "tag_for_removal")


@declared
def undo_decision(samples: SampleCollection) -> str:
    """Take back the dataset's latest `tag_for_removal` or `tag_to_keep`, whichever came last.

    A batch that was decided in Review is taken back whole.

    Args:
        samples: The dataset, or a view of it.

    Returns:
        A sentence on what was done.
    """
    return _undo(samples, [TAG, KEEP], "tag_for_removal or tag_to_keep")


def _undo(samples: SampleCollection, tags: list[str], functions: str) -> str:
    latest = decisions.latest(root_dataset(samples), tags)
    if not latest:
        raise InputError(f"Nothing has been tagged with {functions}, so there is nothing to undo.")
    for tagging in latest:
        decisions.undo(samples, tagging)
    return " ".join(f"Took the tag '{each.tag}' off {each.tagged:,}." for each in latest)


@declared
def without_removed(samples: SampleCollection) -> fo.DatasetView:
    """View the samples without the samples, frames and labels that are tagged "remove".

    In a grouped dataset, a group goes when any of its slices is tagged.

    Args:
        samples: A dataset or view.
    """
    kept = decisions.untagged(samples).match_tags(TAG, bool=False)
    if samples.media_type == "group":
        slices = every_slice(backing_dataset(samples))
        kept = kept.exclude_groups(slices.match_tags(TAG).values(f"{samples.group_field}.id"))
    is_kept = ~ViewField("tags").if_null([]).contains(TAG)
    for target in removals.tagged_targets(backing_dataset(samples)):
        field = target.in_dataset(target.label_field or "")
        if target.labels and samples.has_field(field):
            kept = kept.filter_labels(field, is_kept, only_matches=False)
        elif target == Target(frames=True):
            kept = kept.match_frames(is_kept, omit_empty=False)
    return _without_other_parts(kept)


def _without_other_parts(kept: fo.DatasetView) -> fo.DatasetView:
    """Leave out all of an imported object, its box, polygon and keypoints, if any of them is tagged."""
    dataset, origin = root_dataset(kept), origin_of(kept)
    named = [name for role, name in origin.fields.items() if role in OBJECT_ROLES] if origin else []
    present = fields_of_type(dataset, (fo.Detections, fo.Polylines, fo.Keypoints))
    fields = [name for name in named if name in present]
    if len(fields) > 1 and (instances := removals.tagged_instances(dataset, fields)):
        for field in filter(kept.has_field, fields):
            kept = kept.filter_labels(field, ~ViewField("instance._id").is_in(instances), only_matches=False)
    return kept
