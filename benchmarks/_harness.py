"""Timing, memory and data for the benchmarks."""

import gc
import itertools
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fiftyone as fo
import psutil
from bson import ObjectId
from fiftyone.core.utils import iter_batches
from PIL import Image

from eigenlens.plugin.core.images import IMAGE_SUFFIXES
from eigenlens.plugin.core.runtime.cache import cache_folder, clear_cache
from support.packs import find_pack


class Cost(NamedTuple):
    """What one call took."""

    seconds: float
    megabytes: float
    """The most that it added to the resident memory of this process."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, +{self.megabytes:,.0f} MB"


def measure(work: Callable[[], Any], *, cold: bool = True) -> Cost:
    """Call `work` once, by default with nothing in Eigenlens's cache."""
    if cold:
        clear_cache()
    gc.collect()
    process, done = psutil.Process(), threading.Event()
    resident = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            resident.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        work()
    finally:
        done.set()
    return Cost(time.perf_counter() - start, (max(resident) - resident[0]) / 1e6)


def median_of_turns(dataset: fo.Dataset, *contenders: Callable[[fo.Dataset], Any]) -> list[Cost]:
    """Let contenders take three turns, each on a new clone of a dataset. Give the middle cost of each."""
    costs: list[list[Cost]] = [[] for _ in contenders]
    for _ in range(3):
        for contender, its_costs in zip(contenders, costs, strict=True):
            clone = dataset.clone()
            its_costs.append(measure(partial(contender, clone)))
            clone.delete()
    return [sorted(its_costs)[1] for its_costs in costs]


def against(work: str, ours: Cost, rival: str, theirs: Cost) -> str:
    """Word one comparison."""
    return f"{work}: {ours}; {rival}: {theirs}; {theirs.seconds / ours.seconds:.1f}×"


def pack(name: str) -> Path:
    """Give the folder of a data pack."""
    return find_pack(name, cache_folder("packs"))


def images_in(folder: Path) -> list[Path]:
    """List the images below a folder, and read each once so that no contender pays for a cold disk."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in IMAGE_SUFFIXES)
    for path in paths:
        path.read_bytes()
    return paths


def dataset_of(paths: Iterable[Path]) -> fo.Dataset:
    """Make a dataset of bare samples. Give each contender a clone of it."""
    template = fo.Dataset()
    template.add_sample(fo.Sample("template.jpg"))
    return filled(template, paths)


def filled(dataset: fo.Dataset, paths: Iterable[Path]) -> fo.Dataset:
    """Replace a dataset's samples by one for each path. They take the old samples' fields in turn."""
    collection, rng = dataset._sample_collection, random.Random(0)
    templates = list(collection.find())
    collection.delete_many({})
    documents = (
        template | {"_id": ObjectId(), "filepath": str(path), "_rand": rng.uniform(0.999, 1)}
        for template, path in zip(itertools.cycle(templates), paths, strict=False)
    )
    for batch in iter_batches(documents, 20_000):
        collection.insert_many(batch)
    dataset.reload()
    return dataset


def repeated(paths: Sequence[Path], count: int) -> Iterator[Path]:
    """Go round some files. Every sample is still read and decoded, but from the disk cache."""
    return itertools.islice(itertools.cycle(paths), count)


def photos_of_size(width: int, height: int, count: int) -> list[Path]:
    """Make JPEGs of one size, with detail throughout, as mosaics of photos that no tuning used."""
    folder, tiles = (
        cache_folder("mosaics", str(width)),
        images_in(pack("flowers")) + images_in(pack("coco-masks")),
    )
    rng = random.Random(0)
    for number in range(count):
        if not (path := folder / f"{number:04}.jpg").exists():
            mosaic = Image.new("RGB", (width, height))
            for corner in itertools.product(range(0, width, 500), range(0, height, 375)):
                tile = Image.open(rng.choice(tiles))
                crop = [rng.uniform(0, 0.2) * side for side in tile.size]
                mosaic.paste(tile.resize((500, 375), box=(*crop, *tile.size)), corner)
            mosaic.save(path, quality=90)
    return images_in(folder)[:count]
