"""What a comparison reads of its two sides: images, units and labels.

Items are numbered through both sides, those of side A first.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.compare import (
    Appearance,
    Aspect,
    class_aspects,
    read_appearance,
    shape_aspects,
    without_defining_classes,
)
from ...core.copies import copies_across
from ...core.density import Atlas, Shape
from ...core.errors import InputError, TooFewError
from ...core.images import ImageReader, IntensityScale
from ...core.runtime.progress import Report
from ...core.splits import is_split
from ...store.attributes import Attribute, find_attribute, read_attribute
from ...store.internals import root_dataset
from ...store.items import check_label_field, fields_of_type
from ...store.shapes import SHAPED, ShapeReader
from ...store.sides import Side, unit_choices
from ...store.targets import Target
from ..copies import known_groups

CLASSIFYING = (fo.Classification, fo.Classifications)
LABELLED = (*CLASSIFYING, *SHAPED)
MAP_SIZE = (48, 48)
LEAST_ITEMS = 2
CLEAREST = 20
MOST_SEARCHED = 20_000  # For edited copies, which takes five times as long as the rest of a comparison.


class Units(NamedTuple):
    """Which items belong together.

    Attributes:
        numbers: The unit of each item.
        names: The value of each unit, or None if it is a single image.
        shared: The names of the units that are on both sides.
        is_shared: Whether each item is of such a unit.
        missing: How many items have no value in the unit's field.
    """

    numbers: np.ndarray
    names: list[str | None]
    shared: list[str]
    is_shared: np.ndarray
    missing: int

    def behind(self, examples: np.ndarray, on_side: np.ndarray) -> str | None:
        """Name the unit that nearly all of the clearest examples are of, unless most of their side is."""
        clearest = self.numbers[examples[:CLEAREST]]
        unit = int(np.bincount(clearest, minlength=1).argmax())
        stands_out = (
            np.sum(clearest == unit) >= 0.8 * CLEAREST and np.mean(self.numbers[on_side] == unit) < 0.5
        )
        return self.names[unit] if stands_out else None


def read_images(
    sides: Sequence[Side], reader: ImageReader, size: tuple[int, int], has_labels: bool, report: Report
) -> tuple[Sequence[Side], Appearance | None, list[str]]:
    """Narrow the sides to their readable images. If a side has too few, labels alone are compared."""
    for side in sides:
        if len(side.items) < LEAST_ITEMS:
            raise TooFewError(f"A side needs {LEAST_ITEMS} samples, and {side.name} has 1. Choose more.")
    appearance = read_appearance(reader, size, report)
    readable = np.split(np.isin(np.arange(len(reader.sources)), reader.kept), [len(sides[0].items)])
    for side, kept, reasons in zip(sides, readable, skipped_by_side(sides, reader), strict=True):
        if kept.sum() < LEAST_ITEMS:
            problem = f"{len(reasons):,} of the {len(kept):,} images in {side.name} could not be read"
            reason = next(iter(reasons.values()))
            if not has_labels:
                raise InputError(f"{problem}. {reason}")
            return sides, None, [f"{problem}, so only labels were compared. {reason}"]
    return [side.take(kept) for side, kept in zip(sides, readable, strict=True)], appearance, reader.notes


def skipped_by_side(sides: Sequence[Side], reader: ImageReader) -> list[dict[str, str]]:
    """Give the decoder's reasons for each side, by id."""
    ids, in_a = [*sides[0].items.ids, *sides[1].items.ids], len(sides[0].items)
    return [
        {str(ids[index]): reason for index, reason in reader.skipped.items() if (index >= in_a) == is_b}
        for is_b in (False, True)
    ]


def on_both_sides(
    sides: Sequence[Side],
    appearance: Appearance | None,
    scale: IntensityScale | None,
    in_b: np.ndarray,
    report: Report,
) -> tuple[np.ndarray, list[str]]:
    """Tell for each item whether the other side has its picture too. Also return a note on the search."""
    sources = [source for side in sides for source in side.items.sources]
    same_files = set(sides[0].items.sources).intersection(sides[1].items.sources)
    is_shared = np.array([source in same_files for source in sources])
    if appearance is None:
        return is_shared, []
    if sides[0].items.target.labels:
        return is_shared | appearance.equal_across(in_b), []
    ids = [str(id_) for side in sides for id_ in side.items.ids]
    if sides[0].dataset is sides[1].dataset and (groups := known_groups(sides[0].dataset, ids, sources)):
        numbers = np.array(groups)
        return is_shared | np.isin(numbers, np.intersect1d(numbers[in_b], numbers[~in_b])) & (numbers > 0), []
    if len(sources) <= MOST_SEARCHED:
        return is_shared | copies_across(ImageReader(sources, scale), in_b, report), []
    note = (
        f"Among more than {MOST_SEARCHED:,} images, only unedited copies count as shared. "
        "To find edited ones too, run Find copies."
    )
    return is_shared | appearance.equal_across(in_b), [note]


def find_unit(samples: SampleCollection, target: Target, path: str) -> Attribute:
    """Refuse a field that cannot name each item's unit. This reads the schema only."""
    try:
        attribute = find_attribute(samples, target, path)
    except InputError:
        attribute = None
    if attribute is None or attribute.is_list:
        suitable = ", ".join(unit_choices(samples)[:12])
        remedy = f"Choose one of: {suitable}." if suitable else "Add one, or leave out unit."
        raise InputError(
            f"unit='{path}' is not a field of '{root_dataset(samples).name}' that holds one name or number "
            f"for each sample. {remedy}"
        )
    return attribute


def read_units(sides: Sequence[Side], path: str | None, in_b: np.ndarray) -> Units:
    """Number the units. Where there is no value, the unit is the image, so that its objects stay together."""
    if path is None and not sides[0].items.target.labels:
        return Units(np.arange(len(in_b)), [None] * len(in_b), [], np.zeros(len(in_b), bool), missing=0)
    keys: list[Hashable] = []
    for side in sides:
        items, name = side.items, side.dataset.name
        values = (
            read_attribute(side.samples, items, find_unit(side.samples, items.target, path)) if path else None
        )
        for row, owner in zip(values or [[]] * len(items), items.owner_ids, strict=True):
            keys.append(str(row[0]) if row else (name, owner.binary))
    numbering = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    numbers = np.array([numbering[key] for key in keys])
    names = [key if isinstance(key, str) else None for key in numbering]
    on_both = np.intersect1d(numbers[in_b], numbers[~in_b]).tolist()
    shared = {number: name for number in on_both if (name := names[number]) is not None}
    missing = sum(not isinstance(key, str) for key in keys) if path else 0
    return Units(numbers, names, sorted(shared.values()), np.isin(numbers, list(shared)), missing)


def choose_label_fields(views: Sequence[SampleCollection], target: Target, chosen: str | None) -> list[str]:
    """List the label fields to compare: the chosen one, or else all that both sides have."""
    if target.label_field:
        if chosen not in (None, target.label_field):
            raise InputError(
                f"These are objects of '{target.label_field}', not of '{chosen}'. Leave out label_field."
            )
        return [target.label_field]
    if chosen:
        for view in views:
            check_label_field(view, chosen, LABELLED)
    first, second = views
    return [
        path
        for types in (CLASSIFYING, SHAPED)
        for path in fields_of_type(first, types)
        if path in fields_of_type(second, types) and chosen in (None, path)
    ]


def read_label_aspects(
    sides: Sequence[Side],
    fields: Sequence[str],
    appearance: Appearance | None,
    in_b: np.ndarray,
    report: Report,
) -> tuple[list[Aspect], list[str]]:
    """Read what can be compared of some label fields. Also return notes on what could not be."""
    aspects: list[Aspect] = []
    notes = []
    for path in fields:
        try:
            if path in fields_of_type(sides[0].samples, SHAPED):
                readers = [ShapeReader(side.samples, path, MAP_SIZE) for side in sides]
                found = list(shape_aspects(Atlas.of(_shapes(sides, readers, report), MAP_SIZE)))
                if unusable := sum(len(reader.skipped) for reader in readers):
                    notes.append(f"{unusable:,} labels in '{path}' have no usable shape, and were left out.")
            else:
                report("Reading labels", 0.0)
                members = _members(sides, path)
                found = [*class_aspects(members), *(appearance.class_means(members) if appearance else [])]
        except TooFewError:
            notes.append(f"'{path}' was not compared, because a side has no usable labels in it.")
            continue
        # Between splits or datasets, classes that one side lacks are news.
        if sides[0].dataset is sides[1].dataset and not any(is_split(side.name) for side in sides):
            found = without_defining_classes(found, in_b)
        aspects += (
            [replace(aspect, subject=f"{aspect.subject} ({path})") for aspect in found]
            if len(fields) > 1
            else found
        )
    return aspects, notes


def _members(sides: Sequence[Side], path: str) -> dict[str, np.ndarray]:
    members, first = defaultdict(list), 0
    for side in sides:
        rows = read_attribute(side.samples, side.items, find_attribute(side.samples, side.items.target, path))
        if not any(rows):
            raise TooFewError(f"There are no labels in {side.name}.")
        for position, names in enumerate(rows, first):
            for name in set(names):
                members[name].append(position)
        first += len(rows)
    return {name: np.array(members[name]) for name in sorted(members)}


def _shapes(sides: Sequence[Side], readers: Sequence[ShapeReader], report: Report) -> Iterator[list[Shape]]:
    """Yield the shapes of the sides' items, with the item as their image and the side as their group."""
    first = 0
    for number, (side, reader) in enumerate(zip(sides, readers, strict=True)):
        positions = {id_: position for position, id_ in enumerate(side.items.ids, first)}
        first += len(side.items)
        for shapes in reader.batches(report=report):
            if side.items.target.labels:
                ids = reader.label_ids[len(reader.label_ids) - len(shapes) :]
            else:
                ids = [reader.image_ids[shape.image] for shape in shapes]
            yield [
                Shape(shape.name, shape.rectangles, positions[id_], (number,))
                for shape, id_ in zip(shapes, ids, strict=True)
                if id_ in positions
            ]
