"""The usual analyses together, as `eigenlens open` runs them, beside each of them alone."""

from collections.abc import Iterator
from functools import partial

import eigenlens as el

from ._harness import dataset_of, measure, photos_of_size, repeated

ALONE = {
    "eigen-images": el.compute_eigenimages,
    "edge cases": el.find_edge_cases,
    "autoencoder": el.compute_autoencoder_components,
    "signals": el.compute_signals,
    "means": el.compute_mean_images,
    "patches": el.compute_patch_components,
}


def run() -> Iterator[str]:
    """Time few and many ordinary photos, and large ones."""
    photos, large = photos_of_size(500, 375, 1000), photos_of_size(4000, 3000, 24)
    el.find_edge_cases(dataset_of(photos[:20]))  # Loads torch and the weights.
    for size, paths, count in [
        ("500 px", photos, 1000),
        ("500 px", photos, 10_000),
        ("12 megapixels", large, 240),
    ]:
        dataset = dataset_of(repeated(paths, count))
        together = measure(partial(el.survey, dataset.clone())).seconds
        alone = {name: measure(partial(compute, dataset)).seconds for name, compute in ALONE.items()}
        ratio = together / max(alone.values())
        yield f"{count:,} photos of {size}: {together:.1f} s, {ratio:.2f}× the slowest alone"
        yield "  " + ", ".join(f"{name} {seconds:.1f} s" for name, seconds in alone.items())
