"""YOLO: a text file for each image, with a row of shares for each box, polygon, oriented box or pose."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import yaml

from ...core.splits import split_kind
from ..annotations import (
    Annotation,
    Box,
    Category,
    Changes,
    Point,
    Shape,
    box_around,
    corners,
    keypoints_of,
    number,
    pairs,
    polygon,
    whole_number,
)
from ..conversion import Conversion
from ..layout import NO_SPLIT
from ..names import LABEL_WORDS, folder_of, has_word, name_of, stem_of
from .class_lists import ClassList
from .label_file import LabelFile, Unused
from .text import lines_of

NAME, TITLE, SUFFIXES = "yolo", "YOLO", (".txt",)
# Shares overshoot 1 a little. Numbers beyond this are pixels.
LARGEST_SHARE = 2
# Beyond this, keeping the ids would fill the list of names with placeholders.
LARGEST_KEPT_ID = 5000
SAME_PLACE = 1e-3

_NUMERIC_ROW = re.compile(r"[-+.,;\deE\s]+")


def read(file: LabelFile) -> list[Annotation] | None:
    """Read the rows of one image. Other text, such as a caption or a list of images, gives None."""
    lines = {
        position: line.strip() for position, line in enumerate(lines_of(file.text)) if line.strip(" \t\r\n,;")
    }
    classes = file.context.class_lists.nearest(folder_of(file.path))
    is_in_labels = has_word(name_of(folder_of(file.path)), LABEL_WORDS)
    has_rows = any(_NUMERIC_ROW.fullmatch(line) and len(_cells(line)) >= 5 for line in lines.values())
    if not has_rows:
        # An empty file is an image without objects, and a file of bad rows is still a label file.
        is_expected = is_in_labels or (classes and file.context.finder.beside(file.path))
        if not is_expected or not all(re.match(r"\d+(\.0*)?\s", line) for line in lines.values()):
            return None
        if not file.context.finder.partners(file.path) and (lines or not is_in_labels):
            return None
    images = file.own_images()
    shapes = []
    for position, line in lines.items():
        with file.row(f"line {position + 1}"):
            shapes.append(_shape(file, position, _cells(line), classes))
    if lines and not shapes:
        raise Unused("Text files whose rows are not YOLO's: a class id, then shares of the image from 0 to 1")
    categories = tuple(classes.categories.values()) if classes else ()
    return [Annotation(image, shapes=shapes, categories=categories) for image in images]


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some rows, and give others another class."""
    lines = lines_of(text)
    for (position,), label in changes.items():
        class_id = label and (categories[label].id if label in categories else whole_number(label))
        lines[position] = (
            "" if label is None else re.sub(r"[^\s,;]+", str(class_id), lines[position], count=1)
        )
    return "".join(lines)


def write(conversion: Conversion) -> None:
    """Write `images/SPLIT`, `labels/SPLIT` and `dataset.yaml`, as Ultralytics reads them."""
    # One dataset holds one kind of row. An object that has a mask was given its box apart from its polygons.
    unmasked = [shape for shape in conversion.shapes if not shape.mask]
    outlined = sum(bool(shape.outline and shape.closed) for shape in unmasked)
    has_polygons = 2 * outlined > len(conversion.shapes)
    if has_polygons and (boxes := len(conversion.shapes) - outlined):
        conversion.notes.append(
            f"Most objects are polygons, so the {boxes:,} boxes were written as polygons too."
        )
    keypoint_count = 0 if has_polygons else max((len(shape.keypoints or []) for shape in unmasked), default=0)
    categories = conversion.categories(first_id=0)
    ids = _class_ids(conversion, categories)
    for item, name in conversion.named(lambda item: item.split or NO_SPLIT):
        conversion.output.copy_image(item.path, f"images/{name}")
        if item.shapes is not None:
            rows = (_row(conversion, shape, has_polygons, keypoint_count) for shape in item.shapes)
            lines = (
                " ".join([str(ids[shape.label]), *(f"{value:.8g}" for value in row)]) + "\n"
                for shape, row in zip(item.shapes, rows, strict=True)
                if row
            )
            conversion.output.write(f"labels/{folder_of(name)}/{stem_of(name)}.txt", "".join(lines))
    names = {ids[category.label]: category.name for category in categories}
    settings: dict[str, Any] = {
        **_split_folders(conversion),
        "names": {n: names.get(n, f"unused_{n}") for n in range(max(names, default=0) + 1)},
    }
    if keypoint_count:
        settings["kpt_shape"] = [keypoint_count, 3]
        if flips := next(filter(None, (each.details.get("flip_idx") for each in categories)), None):
            settings["flip_idx"] = flips
    conversion.output.write("dataset.yaml", yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))


def _cells(line: str) -> list[str]:
    """Divide a row at white space or semicolons, or else at commas, which are otherwise decimal ones."""
    cells = [cell.strip(",") for cell in line.replace(";", " ").split()]
    return cells if len(cells) > 1 else line.strip(",").split(",")


def _shape(file: LabelFile, position: int, cells: list[str], classes: ClassList | None) -> Shape:
    class_id, values = whole_number(cells[0]), list(map(number, cells[1:]))
    category = classes and classes.categories.get(class_id)
    label, row = category.label if category else str(class_id), (position,)
    per_point = _numbers_a_keypoint(values, classes.keypoint_shape if classes else ())
    has_confidence = (len(values) - 4) % (per_point or 2) == 1
    attributes = {"confidence": values.pop()} if has_confidence else {}
    if len(values) > 4 and not per_point:
        shape = polygon(label, row, pairs(values))
    else:
        x, y, width, height = values[:4]
        shape = Shape(label, row, (x - width / 2, y - height / 2, width, height))
        if per_point:
            shape.keypoints, shape.visibility = keypoints_of(values[4:], per_point)
    if max(map(abs, shape.box or ())) > LARGEST_SHARE:
        raise ValueError(cells)
    if classes and not category:
        file.context.unknown_ids[class_id].append(file.path)
    shape.attributes = attributes
    return shape


def _numbers_a_keypoint(values: list[float], stated: tuple[int, ...]) -> int:
    """Give 2 or 3 for a pose, and 0 for any other row."""
    extra = len(values) - 4
    if len(stated) == 2 and stated[1] in (2, 3) and extra - math.prod(stated) in (0, 1):
        return stated[1]
    # Without `kpt_shape`, the visibility flags give a pose away.
    flags = set(values[6::3])
    is_pose = extra > 0 and extra % 3 == 0 and flags <= {0, 1, 2} and (2 in flags or extra > 12)
    return 3 if is_pose else 0


def _row(conversion: Conversion, shape: Shape, has_polygons: bool, keypoint_count: int) -> list[float]:
    """Give the numbers of an object's row, and record what they leave out."""
    points = shape.points()
    if not points or not (shape.box or keypoint_count) or not shape.closed:
        conversion.lose("lines and lone points")
        return []
    box = shape.box or box_around(points)
    outline = (
        _joined(shape.outline)
        if has_polygons and shape.outline and _is_outline_of(box, shape.outline)
        else None
    )
    if shape.outline and not outline:
        conversion.lose("polygons beside boxes (label_field='polygons' writes those instead)")
    elif shape.mask and not outline:
        conversion.lose("instance masks")
    if shape.keypoints and not keypoint_count:
        conversion.lose("keypoints beside other shapes (label_field='keypoints' writes those instead)")
    conversion.lose_attributes(shape)
    if has_polygons:
        return [value for point in outline or corners(box) for value in _inside(point)]
    left, top, width, height = box_around(map(_inside, corners(box)))
    row = [left + width / 2, top + height / 2, width, height]
    keypoints = list(zip(shape.keypoints or [], shape.visibility or [], strict=True))[:keypoint_count]
    for point, visibility in keypoints:
        row += [*_inside(point), visibility] if visibility else [0, 0, 0]
    return row + [0, 0, 0] * (keypoint_count - len(keypoints))


def _is_outline_of(box: Box, outline: list[list[Point]]) -> bool:
    """Tell whether a polygon still fits its box, which the user may have moved since."""
    around = box_around(point for part in outline for point in part)
    return all(abs(one - other) < SAME_PLACE for one, other in zip(box, around, strict=True))


def _joined(parts: list[list[Point]]) -> list[Point]:
    """Make one polygon of several, joined by bridges of no width."""
    if len(parts) == 1:
        return parts[0]
    return [point for part in parts for point in [*part, part[0]]] + [part[0] for part in parts[-2:0:-1]]


def _inside(point: Point) -> Point:
    """Ultralytics drops a whole image for one number outside 0 to 1."""
    return min(max(point[0], 0), 1), min(max(point[1], 0), 1)


def _class_ids(conversion: Conversion, categories: list[Category]) -> dict[str, int]:
    ids = {category.label: category.id for category in categories}
    if all(0 <= class_id <= LARGEST_KEPT_ID for class_id in ids.values()):
        return ids
    conversion.notes.append(
        "The class ids are too far apart for YOLO, so the classes are numbered in order from 0."
    )
    return {label: position for position, label in enumerate(ids)}


def _split_folders(conversion: Conversion) -> dict[str, str | list[str]]:
    """Give `train` and `val`, which Ultralytics requires, and `test` if there is one."""
    folders: dict[str | None, list[str]] = defaultdict(list)
    for split in dict.fromkeys(item.split for item in conversion.items):
        folders[split and split_kind(split)].append(f"images/{split or NO_SPLIT}")
    chosen = {}
    for kind, stand_ins in {"train": (None, "val", "test"), "val": ("test", "train", None)}.items():
        chosen[kind] = next(folders[each] for each in (kind, *stand_ins) if each in folders)
        if kind not in folders:
            conversion.notes.append(
                f"There is no {kind} split, so `{kind}` in dataset.yaml names {', '.join(chosen[kind])}. "
                "Change that before you trust a score."
            )
    chosen |= {"test": folders["test"]} if "test" in folders else {}
    return {kind: paths[0] if len(paths) == 1 else paths for kind, paths in chosen.items()}
