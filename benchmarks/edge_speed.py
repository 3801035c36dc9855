"""Edge cases of 1,000 photos, against only embedding them as the peers do."""

import time
from collections.abc import Iterator

import torch

import eigenlens as el
from eigenlens.plugin.core.runtime.devices import fastest_dtype

from ._harness import dataset_of, images_in, measure, pack
from .odd_images import CPU, peer_embeddings

PEER_COUNT = 64  # Its time grows in step with the count.


def run() -> Iterator[str]:
    """Time both with the weights on disk and the libraries loaded."""
    paths, saves = images_in(pack("imagenet")), []
    el.find_edge_cases(dataset_of(paths[:32]))
    dataset = dataset_of(paths)
    ours = measure(
        lambda: el.find_edge_cases(
            dataset, progress=lambda stage, _: saves.append((stage, time.perf_counter()))
        )
    )
    quick = next(when for stage, when in saves if stage == "Seeing what images show") - saves[0][1]
    peer_rate = PEER_COUNT / measure(lambda: peer_embeddings(paths[:PEER_COUNT], torch.float32)).seconds
    rate = len(paths) / ours.seconds
    yield f"{len(paths):,} photos in {fastest_dtype(CPU)}: {ours}; the quick score after {quick:.0f} s"
    yield f"{rate:.1f} images a second; DINOv2-small at 224 px: {peer_rate:.1f}; {rate / peer_rate:.1f}×"
