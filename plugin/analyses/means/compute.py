"""The mean image of each class or other group (Alsallakh et al., section 2.3)."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

import fiftyone as fo
import numpy as np
import pydantic
from fiftyone.core.collections import SampleCollection

from ...core.errors import InputError
from ...core.images import ImageReader, Source, read_thumbnails
from ...core.means.averages import average, distances_from_means, place, positions_by_label
from ...core.means.kmeans import fit_clusters
from ...core.means.shortcuts import ShortcutCheck, check_shortcuts
from ...core.runtime.progress import Report
from ...core.runtime.rows import Rows
from ...figures.means import as_levels
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Key, PatchesField, Seed, Size, height_and_width, sides_between
from ...runs.run import readable
from ...store.attributes import find_attribute
from ...store.fields import Field
from ...store.groups import BINS, MOST_GROUPS, Groups, groupable_fields, read_groups
from ...store.ids import pack_ids
from ...store.items import Items, fields_of_type, first_items, list_items
from ...store.records import Body
from .run import MeanRun, cluster_names, only_grouped

SIDES = (96, 64, 48, 32)
USUAL_PIXELS = 1 << 28  # Of all the thumbnails, which wait in a temporary file.
USUAL_MEAN_PIXELS = 1 << 20  # Of all the means, which are stored in the run.
MOST_MEAN_PIXELS = 1 << 23
PROBED_IMAGES = 16
END_ITEMS = 10
NAMED_SHORTCUTS = 3
FIELDS = [
    Field("distance", "Root-mean-square difference from its group's mean, in levels of 255"),
    Field("cluster", "Its group, and the mode within it", fo.StringField),
]


def _check(samples: SampleCollection, group_by: str | list[str] | None, patches_field: str | None) -> Outputs:
    items = first_items(samples, patches_field)
    paths = _paths(samples, items, group_by)
    for path in paths:
        find_attribute(samples, items.target, path)
    return Outputs("mean", items.target, FIELDS, resolved={"group_by": paths})


@declared
@checked_by(_check)
def compute_mean_images(
    samples: SampleCollection,
    group_by: Annotated[str | list[str] | None, Choices(groupable_fields, open=True), Prominent()] = None,
    *,
    patches_field: PatchesField = None,
    size: Annotated[Size | None, sides_between(2, 512)] = None,
    n_clusters: Annotated[int, pydantic.Field(ge=1, le=12)] = 4,
    bins: Annotated[int, pydantic.Field(ge=1, le=MOST_GROUPS)] = BINS,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> MeanRun:
    """Average the images of each class or group, and score how far each is from its mean.

    Args:
        samples: A dataset or view.
        group_by: A label field, tags or another field; or several, separated by commas. By default the
            crops' class or the first classification field. Without one, all images form one group.
        patches_field: A field of detections or polylines, to average the objects' crops.
        size: The side, or the height and width, that images are resized to. By default their usual shape,
            at up to 96 pixels.
        n_clusters: How many modes to split each group into. Small groups get fewer.
        bins: Numbers and dates with more distinct values than this go into so many bins of equal counts.
        seed: Chooses where clustering starts, and the images of the shortcut check.
        key: The prefix of the fields. By default mean.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold each image's distance from its group's mean, and its cluster.
    """
    with new_run(compute_mean_images, locals()) as draft:
        items, report = list_items(samples, patches_field), draft.report
        groups = read_groups(samples, items, draft.header.options["group_by"], bins)
        items, groups, skipped = only_grouped(items, groups)
        if size and len(groups) * np.prod(height_and_width(size)) > MOST_MEAN_PIXELS:
            raise InputError(
                f"size={size} is too large for {len(groups):,} groups: their means may have "
                f"{MOST_MEAN_PIXELS:,} pixels in all. Lower size, or leave it out."
            )
        report("Reading images", 0.0)
        shape = height_and_width(size) if size else _usual_size(items.sources, len(groups))
        reader = ImageReader(items.sources)
        pixels = read_thumbnails(reader, shape, report=report)
        items, unreadable = readable(items, reader)
        groups = groups.take(reader.kept)
        groups = groups.keep(np.flatnonzero(groups.counts))
        arrays, distances, names = _summarise(pixels, groups, n_clusters, seed, report)
        members = dict(zip(groups.names, groups.members, strict=True))
        check = check_shortcuts(pixels, members, [source.path for source in items.sources], seed, report)
        by_group = _distances_by_group(pixels, groups, arrays["means"], distances, report)
        if sum(groups.counts) > len(items):
            arrays["member_ids"] = pack_ids(items.ids[each] for each in np.concatenate(groups.members))
            arrays["member_distances"] = np.concatenate(by_group)
        details = {
            "grouping": groups.grouping.to_json(),
            "shortcut_check": check,
            "ends": [_ends(items, *each) for each in zip(groups.members, by_group, strict=True)],
        }
        notes = [*reader.notes, *_shortcut_notes(check)]
        body = Body(details, arrays, skipped | unreadable, notes, scale=reader.scale)
        return draft.save_columns(MeanRun, body, items, [distances, names])


def _paths(samples: SampleCollection, items: Items, group_by: str | list[str] | None) -> list[str]:
    if group_by is None:
        crops = items.target.label_field
        return [crops] if crops else fields_of_type(samples, (fo.Classification,))[:1]
    if isinstance(group_by, str):
        return [group_by] if samples.has_field(group_by) else [path.strip() for path in group_by.split(",")]
    return group_by


def _usual_size(sources: Sequence[Source], n_groups: int) -> tuple[int, int]:
    """Keep the first images' median shape, never enlarged, and smaller where there are very many."""
    probed = ImageReader(sources[: 4 * PROBED_IMAGES]).map(lambda picture: picture.full_size, min_size=(1, 1))
    usual = np.median(list(islice(probed, PROBED_IMAGES)) or [(SIDES[0], SIDES[0])], axis=0)
    affordable = min(USUAL_PIXELS / len(sources), USUAL_MEAN_PIXELS / n_groups)
    side = next((side for side in SIDES if side**2 <= affordable), SIDES[-1])
    height, width = (usual * min(side / usual.max(), 1)).round().clip(min=2).astype(int).tolist()
    return height, width


def _summarise(
    pixels: Rows, groups: Groups, n_clusters: int, seed: int, report: Report
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Give the arrays to store, and each item's distance and the name of its cluster."""
    means, deviations = average(pixels, groups.members, report)
    own = groups.smallest_of_each(len(pixels))
    # A group all of whose items have smaller ones still needs clusters, for items that come later.
    clustered = [
        owned if len(owned) else members
        for owned, members in zip(positions_by_label(own, len(groups)), groups.members, strict=True)
    ]
    clusters = fit_clusters(pixels, clustered, n_clusters, seed, report)
    placing = place(pixels, own, means, clusters, report)
    arrays = {
        "counts": groups.counts,
        "means": means,
        "deviations": deviations,
        "overall_mean": (placing.sums.sum(axis=0) / len(pixels)).astype(np.float32),
        "cluster_centres": clusters.centres,
        "cluster_groups": clusters.groups,
        "cluster_sizes": placing.sizes,
        "cluster_means": as_levels(placing.sums / placing.sizes.clip(min=1)[:, None, None, None]),
    }
    return arrays, placing.distances, cluster_names(groups.names, clusters)[placing.nearest]


def _distances_by_group(
    pixels: Rows, groups: Groups, means: np.ndarray, own_distances: np.ndarray, report: Report
) -> list[np.ndarray]:
    """Give each member's distance from each of its groups' means, and not just from its smallest group's."""
    if sum(groups.counts) == len(pixels):
        return [own_distances[members] for members in groups.members]
    return distances_from_means(pixels, groups.members, means, report)


def _ends(items: Items, members: np.ndarray, distances: np.ndarray) -> list[dict[str, float]]:
    order = distances.argsort()
    return [
        {str(items.ids[members[index]]): float(distances[index]) for index in end[:END_ITEMS]}
        for end in (order, order[::-1])
    ]


def _shortcut_notes(check: ShortcutCheck | None) -> list[str]:
    notes = []
    for cue, words in {"border": "the border", "thumbnail": "an 8×8 thumbnail"}.items():
        strong = [score for score in check.scores if score.is_strong and score.cue == cue] if check else []
        if strong:
            named = ", ".join(f"'{score.group}' (AUC {score.auc:.2f})" for score in strong[:NAMED_SHORTCUTS])
            more = f" and {len(strong) - NAMED_SHORTCUTS:,} more" if len(strong) > NAMED_SHORTCUTS else ""
            notes.append(f"Possible shortcut: {words} alone gives away {named}{more}. Chance is 0.5.")
    return notes
