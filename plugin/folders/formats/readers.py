"""Offer each file of a folder to the formats that could read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ...core.runtime.progress import Report
from ...core.words import counted
from ..annotations import Annotation, Category, Changes
from ..names import folder_of
from ..removed import is_removed_list
from . import coco, cvat, labelme, lists, tables, unread, voc, yolo
from .label_file import BAD_ROWS, Context, LabelFile, Unused

OTHER_LISTS = "Lists of classes that are not used, as they disagree with another. Delete the wrong one"
UNKNOWN_IDS = "Class ids that are not in the list of classes, so they go by number"


class Format(Protocol):
    """What the module of a format has."""

    NAME: str
    TITLE: str

    @property
    def SUFFIXES(self) -> tuple[str, ...]: ...

    def read(self, file: LabelFile) -> list[Annotation] | None:
        """Read a file. None means that it has another format, and `Unused` that it gives no labels."""

    def rewrite(self, text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
        """Change some rows of a file. A LookupError, TypeError or ValueError means that it cannot."""


_IN_ORDER: tuple[Format, ...] = (coco, cvat, voc, labelme, yolo, tables, lists)
FORMATS = {each.NAME: each for each in _IN_ORDER}
"""Where two label as many of a folder's images, the earlier one is used."""


@dataclass
class LabelFiles:
    """What became of the files that are not media.

    Attributes:
        annotations: What they say about each image.
        shared: The files that are about many images or all, such as a list of classes.
        unread: The files that look like labels, and gave none.
    """

    annotations: list[Annotation] = field(default_factory=list)
    shared: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)


def read_label_files(context: Context, report: Report) -> LabelFiles:
    """Read every label file, and account for those that look like labels but give none."""
    found = LabelFiles()
    paths = [
        path for path in context.listing.others if not unread.is_document(path) and not is_removed_list(path)
    ]
    # The lists of classes come first, as the other files need them.
    for path in paths:
        try:
            if context.class_lists.take(LabelFile(path, context)):
                found.shared.add(path)
        except Unused as unused:
            found.shared.add(path)
            _account_for(path, unused, context)
    for done, path in enumerate(paths):
        report("Reading labels", done / len(paths))
        if path not in found.shared:
            _read(LabelFile(path, context), found)
    for class_id, files in sorted(context.unknown_ids.items()):
        context.account.add(UNKNOWN_IDS, f"{class_id} ({counted(len(files), 'object')}, as in {files[0]})")
    for folder in sorted({folder_of(each.file) for each in found.annotations if each.format == yolo.NAME}):
        context.account.add(OTHER_LISTS, *context.class_lists.disagreements(folder))
    return found


def _read(file: LabelFile, found: LabelFiles) -> None:
    try:
        for each in FORMATS.values():
            if file.suffix in each.SUFFIXES and (annotations := each.read(file)) is not None:
                for annotation in annotations:
                    annotation.file, annotation.format = file.path, each.NAME
                    if annotation.rows is not None:
                        found.shared.add(file.path)
                found.annotations += annotations
                file.context.account.add(BAD_ROWS, *file.bad_rows)
                return
        if unread.looks_like_labels(file):
            raise Unused(unread.cause(file))
    except Unused as unused:
        found.unread.append(file.path)
        _account_for(file.path, unused, file.context)


def _account_for(path: str, unused: Unused, context: Context) -> None:
    heading, *detail = unused.args
    context.account.add(heading, f"{path} ({detail[0]})" if detail else path)
