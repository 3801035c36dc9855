"""Where each class lies in the frame (Alsallakh et al., section 2.2)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated, NamedTuple

import numpy as np
import plotly.graph_objects as go
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from ..core.density import Atlas
from ..core.density.masks import is_background
from ..core.errors import InputError
from ..core.images.boxes import clip_box
from ..core.splits import is_split
from ..core.words import first_few
from ..figures.density import gallery_figure, group_figures, map_figure, size_figure
from ..figures.report import LEAST_BLENDED, TextTable, mark_blends, mark_revealing
from ..runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ..runs.drafts import Outputs, new_run
from ..runs.options import Key, Size, height_and_width, sides_between
from ..runs.run import Run
from ..store.attributes import find_attribute
from ..store.fields import Field
from ..store.groups import groupable_fields, read_groups
from ..store.ids import pack_ids, spell_ids
from ..store.items import fields_of_type, list_items, owner_id_field
from ..store.records import Body
from ..store.shapes import SHAPED, ShapeReader
from ..store.tables import Table
from ..store.targets import Target

CLASSES_IN_A_FIGURE = 24
NEIGHBOURS_IN_A_TABLE = 8
SCALE = "in bits. Above 0, its class is sparser there than if it were spread evenly."


class Neighbours(NamedTuple):
    """How many images have another class `together` with one, and how many have it `beside` that one."""

    together: int
    beside: int


class Maps(Mapping[str, np.ndarray]):
    """Each class's map, painted when it is asked for.

    A map has shape (height, width). Each cell holds the number of objects that cover it, where one that
    covers half of the cell counts a half.
    """

    def __init__(self, atlas: Atlas, group: int | None = None) -> None:
        self._atlas, self._group = atlas, group
        self._numbers = {name: number for number, name in enumerate(atlas.names)}

    def __getitem__(self, name: str) -> np.ndarray:
        return self._atlas.coverage(self._numbers[name], self._group)

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


class DensityRun(Run):
    """Maps of where each class lies, and what is known of each object."""

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas.from_arrays(self.body.details["classes"], self.body.arrays)

    @property
    def groups(self) -> list[str]:
        """The names of the groups of `group_by`."""
        return self.body.details["groups"]

    @property
    def maps(self) -> Maps:
        """The map of each class: `run.maps["person"]`."""
        return Maps(self.atlas)

    @property
    def group_maps(self) -> dict[str, Maps]:
        """The map of each class within each group: `run.group_maps["train"]["person"]`."""
        return {name: Maps(self.atlas, number) for number, name in enumerate(self.groups)}

    @property
    def counts(self) -> dict[str, int]:
        """The number of objects of each class. For semantic masks, the number of masks that have it."""
        return dict(zip(self.atlas.names, self.atlas.counts.tolist(), strict=True))

    @property
    def concentrations(self) -> dict[str, float]:
        """How many times denser than an even spread each class is where its objects lie, highest first."""
        values = zip(self.atlas.names, self.atlas.concentrations.tolist(), strict=True)
        return dict(sorted(values, key=lambda pair: -pair[1]))

    @property
    def main_class(self) -> str:
        """The most frequent class that is not a mask's background."""
        counts = self.counts
        return max(counts, key=lambda name: 0 if is_background(name) else counts[name])

    def group_sizes(self, name: str) -> dict[str, int]:
        """Count a class's objects in each group, the largest first."""
        counts = self.atlas.count_by_group(_position(name, self.atlas.names, "class"), len(self.groups))
        return dict(sorted(zip(self.groups, counts.tolist(), strict=True), key=lambda pair: -pair[1]))

    def areas(self, name: str) -> np.ndarray:
        """Give the share of the frame that each object of a class covers."""
        return self.atlas.objects.areas[self._members(name)]

    def neighbours(self, name: str) -> dict[str, Neighbours]:
        """Count the images in which each other class occurs with this one, the most frequent first."""
        atlas, class_ = self.atlas, _position(name, self.atlas.names, "class")
        together, beside = map(atlas.count_images, (atlas.with_class(class_), atlas.beside_class(class_)))
        return {
            atlas.names[other]: Neighbours(int(together[other]), int(beside[other]))
            for other in np.argsort(-together, kind="stable")[: np.count_nonzero(together)]
        }

    def ids_in(self, name: str, box: Sequence[float], group: str | None = None) -> list[str]:
        """List the samples or frames that have a class in a part of the frame.

        Args:
            name: The class.
            box: x, y, width and height, as shares of the frame. Unless all labels are boxes, it is widened
                to whole 64ths.
            group: One of `groups`, to search it alone.
        """
        x, y, width, height = box
        return self.image_ids(
            self._members(name, group) & self.atlas.touching(clip_box((x, y, width, height)))
        )

    def image_ids(self, objects: np.ndarray) -> list[str]:
        """List the samples or frames that hold some objects of the atlas, each once, in the order given."""
        images = self.atlas.images[objects]
        firsts = np.sort(np.unique(images, return_index=True)[1])
        return spell_ids(self.body.arrays["image_ids"][images[firsts]])

    def as_labelled_now(self, image_ids: Sequence[str]) -> tuple[Atlas, list[str], list[str]]:
        """Map some samples or frames again. For each object, give the id of its image and of its row."""
        target, field = self.header.target, self.options["label_field"]
        samples = self.samples
        rows = samples.match({owner_id_field(samples): {"$in": list(map(ObjectId, image_ids))}})
        reader = ShapeReader(rows, field, height_and_width(self.options["size"]))
        atlas = reader.atlas()
        holders = [str(reader.image_ids[image]) for image in atlas.images.tolist()]
        return atlas, holders, list(map(str, reader.label_ids)) if target.labels else holders

    def figure(self) -> go.Figure:
        """Draw the maps of the most frequent classes (Figure 5)."""
        atlas = self.atlas
        shown = np.argsort(-atlas.counts, kind="stable")[:CLASSES_IN_A_FIGURE]
        return gallery_figure(
            {f"{atlas.names[index]} ({atlas.counts[index]:,})": atlas.coverage(index) for index in shown}
        )

    def figures(self) -> dict[str, go.Figure]:
        name = self.main_class
        large_map = map_figure(self.maps[name])
        return {
            "Where each class lies": mark_blends(self.figure(), np.sort(self.atlas.counts)[::-1]),
            f"Map of {name}": large_map if self.counts[name] >= LEAST_BLENDED else mark_revealing(large_map),
            **self._largest_groups_figures(name),
            f"Sizes of {name}": size_figure(self.areas(name)),
        }

    def _largest_groups_figures(self, name: str) -> dict[str, go.Figure]:
        if len(self.groups) < 2:
            return {}
        (first, _), (second, smaller), *_ = self.group_sizes(name).items()
        figures = group_figures(self.group_maps[first][name], self.group_maps[second][name], [None] * 3)
        # Any group but a split may be one person.
        if not (is_split(first) and is_split(second) and smaller >= LEAST_BLENDED):
            figures = list(map(mark_revealing, figures))
        titles = [f"{name} in {groups}" for groups in (first, second, f"{first} minus {second}")]
        return dict(zip(titles, figures, strict=True))

    def tables(self) -> dict[str, TextTable]:
        counts, name = self.counts, self.main_class
        rows = [
            [each, f"{counts[each]:,}", f"{concentration:.1f}×"]
            for each, concentration in list(self.concentrations.items())[:CLASSES_IN_A_FIGURE]
        ]
        return {
            "The most concentrated classes": TextTable(["Class", "Count", "Against an even spread"], rows),
            f"Other classes in the images of {name}": neighbour_table(self.neighbours(name)),
        }

    def _members(self, name: str, group: str | None = None) -> np.ndarray:
        number = None if group is None else _position(group, self.groups, "group")
        return self.atlas.members(_position(name, self.atlas.names, "class"), number)


def neighbour_table(neighbours: Mapping[str, Neighbours], beside: bool = False) -> TextTable:
    """List the classes that are most often with one, or else `beside` it."""
    ranked = sorted(neighbours.items(), key=lambda pair: -pair[1][beside])[:NEIGHBOURS_IN_A_TABLE]
    rows = [[other, f"{counts.together:,}", f"{counts.beside:,}"] for other, counts in ranked]
    return TextTable(["Class", "Together", "Next to it"], rows)


def _check(samples: SampleCollection, label_field: str, group_by: str | None, size: Size) -> Outputs:
    labels = ShapeReader(samples, label_field, height_and_width(size)).target
    images = Target(labels.frames)
    if group_by:
        find_attribute(samples, Target.of(samples), group_by)
    fields = {
        images: [Field("rarity", f"How unusual the place of the least usual object is, {SCALE}")],
        labels: [Field("rarity", f"How unusual this object's place is, {SCALE}")],
    }
    # Only labels in lists can be shown as patches, so what is wrong with any other is told of its sample.
    return Outputs("density", labels if labels.is_list else images, fields)


@declared
@checked_by(_check)
def compute_density_maps(
    samples: SampleCollection,
    label_field: Annotated[str, Choices(partial(fields_of_type, label_types=SHAPED)), Prominent()],
    group_by: Annotated[str | None, Choices(groupable_fields), Prominent()] = None,
    *,
    size: Annotated[Size, sides_between(1, 640)] = 128,
    key: Key = None,
    progress: Progress = None,
) -> DensityRun:
    """Map where each class lies in the frame, and score how unusual each object's place is.

    Args:
        samples: A dataset or view. Its image files are not needed.
        label_field: A field of detections, polylines, keypoints or semantic masks.
        group_by: Tags, or a field of the samples, to map each split or group too.
        size: The side, or the height and width, of the maps.
        key: The prefix of the fields. By default density.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its field holds each object's rarity, and on the sample the highest of them.
    """
    with new_run(compute_density_maps, locals()) as draft:
        reader = ShapeReader(samples, label_field, height_and_width(size))
        group_names, groups_by_row = _groups(samples, group_by) if group_by else ([], {})
        atlas = reader.atlas(groups_by_row, draft.report)
        body = Body(
            details={"classes": atlas.names, "groups": group_names},
            arrays=atlas.to_arrays() | {"image_ids": pack_ids(reader.image_ids)},
            skipped=reader.skipped,
        )
        return draft.save(DensityRun, body, _tables(reader, atlas, draft.names[0]))


def _groups(samples: SampleCollection, path: str) -> tuple[list[str], dict[ObjectId, tuple[int, ...]]]:
    items = list_items(samples)
    groups = read_groups(samples, items, path)
    by_row: dict[ObjectId, tuple[int, ...]] = defaultdict(tuple)
    for number, members in enumerate(groups.members):
        for position in members.tolist():
            by_row[items.ids[position]] += (number,)
    return groups.names, by_row


def _tables(reader: ShapeReader, atlas: Atlas, name: str) -> list[Table]:
    """Give each image, and each label, the highest rarity of its shapes."""
    worst = np.full(len(reader.image_ids), np.nan)
    np.fmax.at(worst, atlas.images, atlas.rarities)
    scored = np.flatnonzero(~np.isnan(worst))
    image_ids = [reader.image_ids[image] for image in scored.tolist()]
    of_images = Table(Target(reader.target.frames), image_ids, image_ids, {name: worst[scored]})
    owner_ids = [reader.image_ids[image] for image in atlas.images.tolist()]
    if reader.target.is_list:
        return [of_images, Table(reader.target, reader.label_ids, owner_ids, {name: atlas.rarities})]
    only_labels = dict(zip(owner_ids, reader.label_ids, strict=True))
    return [
        of_images,
        Table(reader.target, [only_labels[id_] for id_ in image_ids], image_ids, of_images.columns),
    ]


def _position(name: str, names: list[str], kind: str) -> int:
    if name not in names:
        known = f"Choose one of: {first_few(names, 10)}." if names else "It has none."
        raise InputError(f"This run has no {kind} '{name}'. {known}")
    return names.index(name)
