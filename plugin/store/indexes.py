"""Indexes, which the App needs before it offers a field in "Sort by" or gives it a slider."""

from collections import Counter
from collections.abc import Sequence

import fiftyone as fo
from pymongo import IndexModel

from ..core.threads import map_in_threads
from .fields import owner_of
from .targets import Target, locate

BUILDERS = 2
MOST_INDEXES = 48  # MongoDB allows a collection 64. The rest are left to the user.


def indexed_fields(dataset: fo.Dataset) -> dict[str, str]:
    """Map each sample field that has an index of its own to the name of that index."""
    indexes = dataset._sample_collection.index_information()
    return {index["key"][0][0]: name for name, index in indexes.items() if len(index["key"]) == 1}


def add(dataset: fo.Dataset, paths: Sequence[str]) -> None:
    """Index sample fields while there is room. Another of our fields makes room for the first."""
    indexed = indexed_fields(dataset)
    sortable = [path for path in paths if not isinstance(dataset.get_field(path), fo.EmbeddedDocumentField)]
    wanted = [path for path in sortable if locate(dataset, path)[0] == Target()]
    missing = [path for path in wanted if path not in indexed]
    room = MOST_INDEXES - len(dataset._sample_collection.index_information())
    if room <= 0 and missing and missing[0] == wanted[0]:
        # The run with the most indexes gives up its last, which matters least.
        owners = {
            path: owner for path in indexed if path not in wanted and (owner := owner_of(dataset, path))
        }
        counts = Counter(owners.values())
        spare = sorted(owners, key=lambda path: (counts[owners[path]], path))[-1:]
        drop(dataset, spare)
        room = len(spare)
    # MongoDB builds the indexes of one command in one scan, but on one core.
    new = [IndexModel(path) for path in missing[: max(room, 0)]]
    shares = [new[start::BUILDERS] for start in range(min(BUILDERS, len(new)))]
    list(map_in_threads(dataset._sample_collection.create_indexes, shares))


def drop(dataset: fo.Dataset, paths: Sequence[str]) -> None:
    """Drop the indexes of some fields. Rewriting an indexed field takes several times as long."""
    for path, name in indexed_fields(dataset).items():
        if path in paths:
            dataset._sample_collection.drop_index(name)
