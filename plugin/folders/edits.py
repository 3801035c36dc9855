"""Turn what the user did to a sample's labels into changes to the rows of its label files."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from pycocotools import mask as rle

from ..core.errors import InputError
from ..core.splits import is_split
from ..store.documents import Document
from ..store.origins import OBJECT_ROLES
from .annotations import Row, Shape
from .contents import MediaFile
from .manifest import Entry
from .pairing import differs, pair_labels
from .values import fingerprint, labels_in, object_labels, objects_fingerprint

# A second file's box for the same object differs by rounding at most.
SAME_OBJECT = 0.9


class Unwritable(InputError):
    """An edit has no place in the source's own files. Another format can hold it."""


class Edits:
    """The changes that an export makes to the files of its source.

    Attributes:
        rows: For each label file, the new class of some rows, or None for those that go.
        classes: The new class of each image whose class is its folder's name.
    """

    def __init__(self, fields: Mapping[str, str], attributes: Collection[str]) -> None:
        self._fields, self._attributes = fields, set(attributes)
        self.rows: dict[str, dict[Row, str | None]] = defaultdict(dict)
        self.classes: dict[str, str] = {}

    def remove(self, file: MediaFile) -> None:
        """Take an image's rows out of the files that label many."""
        for annotation in file.annotations:
            for row in annotation.rows or []:
                self.rows[annotation.file][row] = None

    def add(self, document: Document, entry: Entry, file: MediaFile) -> None:
        """Compare a sample with what its import gave it."""
        stored = {role: document.get(name) for role, name in self._fields.items()}
        edited = edited_roles(stored, entry, self._attributes)
        splits = list(filter(is_split, document.get("tags") or []))
        if splits and entry.split not in splits:
            raise Unwritable(f"{file.path} was moved to the split {splits[0]!r}")
        if "segmentation" in edited:
            raise Unwritable(f"The mask of {file.path} was changed")
        if "class" in edited:
            self._relabel(file, (stored["class"] or {}).get("label"), is_frame=entry.seconds is not None)
        if not edited.isdisjoint(OBJECT_ROLES):
            self._edit_objects(file, stored, entry)

    def _relabel(self, file: MediaFile, label: str | None, *, is_frame: bool) -> None:
        if label == file.label:
            return
        if label is None or file.label is None or is_frame:
            raise Unwritable(
                f"The class of {'a frame of ' if is_frame else ''}{file.path} was changed to {label!r}"
            )
        if not file.labelled_by:
            self.classes[file.path] = label
        for annotation in file.annotations:
            if annotation.label == file.label:
                if annotation.label_row is None:
                    raise Unwritable(
                        f"The class of {file.path} was changed, which {annotation.file} gives several times"
                    )
                self.rows[annotation.file][annotation.label_row] = label

    def _edit_objects(self, file: MediaFile, stored: dict[str, Any], entry: Entry) -> None:
        objects = list(object_labels(file.objects.shapes or [], entry.id)) if file.objects else []
        found: list[dict[str, Document | None]] = [{} for _ in objects]
        changed_on_disk = False
        conflict = (
            f"The labels of {file.path} were changed both in FiftyOne and on disk "
            "(opening the folder again may settle that)"
        )
        for role in filter(stored.__contains__, OBJECT_ROLES):
            positions = [position for position, (_, labels) in enumerate(objects) if role in labels]
            read = [objects[position][1][role] for position in positions]
            on_disk = (
                objects_fingerprint(read, self._attributes)
                if read or (file.objects and role == "objects")
                else None
            )
            changed_on_disk |= on_disk != entry.fingerprints.get(role)
            pairs, added = pair_labels(read, labels_in(role, stored[role]))
            if added:
                raise Unwritable(
                    conflict if changed_on_disk else f"Objects of {file.path} were added or redrawn"
                )
            for position, pair in zip(positions, pairs, strict=True):
                found[position][role] = pair
        for (shape, labels), by_role in zip(objects, found, strict=True):
            if (label := self._new_class(file, shape, labels, by_role)) != shape.label:
                if changed_on_disk:
                    raise Unwritable(conflict)
                self._change_rows(file, shape, label)

    def _change_rows(self, file: MediaFile, shape: Shape, label: str | None) -> None:
        """Change an object's row, and its rows in the other files that label its image."""
        for annotation in file.annotations:
            if annotation is file.objects:
                self.rows[annotation.file][shape.row] = label
            elif shape.box:
                changed = self.rows.get(annotation.file, {})
                others = [each for each in annotation.shapes or [] if each.box and each.row not in changed]
                if twin := _twin(shape, others):
                    self.rows[annotation.file][twin.row] = label

    def _new_class(
        self, file: MediaFile, shape: Shape, read: dict[str, Document], stored: dict[str, Document | None]
    ) -> str | None:
        """Give the class that an object has now, or None if it is gone."""
        if stored and next(iter(stored.values())) is None:
            return None
        classes = set()
        for role, label in stored.items():
            if label is None or not label.get("label") or differs(read[role], label, self._attributes):
                raise Unwritable(f"The outline, mask or attributes of an object of {file.path} were changed")
            classes.add(label["label"])
        if len(classes := classes - {shape.label}) > 1:
            raise Unwritable(
                f"The box and the outline of an object of {file.path} were given different classes"
            )
        return classes.pop() if classes else shape.label


def edited_roles(stored: Mapping[str, Any], entry: Entry, attributes: Collection[str]) -> set[str]:
    """Give the roles whose values are no longer what the import stored."""
    return {role for role in stored if fingerprint(role, stored[role], attributes) != entry.unedited(role)}


def _twin(shape: Shape, others: list[Shape]) -> Shape | None:
    """Find the same object among another file's, where its class may have another name."""
    if not others:
        return None
    overlaps = rle.iou(np.array([each.box for each in others], float), np.array([shape.box], float), [0])[
        :, 0
    ]
    close = [others[position] for position in np.argsort(-overlaps) if overlaps[position] > SAME_OBJECT]
    return max(close, key=lambda each: each.label == shape.label, default=None)
