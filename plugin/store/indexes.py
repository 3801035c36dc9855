"""Indexes, which the App needs before it offers a field in "Sort by" or gives it a slider."""

from collections.abc import Sequence

import fiftyone as fo
from pymongo import IndexModel

from ..core.runtime.threads import map_in_threads
from . import records
from .fields import owner_of
from .targets import Target, locate

BUILDERS = 2
MOST_INDEXES = 48  # MongoDB allows a collection 64. The rest are left to the user.
FIRST_IN_LINE = ("compute_eigenimages", "compute_autoencoder_components")
"""The analyses whose fields users sort by most."""


def indexed_fields(dataset: fo.Dataset) -> dict[str, str]:
    """Map each sample field that has an index of its own to the name of that index."""
    indexes = dataset._sample_collection.index_information()
    return {index["key"][0][0]: name for name, index in indexes.items() if len(index["key"]) == 1}


def add(dataset: fo.Dataset, paths: Sequence[str], *, takes_precedence: bool = False) -> None:
    """Index sample fields while there is room. Other fields of ours make room for the first, or for all."""
    indexed = indexed_fields(dataset)
    sortable = [path for path in paths if not isinstance(dataset.get_field(path), fo.EmbeddedDocumentField)]
    wanted = [path for path in sortable if locate(dataset, path)[0] == Target()]
    missing = [path for path in wanted if path not in indexed]
    room = max(MOST_INDEXES - len(dataset._sample_collection.index_information()), 0)
    needed = len(missing) if takes_precedence else int(bool(missing) and missing[0] == wanted[0])
    if needed > room:
        lesser, others = _spare(dataset, [path for path in indexed if path not in wanted])
        spare = lesser[: needed - room] or ([] if room else others[:1])
        drop(dataset, spare)
        room += len(spare)
    # MongoDB builds the indexes of one command in one scan, but on one core.
    new = [IndexModel(path) for path in missing[:room]]
    shares = [new[start::BUILDERS] for start in range(min(BUILDERS, len(new)))]
    list(map_in_threads(dataset._sample_collection.create_indexes, shares))


def _spare(dataset: fo.Dataset, indexed: Sequence[str]) -> tuple[list[str], list[str]]:
    """List our indexed fields, the least needed first: the later fields of lesser runs, and the rest."""
    headers = {header.key: header for header in records.list_headers(dataset)}
    ranks = {}
    for path in indexed:
        if owner := owner_of(dataset, path):
            header = headers.get(owner)
            position = header.paths.index(path) if header and path in header.paths else 0
            is_lesser = header is not None and header.analysis not in FIRST_IN_LINE and position > 0
            ranks[path] = (is_lesser, position)
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    return [path for path in ranked if ranks[path][0]], [path for path in ranked if not ranks[path][0]]


def drop(dataset: fo.Dataset, paths: Sequence[str]) -> None:
    """Drop the indexes of some fields. Rewriting an indexed field takes several times as long."""
    for path, name in indexed_fields(dataset).items():
        if path in paths:
            dataset._sample_collection.drop_index(name)
