"""Export a folder's own tree and bytes, less what was removed."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from fiftyone.core.collections import SampleCollection

from ..core.errors import InputError
from ..core.progress import Report
from ..core.words import counted, first_few
from ..store.documents import read_documents
from ..store.origins import Origin
from .annotations import Annotation, Changes
from .contents import Contents
from .edits import Edits, Unwritable
from .formats import unread
from .formats.class_folders import folder_name
from .formats.readers import FORMATS
from .formats.text import decode, edited
from .frames import Frame
from .manifest import Entry, Manifest
from .matching import list_entries, match
from .names import ancestors, folder_of, join, name_of, suffix_of
from .output import Output, UniqueNames, check_present
from .roles import present_fields
from .scan import BROKEN_LINK
from .sync import moments_of
from .values import LABEL_TYPES

SIDECAR_SUFFIXES = {*unread.TEXT_SUFFIXES, *unread.DATA_SUFFIXES, *unread.BY_SUFFIX, ".caption", ".xmp"}
# Larger text files are data, and name no folders.
LARGEST_SEARCHED = 64 << 20


class SourceCopy:
    """What an export does to each file of its source. Making one writes nothing, and refuses what it must."""

    def __init__(
        self,
        kept: SampleCollection,
        origin: Origin,
        manifest: Manifest,
        contents: Contents,
        frames: Mapping[str, list[Frame]],
        report: Report,
    ) -> None:
        self.notes: list[str] = []
        self._contents, self._listing = contents, contents.listing
        if unreadable := next(iter(self._listing.unreadable), None):
            raise InputError(
                f"{self._listing.root / unreadable} cannot be read. Mend its permissions, or move it away."
            )
        fields = present_fields(kept._root_dataset, origin.fields)
        self._edits = Edits(
            {role: fields[role] for role in fields if role in LABEL_TYPES}, set(manifest.attributes)
        )
        entries = list_entries(self._listing, moments_of(contents, frames), manifest.entries, report)
        earlier, _ = match(entries, manifest.entries)
        known = [(before, entry.path) for entry, before in zip(entries, earlier, strict=True) if before]
        left_out = self._compare(kept, fields, known, report)
        for path in left_out & contents.media.keys():
            self._edits.remove(contents.media[path])
        self._belongings = self._find_belongings()
        self._dropped = left_out | {
            path for path, images in self._belongings.items() if left_out.issuperset(images)
        }
        self._moves = self._find_moves()
        self._rewritten = {
            path: self._rewrite(path, changes, left_out) for path, changes in self._edits.rows.items()
        }
        if new := sorted(
            {entry.path for entry, before in zip(entries, earlier, strict=True) if not before} - left_out
        ):
            self.notes.append(
                f"{counted(len(new), 'file')} joined the folder after it was opened, and went into the export "
                f"unreviewed: {first_few(new, 3)}."
            )
        self._note_mentions(left_out)

    def write(self, output: Output) -> None:
        listing = self._listing
        media = {*listing.images, *listing.videos}
        for path, status in listing.files.items():
            if path in self._dropped or status == BROKEN_LINK:
                continue
            if path in self._rewritten:
                output.write(path, self._rewritten[path])
            elif path in media:
                output.copy_image(listing.full_path(path), self._moves.get(path, path))
            else:
                output.copy(listing.full_path(path), path)
        # A class folder that lost all its images goes too, as loaders refuse an empty one.
        in_use = {above for folder in set(map(folder_of, listing.files)) for above in ancestors(folder)}
        for folder in set(listing.folders) - in_use:
            output.make_folder(folder)

    def _compare(
        self,
        kept: SampleCollection,
        fields: Mapping[str, str],
        known: list[tuple[Entry, str]],
        report: Report,
    ) -> set[str]:
        """Collect the edits of the kept samples, and give the files that no kept sample stands for."""
        by_id = {entry.id: (entry, path) for entry, path in known}
        kept_paths, kept_ids, strays = set(), set(), []
        for done, document in enumerate(read_documents(kept, ["filepath", "tags", *fields.values()])):
            report("Comparing labels", done / max(len(known), 1))
            entry, path = by_id.get(
                str(document["_id"]), (None, self._listing.relative_path(document["filepath"]))
            )
            if path is None or self._listing.files[path] == BROKEN_LINK:
                strays.append(document["filepath"])
            elif entry:
                self._edits.add(document, entry, self._contents.media[path])
                kept_ids.add(entry.id)
            kept_paths.add(path)
        check_present(strays)
        if strays:
            raise Unwritable(
                f"{counted(len(strays), 'sample')}, such as {strays[0]}, did not come from the folder"
            )
        if cut := sorted(
            {path for entry, path in known if entry.seconds is not None and entry.id not in kept_ids}
            & kept_paths
        ):
            self.notes.append(
                f"Videos are never re-encoded, so those that lost only some frames are whole: {first_few(cut, 3)}. "
                "format='images' writes the kept frames."
            )
        others = (
            each for each in read_documents(kept._root_dataset, ["filepath"]) if str(each["_id"]) not in by_id
        )
        paths = {path for _, path in known} | {
            self._listing.relative_path(each["filepath"]) for each in others
        }
        return {path for path in paths - kept_paths if path}

    def _find_belongings(self) -> dict[str, list[str]]:
        """Give the images of each file that has no use without them."""
        contents, owners = self._contents, defaultdict(list)
        for annotation in contents.label_files.annotations:
            if annotation.rows is None:
                owners[annotation.file].append(annotation.image)
        for image, masks in contents.masks.of_image.items():
            for mask in masks:
                owners[mask].append(image)
        for path in self._listing.others:
            is_sidecar = suffix_of(path) in SIDECAR_SUFFIXES and not unread.is_document(path)
            is_unclaimed = path not in owners and path not in contents.label_files.shared
            if is_sidecar and is_unclaimed and (images := contents.finder.beside(path)):
                owners[path] = images
        for path in self._listing.clutter:
            # macOS keeps the attributes of "a.jpg" in "._a.jpg".
            twin = join(folder_of(path), name_of(path).removeprefix("._"))
            if twin != path and (twin in owners or twin in contents.media):
                owners[path] = owners.get(twin, [twin])
        return dict(owners)

    def _find_moves(self) -> dict[str, str]:
        """Give each relabelled image a path in the folder of its new class."""
        if not self._edits.classes:
            return {}
        meanings, moves = self._contents.layout.meanings, {}
        folders = {
            (folder_of(each.class_folder), each.label): each.class_folder for each in meanings.values()
        }
        names = UniqueNames(self._listing.files)
        owners = {
            image
            for path, images in self._belongings.items()
            if not name_of(path).startswith("._")
            for image in images
        }
        for path, label in self._edits.classes.items():
            if path in owners or self._contents.media[path].annotations:
                raise Unwritable(f"The class of {path} was changed, and other files rely on its folder")
            old = meanings[folder_of(path)].class_folder
            new = folders.get((folder_of(old), label)) or join(folder_of(old), folder_name(label))
            moves[path] = names.claim(new + path.removeprefix(old))
        return moves

    def _rewrite(self, path: str, changes: Changes, left_out: set[str]) -> bytes:
        annotations = self._by_file[path]
        if annotations[0].rows is None and sum(each.image not in left_out for each in annotations) > 1:
            raise Unwritable(f"{path} labels several images, and the objects of one were changed")
        categories = {category.label: category for category in annotations[0].categories}
        rewrite = partial(FORMATS[annotations[0].format].rewrite, changes=changes, categories=categories)
        try:
            return edited(Path(self._listing.full_path(path)).read_bytes(), rewrite)
        except (LookupError, TypeError, ValueError) as error:
            unlisted = sorted({label for label in changes.values() if label and label not in categories})
            cause = f"has no id for the class {unlisted[0]!r}" if unlisted else f"cannot be edited ({error})"
            raise Unwritable(f"{path} {cause}") from None

    @cached_property
    def _by_file(self) -> dict[str, list[Annotation]]:
        by_file = defaultdict(list)
        for annotation in self._contents.label_files.annotations:
            by_file[annotation.file].append(annotation)
        return by_file

    def _note_mentions(self, left_out: set[str]) -> None:
        """Name the files that are copied as they are, although they point to what is not in the export."""
        listing, label_files = self._listing, self._contents.label_files
        names = set(map(name_of, left_out))
        stale, absolute = [], []
        for path in sorted({*label_files.shared, *label_files.unread} - self._dropped):
            is_text = suffix_of(path) in {*unread.TEXT_SUFFIXES, ".yaml", ".yml"}
            if is_text and 0 < listing.files[path].size < LARGEST_SEARCHED:
                text, _ = decode(Path(listing.full_path(path)).read_bytes())
                if str(listing.root) in text:
                    absolute.append(path)
                if (
                    names
                    and path not in label_files.shared
                    and not names.isdisjoint(unread.image_names_in(text))
                ):
                    stale.append(path)
        if stale:
            self.notes.append(
                f"These files are not read, and still name removed images: {first_few(stale, 5)}."
            )
        if absolute:
            self.notes.append(
                f"These files name the source folder by its full path, so training would read the old images: "
                f"{first_few(absolute, 5)}. Point them to the export."
            )
