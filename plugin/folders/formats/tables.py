"""Tables: a CSV, TSV or JSONL file with a row for each image, or for each box."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ...core.words import first_few
from ..annotations import Annotation, Category, Changes, Shape, number, stated_size
from ..names import split_in
from .label_file import LabelFile
from .table_columns import Columns, find_columns
from .table_rows import Record, read_records, with_cell
from .text import lines_of

NAME, TITLE, SUFFIXES = "table", "tables", (".csv", ".tsv", ".jsonl", ".ndjson")
SEVERAL_CLASSES = "Images that a table gives several classes, which were joined into one"


def read(file: LabelFile) -> list[Annotation] | None:
    """Read the class or the boxes, the split and the patient of each image that a table names."""
    found = find_columns(file, read_records(file.text))
    if found is None:
        return None
    columns, rows = found
    file.context.columns.update(columns.names)
    file.bad_rows += [f"{file.path} line {row.start + 1}" for row in rows if not row.is_whole]
    images = file.listed_images([row.cells[columns.image] for row in rows if row.cells[columns.image]])
    by_image = defaultdict(list)
    for row in rows:
        if image := images.get(row.cells[columns.image]):
            by_image[image].append(row)
    annotations = [_annotation(file, image, columns, its_rows) for image, its_rows in by_image.items()]
    # Open Images gives shares, where most tables give pixels.
    if all(max(shape.points()[2]) <= 1.001 for each in annotations for shape in each.shapes or []):
        for annotation in annotations:
            annotation.size = None
    if others := [repr(columns.names[position]) for position in columns.others()]:
        taken = "no column" if columns.label is None else f"the column {columns.names[columns.label]!r}"
        file.context.account.add_reading(
            f"Took {taken} of {file.path} for classes, and did not read {first_few(others, 12)}. "
            "labels='COLUMN' takes the classes from one of those."
        )
    return annotations


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some rows, and give others another class."""
    lines = lines_of(text)
    for (start, end, columns), label in changes.items():
        row = ""
        if label is not None:
            row = "".join(lines[start:end])
            for column, heading, value in _cells_for(label, columns):
                row = with_cell(row, text, heading, column, value)
        lines[start:end] = [row] + [""] * (end - start - 1)
    return "".join(lines)


def _cells_for(label: str, columns: tuple[tuple[int, str], ...]) -> list[tuple[int, str, str]]:
    """Give the position, heading and value of each cell that says a class: one, or a flag for each class."""
    if len(columns) == 1:
        return [(*columns[0], label)]
    flagged = set(label.split(", "))
    if not flagged <= {heading for _, heading in columns}:
        raise KeyError(label)
    return [(position, heading, str(int(heading in flagged))) for position, heading in columns]


def _annotation(file: LabelFile, image: str, columns: Columns, records: list[Record]) -> Annotation:
    positions = columns.flags if columns.label is None else (columns.label,)
    labelling = tuple((position, columns.names[position]) for position in positions)
    rows = {(record.start, record.end, labelling): record for record in records}
    whole = {row: record.cells for row, record in rows.items() if record.is_whole}
    cells = records[0].cells
    annotation = Annotation(image, list(rows), split=file.split)
    if columns.split is not None:
        annotation.split = split_in(cells[columns.split])
    if columns.series is not None:
        annotation.series = cells[columns.series] or None
    if not columns.box:
        labels = dict.fromkeys(label for each in whole.values() for label in _labels(columns, each))
        annotation.label = ", ".join(labels) or None
        annotation.label_row = next(iter(rows)) if labelling and len(rows) == 1 else None
        if len(labels) > 1:
            file.context.account.add(SEVERAL_CLASSES, image)
        return annotation
    annotation.shapes = []
    annotation.size = stated_size(*(cells[position] for position in columns.size)) if columns.size else (0, 0)
    for row, cells in whole.items():
        with file.row(f"line {row[0] + 1}"):
            # Empty cells stand for an image without objects.
            if any(cells[position] for position in columns.box):
                left, top, across, down = (number(cells[position]) for position in columns.box)
                sides = (across - left, down - top) if columns.has_corners else (across, down)
                label = ", ".join(_labels(columns, cells)) or "object"
                annotation.shapes.append(Shape(label, row, (left, top, *sides)))
    return annotation


def _labels(columns: Columns, cells: list[str]) -> list[str]:
    if columns.label is None:
        return [
            columns.names[index] for index in columns.flags if cells[index].casefold() in ("1", "1.0", "true")
        ]
    return list(filter(None, [re.sub(r"^(-?\d+)\.0$", r"\1", cells[columns.label])]))
