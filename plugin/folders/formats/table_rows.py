"""The rows of a CSV, TSV or JSONL file, as spreadsheets and scripts save them."""

import csv
import io
import json
import re
from typing import Any, NamedTuple

from .text import lines_of

DELIMITERS = ",;\t|"
LINES_JUDGED = 20

_JSON_LINE = re.compile(r"\s*((#|//).*\s*)?\{")


class Record(NamedTuple):
    """A row: its first line and the line after its last, its cells, and whether it was well formed."""

    start: int
    end: int
    cells: list[str]
    is_whole: bool = True


def is_jsonl(text: str) -> bool:
    """Tell the two kinds of table apart."""
    return bool(_JSON_LINE.match(text))


def read_records(text: str) -> list[Record]:
    """Read the rows that are not empty. JSONL gets a header of its keys, which takes up no line."""
    lines = lines_of(text)
    records = _json_records(lines) if is_jsonl(text) else _csv_records(lines)
    return [record for record in records if any(record.cells) or not record.is_whole]


def with_cell(row: str, text: str, header: str, column: int, value: str) -> str:
    """Give a row of the table in `text` with another value in one column."""
    content = row.rstrip("\r\n")
    if is_jsonl(text):
        entry = json.loads(content)
        is_number = isinstance(entry.get(header), int | float) and value.isdecimal()
        return json.dumps(entry | {header: int(value) if is_number else value}) + row[len(content) :]
    delimiter, written = _delimiter(lines_of(text[: 1 << 16])), io.StringIO()
    [cells] = csv.reader(lines_of(content), delimiter=delimiter, skipinitialspace=True)
    cells[column] = value
    csv.writer(written, delimiter=delimiter).writerow(cells)
    return written.getvalue().removesuffix("\r\n") + row[len(content) :]


def _delimiter(lines: list[str]) -> str:
    head = lines[:LINES_JUDGED]
    return max(DELIMITERS, key=lambda each: (sum(each in line for line in head), "".join(head).count(each)))


def _csv_records(lines: list[str]) -> list[Record]:
    delimiter = _delimiter(lines)
    records, start = [], 0
    while start < len(lines):
        first = start
        rest = (lines[position] for position in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                records.append(Record(start, first + reader.line_num, [cell.strip() for cell in cells]))
                start = first + reader.line_num
        except csv.Error:
            # A quote that is never closed would swallow the rows after it.
            cells = [cell.strip(' "\r\n') for cell in lines[start].split(delimiter)]
            records.append(Record(start, start + 1, cells, is_whole=False))
            start += 1
    return records


def _json_records(lines: list[str]) -> list[Record]:
    entries = {position: _json_object(line) for position, line in enumerate(lines) if line.strip()}
    keys = list(dict.fromkeys(key for entry in entries.values() for key in entry or {}))
    rows = [
        Record(position, position + 1, [_cell((entry or {}).get(key)) for key in keys], entry is not None)
        for position, entry in entries.items()
    ]
    return [Record(0, 0, keys), *rows]


def _json_object(line: str) -> dict[str, Any] | None:
    try:
        entry = json.loads(line, strict=False)
    except ValueError:
        return None
    return entry if isinstance(entry, dict) else None


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, map(_cell, value)))
    return "" if value is None or isinstance(value, dict) else str(value).strip()
