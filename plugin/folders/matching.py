"""Know a file again after it was renamed, moved, touched or replaced."""

import hashlib
import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence

from ..core.runtime.progress import Report
from .manifest import Entry
from .names import name_of, suffix_of
from .scan import VIDEO_SUFFIXES, Listing

# In these formats a change of any pixel shifts the bytes after it, so the two ends tell files apart.
COMPRESSED = {".avif", ".heic", ".jpeg", ".jpg", ".png", ".webp"}
END_BYTES = 1 << 14
VIDEO_END_BYTES = 1 << 20
FILES_PROBED = 20

# The surest comes first. Among identical files, one of the same name and split is the better match.
_KEYS: tuple[Callable[[Entry], Hashable], ...] = (
    lambda entry: (entry.digest, entry.path),
    lambda entry: entry.digest and (entry.digest, name_of(entry.path), entry.path.partition("/")[0]),
    lambda entry: entry.digest and (entry.digest, name_of(entry.path)),
    lambda entry: entry.digest,
    lambda entry: entry.path,
)


def digest_of(path: str) -> str:
    """Give a digest of a file's content, or the empty text if it cannot be read."""
    suffix = suffix_of(path)
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - twice as fast
            if suffix not in COMPRESSED and suffix not in VIDEO_SUFFIXES:
                return hashlib.file_digest(file, "sha256").hexdigest()[:20]
            length = END_BYTES if suffix in COMPRESSED else VIDEO_END_BYTES
            content = file.read(length)
            if len(content) == length:
                content += str(file.seek(-length, os.SEEK_END)).encode() + file.read(length)
            return hashlib.sha256(content).hexdigest()[:20]
    except OSError:
        return ""


def list_entries(
    listing: Listing, moments: Mapping[str, Sequence[float | None]], earlier: Sequence[Entry], report: Report
) -> list[Entry]:
    """Make an entry for each image and frame. Only files that were written since `earlier` are opened."""
    known = {(entry.path, entry.stamp): entry.digest for entry in earlier}
    entries = []
    for done, (path, seconds) in enumerate(moments.items()):
        report("Identifying files", done / len(moments))
        stamp = listing.files[path].stamp
        digest = known.get((path, stamp)) or digest_of(listing.full_path(path))
        entries += [Entry(path, second, stamp, digest) for second in seconds]
    return entries


def match(entries: Sequence[Entry], earlier: Sequence[Entry]) -> tuple[list[Entry | None], list[Entry]]:
    """Give the earlier entry that each entry continues, if any, and the earlier ones whose files are gone."""
    matches: list[Entry | None] = [None] * len(entries)
    unmatched = list(earlier)
    for key_of in _KEYS:
        if not unmatched:
            break
        waiting: dict[Hashable, deque[Entry]] = defaultdict(deque)
        for entry in unmatched:
            waiting[key_of(entry), entry.seconds].append(entry)
        for position, entry in enumerate(entries):
            if matches[position] is None and (key := key_of(entry)) and waiting.get((key, entry.seconds)):
                matches[position] = waiting[key, entry.seconds].popleft()
        unmatched = [entry for queue in waiting.values() for entry in queue]
    return matches, unmatched


def is_same_folder(listing: Listing, earlier: Sequence[Entry]) -> bool:
    """Tell whether a folder holds most of the files of an earlier import."""
    digests = {entry.path: entry.digest for entry in earlier if entry.digest}
    by_name = defaultdict(list)
    for path in [*listing.images, *listing.videos]:
        by_name[name_of(path)].append(path)
    probed = list(digests)[:: 1 + len(digests) // FILES_PROBED]

    def is_here(path: str) -> bool:
        namesakes = [path] if path in listing.files else by_name[name_of(path)][:FILES_PROBED]
        return any(digest_of(listing.full_path(each)) == digests[path] for each in namesakes)

    return 2 * sum(map(is_here, probed)) > len(probed)
