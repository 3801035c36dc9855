"""Lists of images, one on each line, such as Darknet's train.txt and VOC's ImageSets."""

import re
from collections import defaultdict
from collections.abc import Mapping

from ...core.images import IMAGE_SUFFIXES
from ..annotations import Annotation, Category, Changes, Row
from ..names import folder_of, name_of, words
from .label_file import LabelFile
from .text import lines_of, without_lines

NAME, TITLE, SUFFIXES = "list", "lists", (".txt", ".lst", ".list")
_UP_TO_SUFFIX = re.compile(rf".*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})(?=$|[\s,;\"])", re.IGNORECASE)
_OTHER_COLUMNS = re.compile(r"[\s,;]+[^./\\]+")
LIST_WORDS = frozenset({"split", "splits", "sets", "list", "lists"})
UNREAD_COLUMNS = "Lists of images whose other columns are not read. Save them as CSV with a header"


def read(file: LabelFile) -> list[Annotation] | None:
    """Read which images a list names. Its own name may give their split."""
    lines = {position: line.strip() for position, line in enumerate(lines_of(file.text)) if line.strip()}
    names = {position: _name(line, file.context.finder.knows(line)) for position, line in lines.items()}
    if not _is_a_list(file, list(names.values())):
        return None
    images = file.listed_images(list(names.values()))
    rows: dict[str, list[Row]] = defaultdict(list)
    for position, name in names.items():
        if name in images:
            rows[images[name]].append((position,))
    is_of_voc = name_of(folder_of(folder_of(file.path))) == "ImageSets"
    rests = (line.removeprefix(names[position]) for position, line in lines.items())
    if not is_of_voc and any(map(_OTHER_COLUMNS.fullmatch, rests)):
        file.context.account.add(UNREAD_COLUMNS, file.path)
    return [Annotation(image, its_rows, split=file.split) for image, its_rows in rows.items()]


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some lines."""
    return without_lines(text, {position for (position,) in changes})


def _is_a_list(file: LabelFile, names: list[str]) -> bool:
    knows = file.context.finder.knows
    with_suffix = [name for name in names if _UP_TO_SUFFIX.match(name)]
    # Numbers between the names belong to them, as WIDER FACE's boxes do, so no line can be cut alone.
    if with_suffix and sum(bool(re.fullmatch(r"[\d.]+", name)) for name in names) >= len(with_suffix):
        return False
    # Any column of numbers would match images that are named by number.
    takes_numbers = file.split or not LIST_WORDS.isdisjoint(words(file.path))
    known = [name for name in names if knows(name) and (takes_numbers or not name.isdigit())]
    return bool(known) and (bool(file.split) or 2 * max(len(known), len(with_suffix)) >= len(names))


def _name(line: str, is_one_name: bool) -> str:
    """Give the name that a line starts with. It may have spaces, and a label or a mask's name may follow."""
    if with_suffix := _UP_TO_SUFFIX.match(line):
        return with_suffix[0].strip('"')
    return (line if is_one_name else line.split()[0]).strip('"')
