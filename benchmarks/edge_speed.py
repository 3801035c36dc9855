"""Edge cases of 5,000 photos, against only embedding them as the peers do."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from PIL import Image

import eigenlens as el
from eigenlens.plugin.core.runtime.cache import cache_folder
from eigenlens.plugin.core.runtime.devices import fastest_dtype

from ._harness import dataset_of, images_in, measure, pack
from .odd_images import CPU, peer_embeddings

COUNT = 5000
PEER_COUNT = 160  # Its time grows in step with the count.


def photos() -> list[Path]:
    """Make JPEGs of 500 by 375 px, each of two ImageNet photos. No two are copies."""
    folder, sources, rng = cache_folder("pairs"), images_in(pack("imagenet")), random.Random(0)
    for number in range(COUNT):
        pair = Image.new("RGB", (500, 375))
        for left, source in zip((0, 250), rng.sample(sources, 2), strict=True):
            pair.paste(Image.open(source).resize((250, 375)), (left, 0))
        pair.save(folder / f"{number:04}.jpg", quality=90)
    return images_in(folder)


def run() -> Iterator[str]:
    """Time both with the weights on disk and the libraries loaded."""
    paths, saves = photos(), []
    el.find_edge_cases(dataset_of(paths[:32]))
    dataset = dataset_of(paths)
    ours = measure(
        lambda: el.find_edge_cases(
            dataset, progress=lambda stage, _: saves.append((stage, time.perf_counter()))
        )
    )
    quick = next(when for stage, when in saves if stage == "Seeing what images show") - saves[0][1]
    peer_rate = PEER_COUNT / measure(lambda: peer_embeddings(paths[:PEER_COUNT], torch.float32)).seconds
    rate = COUNT / ours.seconds
    yield f"{COUNT:,} photos in {fastest_dtype(CPU)}: {ours}; the quick score after {quick:.0f} s"
    yield f"{rate:.1f} images a second; DINOv2-small at 224 px: {peer_rate:.1f}; {rate / peer_rate:.1f}×"
