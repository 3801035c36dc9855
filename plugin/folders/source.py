"""Export a folder's own tree and bytes, less what was removed."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from ..core.words import first_few
from .annotations import Annotation, Changes
from .contents import Contents
from .edits import Unwritable
from .formats import unread
from .formats.class_folders import folder_name
from .formats.readers import FORMATS
from .formats.text import decode, edited
from .names import ancestors, folder_of, join, name_of, suffix_of
from .output import Output, UniqueNames
from .scan import BROKEN_LINK
from .selection import Selection

SIDECAR_SUFFIXES = {*unread.TEXT_SUFFIXES, *unread.DATA_SUFFIXES, *unread.BY_SUFFIX, ".caption", ".xmp"}
SEARCHED_SUFFIXES = {*unread.TEXT_SUFFIXES, ".yaml", ".yml"}
LARGEST_SEARCHED = 64 << 20


class SourceCopy:
    """What an export does to each file of its source. Making one writes nothing, and refuses what it must."""

    def __init__(self, contents: Contents, selection: Selection) -> None:
        self._contents, self._listing, self._left_out = contents, contents.listing, selection.left_out
        owners = _find_owners(contents)
        self._dropped = self._left_out | {path for path in owners if self._left_out.issuperset(owners[path])}
        self._moves = self._find_moves(selection.edits.classes, owners)
        by_file = defaultdict(list)
        for annotation in contents.label_files.annotations:
            by_file[annotation.file].append(annotation)
        rows = selection.edits.rows
        self._rewritten = {path: self._rewrite(by_file[path], changes) for path, changes in rows.items()}

    def write(self, output: Output) -> None:
        listing = self._listing
        media = {*listing.images, *listing.videos}
        for path, status in listing.files.items():
            if path in self._dropped or status == BROKEN_LINK:
                continue
            if path in self._rewritten:
                output.write(self._moves.get(path, path), self._rewritten[path])
            elif path in media:
                output.copy_image(listing.full_path(path), self._moves.get(path, path))
            else:
                output.copy(listing.full_path(path), self._moves.get(path, path))
        # Only folders that were empty stay so, as loaders refuse a class folder that has lost its images.
        in_use = {above for folder in set(map(folder_of, listing.files)) for above in ancestors(folder)}
        for folder in set(listing.folders) - in_use:
            output.make_folder(folder)

    def notes(self) -> list[str]:
        """Name the files that are copied as they are, although they point to what is not in the export."""
        listing, label_files = self._listing, self._contents.label_files
        names = set(map(name_of, self._left_out))
        stale, absolute = [], []
        for path in sorted({*label_files.shared, *label_files.unread} - self._dropped):
            if suffix_of(path) in SEARCHED_SUFFIXES and 0 < listing.files[path].size < LARGEST_SEARCHED:
                text, _ = decode(Path(listing.full_path(path)).read_bytes())
                if str(listing.root) in text:
                    absolute.append(path)
                if names and path not in label_files.shared and names & set(unread.image_names_in(text)):
                    stale.append(path)
        notes = []
        if stale:
            notes.append(f"These files are not read, and still name removed images: {first_few(stale, 5)}.")
        if absolute:
            notes.append(
                "These files name the source by its full path, so training would read the old images: "
                f"{first_few(absolute, 5)}. Point them to the export."
            )
        return notes

    def _find_moves(self, classes: dict[str, str], owners: dict[str, list[str]]) -> dict[str, str]:
        """Give each relabelled image, and its own files, a path in the folder of its new class."""
        meanings, moves = self._contents.layout.meanings, {}
        folders = {
            (folder_of(each.class_folder), each.label): each.class_folder for each in meanings.values()
        }
        names = UniqueNames(self._listing.files if classes else ())
        belongings = defaultdict(list)
        for path, images in owners.items() if classes else ():
            for image in images:
                belongings[image].append(path)
        for image, label in classes.items():
            old = meanings[folder_of(image)].class_folder
            new = folders.get((folder_of(old), label)) or join(folder_of(old), folder_name(label))
            moves[image] = names.claim(new + image.removeprefix(old))
            is_listed = any(each.rows is not None for each in self._contents.media[image].annotations)
            its_files = {
                path: _in_class_folder(path, name_of(old), name_of(new)) for path in belongings[image]
            }
            is_blocked = any(
                len(owners[path]) > 1 or (to != path and to in self._listing.files)
                for path, to in its_files.items()
            )
            if is_listed or is_blocked or (its_files and name_of(moves[image]) != name_of(image)):
                raise Unwritable(f"The class of {image} was changed, while other files rely on its path")
            moves |= its_files
        return moves

    def _rewrite(self, annotations: list[Annotation], changes: Changes) -> bytes:
        first = annotations[0]
        if first.rows is None and sum(each.image not in self._left_out for each in annotations) > 1:
            raise Unwritable(f"The objects of one of the images that share {first.file} were changed")
        categories = {category.label: category for category in first.categories}
        rewrite = partial(FORMATS[first.format].rewrite, changes=changes, categories=categories)
        try:
            return edited(Path(self._listing.full_path(first.file)).read_bytes(), rewrite)
        except (LookupError, TypeError, ValueError) as error:
            if unlisted := sorted({label for label in changes.values() if label and label not in categories}):
                raise Unwritable(f"{first.file} would need the new class {unlisted[0]!r}") from None
            raise Unwritable(f"{first.file} would have to change ({error})") from None


def _in_class_folder(path: str, old: str, new: str) -> str:
    """Give the path of a mask or label file in another class's folder, if it is in one at all."""
    *folders, name = path.split("/")
    if old in folders:
        folders[len(folders) - 1 - folders[::-1].index(old)] = new
    return join(*folders, name)


def _find_owners(contents: Contents) -> dict[str, list[str]]:
    """Give the images of each file that has no use without them: label files, masks and other sidecars."""
    owners = defaultdict(list)
    for annotation in contents.label_files.annotations:
        if annotation.rows is None:
            owners[annotation.file].append(annotation.image)
    for image, masks in contents.masks.of_image.items():
        for mask in masks:
            owners[mask].append(image)
    for path in contents.listing.others:
        is_sidecar = suffix_of(path) in SIDECAR_SUFFIXES and not unread.is_document(path)
        is_unclaimed = path not in owners and path not in contents.label_files.shared
        if is_sidecar and is_unclaimed and (images := contents.finder.beside(path)):
            owners[path] = images
    for path in contents.listing.clutter:
        # macOS keeps the attributes of "a.jpg" in "._a.jpg".
        twin = join(folder_of(path), name_of(path).removeprefix("._"))
        if twin != path and (twin in owners or twin in contents.media):
            owners[path] = owners.get(twin, [twin])
    return dict(owners)
