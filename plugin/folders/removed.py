"""The list of what an export left out, and why."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from ..store.removals import Removed
from .names import name_of

LIST_NAME = "removed.csv"


def is_removed_list(path: str) -> bool:
    """Tell such a list from a table of labels."""
    return bool(re.fullmatch(r"removed(-\d+)?\.csv", name_of(path)))


def write_removed_list(folder: Path, removed: Iterable[Removed], paths: Mapping[str, str]) -> str:
    """List removals, each file under its name in `paths`. Give the list's name.

    The source of an export may be an export itself. Its list is continued, and any other file is left alone.
    """
    # The byte order mark lets spreadsheets recognise UTF-8.
    header = _as_csv([Removed._fields]).encode("utf-8-sig")
    names = (f"removed-{number}.csv" if number > 1 else LIST_NAME for number in count(1))
    file = next(
        path for name in names if not (path := folder / name).exists() or path.read_bytes().startswith(header)
    )
    earlier = file.read_bytes() if file.exists() else header
    rows = (row._replace(filepath=paths.get(row.filepath or "")) for row in removed)
    file.unlink(missing_ok=True)  # It may be read-only, as its source was.
    file.write_bytes(earlier + _as_csv(rows).encode())
    return file.name


def _as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
