"""What the cache saves: a second analysis of large photos, and edge cases again after adding 1%."""

from collections.abc import Iterator
from functools import partial

import fiftyone as fo

import eigenlens as el

from ._harness import dataset_of, images_in, measure, pack, photos_of_size


def run() -> Iterator[str]:
    """Time each analysis with an empty cache, and with what the one before has left there."""
    el.find_edge_cases(dataset_of(images_in(pack("flowers"))))  # Loads torch and the weights.
    large = dataset_of(photos_of_size(4000, 3000, 240))
    for first, second in [
        (el.compute_eigenimages, el.compute_eigenimages),
        (el.compute_eigenimages, el.compute_mean_images),
        (el.compute_eigenimages, el.find_edge_cases),
        (el.compute_eigenimages, el.compute_signals),
        (el.compute_signals, el.compute_signals),
    ]:
        cold = measure(partial(second, large.clone())).seconds
        measure(partial(first, large.clone()))
        warm = measure(partial(second, large.clone()), cold=False).seconds
        work = f"240 photos of 12 megapixels, {second.__name__} after {first.__name__}"
        yield f"{work}: {warm:.2f} s; cold: {cold:.2f} s; {cold / warm:.1f}×"

    for name, count in [("imagenet", 1000), ("cifar10", 10_000)]:
        paths = images_in(pack(name))
        paths, known = paths[:: len(paths) // count], count * 100 // 101
        dataset = dataset_of(paths[:known])
        cold = measure(partial(el.find_edge_cases, dataset)).seconds
        dataset.add_samples(fo.Sample(path) for path in paths[known:])
        warm = measure(partial(el.find_edge_cases, dataset), cold=False).seconds
        work = f"Edge cases of {count:,} of {name} after adding 1%"
        yield f"{work}: {warm:.2f} s; first: {cold:.2f} s; {cold / warm:.1f}×"
