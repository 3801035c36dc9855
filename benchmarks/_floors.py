"""The least that a stage could take: the library's own call, with nothing around it."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bson
import fiftyone as fo
import simplejpeg
from bson.raw_bson import RawBSONDocument
from fiftyone.core.utils import iter_batches
from pymongo import IndexModel

from eigenlens.plugin.core.runtime.threads import core_count

from ._harness import measure


def bare_decoding(paths: Sequence[Path], least_side: int) -> float:
    """Give the seconds that decoding JPEGs would take if every core did its share. A side of 0 is in full."""
    names, start = list(map(str, paths)), time.perf_counter()
    for name in names:
        with open(name, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib would add a third for tiny files
            simplejpeg.decode_jpeg(file.read(), min_height=least_side, min_width=least_side)
    return (time.perf_counter() - start) / core_count()


def bare_writing(dataset: fo.Dataset, n_fields: int) -> float:
    """Give the seconds that MongoDB takes to add and index floats on every sample, from ready commands."""
    clone = dataset.clone()
    collection, names = clone._sample_collection, [f"floor_{number}" for number in range(n_fields)]
    rows = ({"_id": id_, **dict.fromkeys(names, hash(id_) / 7)} for id_ in clone.values("_id"))
    merge = {"$merge": {"into": collection.name, "whenNotMatched": "discard"}}
    commands = [
        [RawBSONDocument(bson.encode({"$documents": {"$literal": batch}})), merge]
        for batch in iter_batches(rows, 2000)
    ]
    indexes = [[IndexModel(name) for name in share] for share in (names[::2], names[1::2]) if share]

    def write() -> None:
        with ThreadPoolExecutor(core_count()) as pool:
            list(pool.map(collection.database.aggregate, commands))
            list(pool.map(collection.create_indexes, indexes))

    seconds = measure(write).seconds
    clone.delete()
    return seconds
