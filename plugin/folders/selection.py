"""Compare the samples that are to be exported with their folder: which files go, and which labels differ."""

from collections.abc import Mapping
from typing import NamedTuple

from fiftyone.core.collections import SampleCollection

from ..core.runtime.progress import Report
from ..core.words import counted, first_few
from ..store.documents import read_documents
from ..store.internals import root_dataset
from .contents import Contents
from .edits import Edits, Unwritable
from .frames import moments_of, sample_videos
from .manifest import Manifest
from .matching import list_entries, match
from .output import check_present
from .scan import BROKEN_LINK
from .values import LABEL_TYPES


class Selection(NamedTuple):
    """The images and videos that an export leaves out, its changes to label files, and what to know."""

    left_out: set[str]
    edits: Edits
    notes: list[str]


def select(
    kept: SampleCollection, fields: Mapping[str, str], manifest: Manifest, contents: Contents, report: Report
) -> Selection:
    """Find what no kept sample stands for, wherever its file has moved since the import."""
    listing = contents.listing
    moments = moments_of(contents.media, sample_videos(listing, report))
    entries = list_entries(listing, moments, manifest.entries, report)
    earlier, _ = match(entries, manifest.entries)
    pairs = list(zip(earlier, entries, strict=True))
    known = {before.id: (before, entry.path) for before, entry in pairs if before}
    known_paths = {entry.path for before, entry in pairs if before}
    # The user may have added samples of files that the import passes over, such as masks.
    added = {
        str(document["_id"]): path
        for document in read_documents(root_dataset(kept), ["filepath"])
        if (path := listing.relative_path(document["filepath"])) and path not in known_paths
    }

    edits = Edits({role: name for role, name in fields.items() if role in LABEL_TYPES}, manifest.attributes)
    kept_ids, kept_paths, strays = set(), set(), []
    for done, document in enumerate(read_documents(kept, ["filepath", "tags", *fields.values()])):
        report("Comparing labels", done / max(len(entries), 1))
        sample_id = str(document["_id"])
        entry, path = known.get(sample_id, (None, added.get(sample_id)))
        if path is None or listing.files[path] == BROKEN_LINK:
            strays.append(document["filepath"])
            continue
        kept_ids.add(sample_id)
        kept_paths.add(path)
        if entry:
            edits.add(document, entry, contents.media[path])
    check_present(strays)
    if strays:
        raise Unwritable(f"{counted(len(strays), 'sample')}, such as {strays[0]}, came from elsewhere")

    left_out = (known_paths | set(added.values())) - kept_paths
    for path in left_out & contents.media.keys():
        edits.remove(contents.media[path])
    new = {entry.path for entry in entries} - known_paths - set(added.values())
    cut = {entry.path for before, entry in pairs if before and before.id not in kept_ids} & kept_paths
    return Selection(left_out, edits, _notes(sorted(new), sorted(cut)))


def _notes(new_files: list[str], cut_videos: list[str]) -> list[str]:
    notes = []
    if new_files:
        notes.append(
            f"{counted(len(new_files), 'file')} joined the folder after it was opened, and went into the "
            f"export unreviewed: {first_few(new_files, 3)}."
        )
    if cut_videos:
        notes.append(
            "Videos are never encoded again, so those that lost only some frames are whole: "
            f"{first_few(cut_videos, 3)}. format='images' writes the kept frames."
        )
    return notes
