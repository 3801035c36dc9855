"""Which column of a table names the image, the class, the box, the split and the patient."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...core.images import IMAGE_SUFFIXES
from ..names import split_in, stem_of, suffix_of, words
from .label_file import LabelFile
from .table_rows import Record

# Each list has the likeliest first.
CLASS_COLUMNS = (
    *("label", "labels", "labelname", "class", "classname", "classes", "category", "categoryname", "target"),
    *("diagnosis", "dx", "finding", "findings", "findinglabels", "species", "breed", "groundtruth", "tags"),
    *("classid", "labelid", "categoryid", "level", "grade"),
)
UNIT_COLUMNS = (
    *("patientid", "patient", "subjectid", "subject", "personid", "caseid", "lesionid", "studyid"),
    *("videoid", "sequenceid", "seqid"),
)
SPLIT_COLUMNS = ("split", "subset", "set", "partition", "usage", "phase", "dataset", "datasets", "fold")
CORNER_COLUMNS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
SIDE_COLUMNS = tuple(
    (x, y, *sides)
    for x, y in (("x", "y"), ("xmin", "ymin"), ("left", "top"))
    for sides in (("w", "h"), ("width", "height"))
)
ROWS_JUDGED = 2000
TITLE_ROWS = 10

_FILE_COLUMN = re.compile(r"image|img|file|path|photo|picture")
_ID_COLUMN = re.compile(r"id|idcode|name|uid|uuid|sample|sampleid")
_NUMBER = re.compile(r"\d+(\.0)?")
# These name images and classes too, but the classes are not the truth.
_NOT_TRUTH = {"submission", "prediction", "predictions", "preds", "results"}


class Columns(NamedTuple):
    """The positions of a table's columns, by what they hold.

    Attributes:
        names: The header, or numbers from 1 if there is none.
        image: The file's name, with or without its folder and extension.
        label: The class.
        flags: Or else a column of 0 and 1 for each class.
        box: Left and top, then either right and bottom or width and height.
        has_corners: Which of the two.
        size: The image's width and height.
        split: The split.
        series: The patient or recording.
    """

    names: list[str]
    image: int
    label: int | None = None
    flags: tuple[int, ...] = ()
    box: tuple[int, ...] = ()
    has_corners: bool = True
    size: tuple[int, ...] = ()
    split: int | None = None
    series: int | None = None

    def others(self) -> list[int]:
        """List the columns that are not read."""
        used = {self.image, self.label, *self.flags, *self.box, *self.size, self.split, self.series}
        return [position for position, name in enumerate(self.names) if name and position not in used]


def find_columns(file: LabelFile, records: list[Record]) -> tuple[Columns, list[Record]] | None:
    """Give a table's columns, and its rows with a cell for every column. None if it names no image."""
    names, rows = _header_and_rows(file, records)
    keys = list(map(column_key, names))
    image = _image_column(file, keys, rows)
    if image is None:
        return None

    def find(*wanted: str) -> tuple[int, ...]:
        positions = {key: position for position, key in reversed(list(enumerate(keys))) if position != image}
        return tuple(positions[key] for key in wanted if key in positions)

    splits = [
        index
        for index in find(*SPLIT_COLUMNS)
        if any(split_in(row.cells[index]) for row in rows[:ROWS_JUDGED])
    ]
    columns = Columns(
        names, image, split=next(iter(splits), None), series=next(iter(find(*UNIT_COLUMNS)), None)
    )
    for wanted in (*CORNER_COLUMNS, *SIDE_COLUMNS):
        if len(box := find(*wanted)) == 4 and not columns.box:
            size = find("imagewidth", "imageheight") or (() if "width" in wanted else find("width", "height"))
            columns = columns._replace(
                box=box, has_corners=wanted in CORNER_COLUMNS, size=size if len(size) == 2 else ()
            )
    if labels := find(column_key(file.context.choice), *CLASS_COLUMNS):
        columns = columns._replace(label=labels[0])
    elif len(others := columns.others()) > 1 and all(
        _is_flag(row.cells[index]) for index in others for row in rows
    ):
        columns = columns._replace(flags=tuple(others))
    elif len(others) == 1 and _could_be_classes([row.cells[others[0]] for row in rows]):
        columns = columns._replace(label=others[0])
    if not _NOT_TRUTH.isdisjoint(words(stem_of(file.path))):
        columns = Columns(names, image)
    return columns, rows


def column_key(name: str) -> str:
    """Spell "Image ID" and "image_id" alike."""
    return re.sub(r"[\W_]", "", name.casefold())


def _header_and_rows(file: LabelFile, records: list[Record]) -> tuple[list[str], list[Record]]:
    """Pass over any title above the header."""
    filled = [sum(map(bool, record.cells)) for record in records[:TITLE_ROWS]]
    first = next((position for position, count in enumerate(filled) if 2 * count > max(filled)), 0)
    width = max((len(record.cells) for record in records[:ROWS_JUDGED]), default=0)
    rows = [row._replace(cells=row.cells + [""] * (width - len(row.cells))) for row in records[first:]]
    if rows and not _names_an_image(file, rows[0].cells):
        return rows[0].cells, rows[1:]
    return [str(position + 1) for position in range(width)], rows


def _names_an_image(file: LabelFile, cells: list[str]) -> bool:
    """Tell a first row of data from a header. Among headings, a number is a class's, and not an image's."""
    others = [cell for cell in cells if not _is_heading(cell)]
    if len(others) < len(cells):
        others = [cell for cell in others if not _NUMBER.fullmatch(cell)]
    return any(file.context.finder.knows(cell) or suffix_of(cell) in IMAGE_SUFFIXES for cell in others)


def _is_heading(cell: str) -> bool:
    key = column_key(cell)
    if key in CLASS_COLUMNS or _ID_COLUMN.fullmatch(key):
        return True
    return bool(_FILE_COLUMN.search(key)) and key.isalpha() and "." not in cell


def _image_column(file: LabelFile, keys: list[str], rows: list[Record]) -> int | None:
    """Find the column that names the most images. Numbers count only under a heading such as "image_id"."""
    is_about_classes = re.search("class|categor|map", stem_of(file.path), re.IGNORECASE)
    for judged in (rows[:: 1 + len(rows) // ROWS_JUDGED], rows):
        scores = {}
        for position, key in enumerate(keys):
            is_of_files = bool(_FILE_COLUMN.search(key)) and not re.search(
                "width|height|size|mask|label", key
            )
            takes_numbers = is_of_files or (_ID_COLUMN.fullmatch(key) and not is_about_classes)
            cells = {row.cells[position] for row in judged}
            count = sum(
                file.context.finder.knows(cell)
                for cell in cells
                if takes_numbers or not _NUMBER.fullmatch(cell)
            )
            if count and key not in CLASS_COLUMNS:
                scores[position] = (is_of_files, count)
        if scores:
            return max(scores, key=scores.__getitem__)
    return None


def _is_flag(cell: str) -> bool:
    return cell.casefold() in ("0", "1", "0.0", "1.0", "true", "false", "")


def _could_be_classes(cells: Sequence[str]) -> bool:
    """Captions, paths and measurements are long, or have a dot, or hardly ever come again."""
    values = set(filter(None, cells))
    are_names = all(len(value) < 40 and not re.search(r"\.(?!0$)|[/\\]", value) for value in values)
    return bool(values) and are_names and len(values) <= max(10, len(cells) // 2)
