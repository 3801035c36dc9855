"""Bring a dataset into agreement with its folder, and keep whatever its user has done."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import fiftyone as fo
from bson import ObjectId

from ..analyses.copies import CopiesRun
from ..core.errors import InputError
from ..core.runtime.progress import Report
from ..core.splits import is_split
from ..runs.saved import list_runs, load_run
from ..store.documents import Document, find_documents, insert_images, read_documents, update_documents
from ..store.locking import editing
from ..store.origins import OBJECT_ROLES, Origin, save_origin
from . import migration, roles
from .contents import Contents, MediaFile
from .frames import Frame, moments_of
from .manifest import Entry, Manifest, has_manifest, load_manifest, save_manifest
from .matching import list_entries, match
from .pairing import carried_over
from .values import (
    Values,
    fingerprint,
    fits_in_a_sample,
    plain_values,
    reading_of,
    roles_of,
    sample_values,
    storable_attributes,
)

GONE = "Samples whose files are gone. They stay in the dataset"
NOW_MASKS = "Samples whose files are now taken for masks. They stay in the dataset"
TOO_MANY = "Images with more objects than a sample can hold, so they have none in the dataset"
LABELS_GONE = "Images that lost their objects or their mask, as those files are gone or cannot be read"
KEPT_FOR_TAGS = "Images with tagged objects that their label files no longer give. Those stay in the dataset"
CONFLICTS = (
    "Images whose labels were changed both in FiftyOne and on disk, and keep those of FiftyOne. "
    "To read the file instead, set the sample's field to None"
)


class Outcome(NamedTuple):
    """How many samples an import added, found under another path, or gave new labels or a new file."""

    new: int = 0
    moved: int = 0
    relabelled: int = 0
    replaced: int = 0


class _Image(NamedTuple):
    """An image or a frame that the folder has now."""

    entry: Entry
    file: MediaFile
    frame: Frame | None
    plain: dict[str, Any]


def sync(
    dataset: fo.Dataset, origin: Origin, contents: Contents, frames: Mapping[str, list[Frame]], report: Report
) -> Outcome:
    """Add the new files, and follow those that changed. It is safe to interrupt, and to call again."""
    stored_ids = {str(document["_id"]) for document in read_documents(dataset)}
    if not stored_ids and has_manifest(dataset):
        save_manifest(
            dataset, Manifest()
        )  # An emptied dataset is filled afresh, even if that is interrupted.
    manifest = load_manifest(dataset) or Manifest()
    images = _list_images(contents, frames, manifest, report)
    earlier, gone = match([image.entry for image in images], manifest.entries)
    unlisted = _unlisted_samples(dataset, origin, stored_ids - {entry.id for entry in manifest.entries})
    deleted_before = migration.once_imported(origin) if stored_ids and not manifest.entries else set()

    new, changed, replaced, moved = [], {}, [], 0
    for image, before in zip(images, earlier, strict=True):
        entry, full_path = image.entry, contents.listing.full_path(image.entry.path)
        if before and before.id in stored_ids:
            entry.id, entry.split = before.id, before.split
            entry.fingerprints, entry.written = before.fingerprints, before.written
            moved += before.path != entry.path
            if before.digest != entry.digest:
                replaced.append(entry.id)
            if before.reading != entry.reading:
                changed[entry.id] = image
        elif (full_path, entry.seconds) in unlisted:
            entry.id = unlisted[full_path, entry.seconds]
            changed[entry.id] = image
        elif not before and not migration.is_among(deleted_before, full_path, image.frame):
            entry.id = str(ObjectId())
            new.append(image)

    _drop_scores(dataset, replaced)
    with editing(dataset) as fresh:
        writer = _Writer(fresh, origin, manifest, contents, images)
        relabelled = writer.update(changed, report)
        insert_images(fresh, writer.documents(new, report))
        mask_paths = contents.masks.paths()
        for entry in gone:
            if entry.id in stored_ids:
                contents.account.add(NOW_MASKS if entry.path in mask_paths else GONE, entry.path)
        writer.finish([*(image.entry for image in images), *gone])
    return Outcome(len(new), moved, relabelled, len(replaced))


def _list_images(
    contents: Contents, frames: Mapping[str, list[Frame]], manifest: Manifest, report: Report
) -> list[_Image]:
    listing = contents.listing
    entries = list_entries(listing, moments_of(contents.media, frames), manifest.entries, report)
    its_frames = (frame for path in contents.media for frame in frames.get(path, [None]))
    images = []
    for entry, frame in zip(entries, its_frames, strict=True):
        file = contents.media[entry.path]
        plain = plain_values(file, frame, listing)
        entry.reading = reading_of(file, plain, listing)
        images.append(_Image(entry, file, frame, plain))
    return images


def _unlisted_samples(
    dataset: fo.Dataset, origin: Origin, ids: set[str]
) -> dict[tuple[str, float | None], str]:
    """Find samples by their image, or by their video and second. Of two for one file, the older counts."""
    video, seconds = (origin.fields.get(role, role) for role in ("video_path", "video_seconds"))
    documents = find_documents(dataset, list(map(ObjectId, ids)), ["filepath", video, seconds])
    newest_first = sorted(documents, key=lambda document: document["_id"], reverse=True)
    return {
        (each.get(video) or each["filepath"], each.get(seconds)): str(each["_id"]) for each in newest_first
    }


def _drop_scores(dataset: fo.Dataset, ids: list[str]) -> None:
    for key in list_runs(dataset) if ids else []:
        with suppress(InputError):  # The run may be damaged, or have no objects in these samples.
            if (run := load_run(dataset, key)).can_apply or isinstance(run, CopiesRun):
                run.drop_scores(dataset.select(ids))


class _Writer:
    """Writes the values of samples, and records in their entries what it wrote."""

    def __init__(
        self,
        dataset: fo.Dataset,
        origin: Origin,
        manifest: Manifest,
        contents: Contents,
        images: list[_Image],
    ) -> None:
        self.dataset, self.origin, self.contents = dataset, origin, contents
        shapes = (
            shape for file in contents.media.values() if file.objects for shape in file.objects.shapes or []
        )
        self.attributes = {
            *manifest.attributes,
            *(name for shape in shapes for name in storable_attributes(shape)),
        }
        counts = Counter(role for image in images for role in (*image.plain, *roles_of(image.file)))
        origin.fields, origin.finished = roles.name_fields(dataset, origin.fields, counts), False
        dataset.media_type = "image"
        save_origin(dataset, origin)
        roles.declare_fields(dataset, origin.fields, manifest.roles)
        self.fields = {"filepath": "filepath", **roles.present_fields(dataset, origin.fields)}

    def documents(self, images: list[_Image], report: Report) -> Iterator[Document]:
        """Build the samples of new images."""
        for done, image in enumerate(images):
            report("Importing", done / len(images))
            entry, values = image.entry, self._values(image)
            entry.split = image.file.split
            entry.fingerprints = {
                role: fingerprint(role, value, self.attributes) for role, value in values.items()
            }
            document = {self.fields[role]: value for role, value in values.items()}
            yield {"_id": ObjectId(entry.id), "tags": [entry.split] if entry.split else [], **document}

    def update(self, images: Mapping[str, _Image], report: Report) -> int:
        """Update the samples of which the folder now says something else. Count those with other labels."""
        relabelled = 0
        names = ["tags", "created_at", *self.fields.values()]

        def changes() -> Iterator[tuple[ObjectId, Document]]:
            nonlocal relabelled
            for done, document in enumerate(find_documents(self.dataset, list(map(ObjectId, images)), names)):
                report("Updating", done / len(images))
                values = self._changes(images[str(document["_id"])], document)
                relabelled += not values.keys().isdisjoint({"class", *OBJECT_ROLES})
                yield document["_id"], {self.fields.get(role, role): value for role, value in values.items()}

        update_documents(self.dataset, changes())
        return relabelled

    def finish(self, entries: list[Entry]) -> None:
        """Store the manifest, and then mark the import as finished."""
        origin, account = self.origin, self.contents.account
        manifest = Manifest(
            entries, list(origin.fields), sorted(self.attributes), self.contents.categories(), account
        )
        save_manifest(self.dataset, manifest)
        # With no change in the folder, a conflict may be settled and the frames of a video may be lost.
        is_settled = CONFLICTS not in account.problems and not self.contents.listing.videos
        origin.state = self.contents.listing.state() if is_settled else ""
        origin.finished, origin.counts, origin.notes = True, account.counts(), account.notes()
        save_origin(self.dataset, origin)

    def _values(self, image: _Image) -> Values:
        values = sample_values(image.file, image.plain, image.entry.id)
        if not fits_in_a_sample(values):
            self.contents.account.add(TOO_MANY, image.file.path)
            values = {role: value for role, value in values.items() if role not in OBJECT_ROLES}
        return {role: value for role, value in values.items() if role in self.fields}

    def _changes(self, image: _Image, document: Document) -> Values:
        """Give the new value of each role that changed on disk, unless the user has changed it too."""
        entry, read = image.entry, self._values(image)
        stored = {role: document.get(name) for role, name in self.fields.items()}
        tags = document.get("tags") or []
        if not entry.fingerprints:
            known = stored | {"tags": tags, "created_at": document["created_at"]}
            migration.adopt(entry, image.file, read, known, self.attributes, self.contents.listing)
        changes = {}
        for role, name in self.fields.items():
            on_disk = fingerprint(role, read.get(role), self.attributes)
            in_dataset = fingerprint(role, stored[role], self.attributes)
            if on_disk == entry.fingerprints.get(role):
                continue
            is_edited = in_dataset not in (on_disk, entry.unedited(role), None)
            if is_edited or self.dataset.get_field(name).read_only:
                if role in OBJECT_ROLES:
                    self.contents.account.add(CONFLICTS, image.file.path)
                    entry.reading = ""
                continue
            entry.fingerprints[role] = on_disk
            entry.written.pop(role, None)
            if on_disk != in_dataset:
                changes[role] = carried_over(role, read.get(role), stored[role], self.attributes)
                self._account_for(entry, role, changes[role])
        if (new_tags := _with_split(tags, entry.split, image.file.split)) != tags:
            changes["tags"] = new_tags
        entry.split = image.file.split
        return changes

    def _account_for(self, entry: Entry, role: str, value: Any) -> None:
        """Record labels that are gone from the disk, and those that were kept for their tags."""
        written = fingerprint(role, value, self.attributes)
        if written != entry.fingerprints[role]:
            entry.written[role] = written
            self.contents.account.add(KEPT_FOR_TAGS, entry.path)
        elif value is None and role in ("objects", "segmentation"):
            self.contents.account.add(LABELS_GONE, entry.path)


def _with_split(tags: list[str], before: str | None, now: str | None) -> list[str]:
    """Replace the tag of a split that changed on disk, unless the user has chosen a split."""
    is_as_imported = before in tags if before else not any(map(is_split, tags))
    if before == now or not is_as_imported:
        return tags
    return [tag for tag in tags if tag not in (before, now)] + ([now] if now else [])
