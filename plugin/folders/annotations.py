"""What label files say about images, whatever their format."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, width and height."""
Size = tuple[int, int]
"""Width and height, in pixels."""
Row = tuple[Any, ...]
"""Where an image or an object stands in its file. Only the file's format knows what the parts mean."""
Changes = Mapping[Row, str | None]
"""The new class of some rows of a file, or None for those that go."""

NO_POINT = (math.nan, math.nan)


class Category(NamedTuple):
    """A class in a list of classes.

    Attributes:
        id: Its number in the label files.
        name: Its name there.
        label: Its name in the dataset, which has the number too where an earlier class has the same name.
        details: Whatever else COCO says of it, such as its keypoints.
    """

    id: int
    name: str
    label: str
    details: Mapping[str, Any]

    def to_coco(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, **self.details}


@dataclass(slots=True)
class Shape:
    """One object. Its coordinates are shares of the image's sides, or pixels until that size is known.

    Attributes:
        label: Its class.
        row: Where it stands in its file.
        box: None for a mere line or point.
        outline: Its polygons, or its lines.
        closed: Whether `outline` holds polygons.
        keypoints: `NO_POINT` stands for one that was not marked.
        visibility: For each keypoint, 0 if it was not marked, 1 if it is hidden and 2 if it is seen.
        mask: Draws the object within its box, given the size of the image. Few callers need that.
        attributes: Such as "iscrowd" or "confidence".
    """

    label: str
    row: Row = ()
    box: Box | None = None
    outline: list[list[Point]] | None = None
    closed: bool = True
    keypoints: list[Point] | None = None
    visibility: list[float] | None = None
    mask: Callable[[Size], np.ndarray | None] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def points(self) -> list[Point]:
        """List the corners of its box, or else all its points."""
        if self.box:
            return corners(self.box)
        outline = [point for part in self.outline or [] for point in part]
        return outline + [point for point in self.keypoints or [] if not math.isnan(point[0])]

    def move(self, move_point: Callable[[Point], Point]) -> None:
        """Scale, turn or mirror it, in place."""
        if self.box:
            self.box = box_around(map(move_point, corners(self.box)))
        if self.outline:
            self.outline = [list(map(move_point, part)) for part in self.outline]
        if self.keypoints:
            self.keypoints = list(map(move_point, self.keypoints))


@dataclass(slots=True)
class Annotation:
    """What one file says about one image.

    Attributes:
        image: The image's path.
        rows: The rows that go when the image does. None if the whole file goes.
        shapes: Its objects. None if the file does not speak of objects.
        label: Its class.
        label_row: The row that gives that class, if that alone can be rewritten.
        split: Its split.
        series: The patient or recording that it is from.
        size: Where coordinates are pixels: the size that the file states, or zeros.
        categories: The list of classes that applies.
        file: The label file's path.
        format: The name of that file's format.
    """

    image: str
    rows: list[Row] | None = None
    shapes: list[Shape] | None = None
    label: str | None = None
    label_row: Row | None = None
    split: str | None = None
    series: str | None = None
    size: Size | None = None
    categories: tuple[Category, ...] = ()
    file: str = ""
    format: str = ""

    @property
    def place(self) -> str:
        """Name the file, and the image too if the file labels many."""
        return self.file if self.rows is None else f"{self.file} ({self.image})"


def categories_of(
    names: Mapping[int, str], details: Mapping[int, Mapping[str, Any]] | None = None
) -> tuple[Category, ...]:
    """List classes so that two of one name stay two."""
    seen: Counter[str] = Counter()
    categories = []
    for number, name in names.items():
        label = f"{name} ({number})" if seen[name] else name
        seen[name] += 1
        categories.append(Category(number, name, label, (details or {}).get(number, {})))
    return tuple(categories)


def number(value: Any) -> float:
    """Read a coordinate, also with a decimal comma.

    Raises:
        ValueError: It is not a finite number.
    """
    found = float(value.replace(",", ".") if isinstance(value, str) else value)
    if not math.isfinite(found):
        raise ValueError(value)
    return found


def whole_number(value: Any) -> int:
    """Read an id, which NumPy and spreadsheets write as "3.0"."""
    found = number(value)
    if not found.is_integer():
        raise ValueError(value)
    return int(found)


def stated_size(width: Any, height: Any) -> Size:
    """Read the size that a file states for an image. Zeros stand for none."""
    try:
        return round(number(width)), round(number(height))
    except TypeError, ValueError:
        return 0, 0


def pairs(values: Iterable[Any]) -> list[Point]:
    """Read x, y, x, y and so on."""
    numbers = list(map(number, values))
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def corners(box: Box) -> list[Point]:
    """List the corners of a box, clockwise from the top left."""
    left, top, width, height = box
    return [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]


def box_around(points: Iterable[Point]) -> Box:
    """Give the smallest box that holds some points."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def turned_box(box: Box, degrees: float) -> list[Point]:
    """List the corners of a box of pixels that is turned clockwise about its centre."""
    centre = complex(box[0] + box[2] / 2, box[1] + box[3] / 2)
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    turned = (centre + (complex(*corner) - centre) * turn for corner in corners(box))
    return [(point.real, point.imag) for point in turned]


def polygon(label: str, row: Row, points: list[Point]) -> Shape:
    """Make the object that a polygon outlines."""
    return Shape(label, row, box_around(points), [points])


def keypoints_of(values: list[Any], per_point: int) -> tuple[list[Point], list[float]]:
    """Read keypoints as x, y and visibility. Where there are only x and y, zeros mean "not marked"."""
    numbers = list(map(number, values))
    points = list(zip(numbers[::per_point], numbers[1::per_point], strict=True))
    visibility = numbers[2::3] if per_point == 3 else [2.0 * (max(point) > 0) for point in points]
    return [point if seen else NO_POINT for point, seen in zip(points, visibility, strict=True)], visibility
