"""How long a comparison takes, and how often its tests raise a false alarm on real images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import eigenlens as el
from eigenlens.plugin.core.compare import Aspect, Resampling, class_aspects, find_differences, read_appearance
from eigenlens.plugin.core.images import ImageReader, Source

from ._harness import images_in, median_of_turns, pack

HALVINGS = 100
HALVED_IMAGES = 5000


def folders_of(paths: list[Path]) -> np.ndarray:
    """Number the folder of each file."""
    return np.unique([path.parent.name for path in paths], return_inverse=True)[1]


def read_aspects(paths: list[Path], classes: np.ndarray | None = None) -> list[Aspect]:
    """Decode once what `compare` would for every halving."""
    appearance = read_appearance(ImageReader([Source(str(path)) for path in paths]), (40, 40))
    members = {} if classes is None else {str(name): np.flatnonzero(classes == name) for name in set(classes)}
    return [*appearance.aspects(), *class_aspects(members), *appearance.class_means(members)]


def false_alarms(aspects: list[Aspect], halved: np.ndarray, units: np.ndarray | None) -> int:
    """Count the random halvings of the groups in `halved` that give any significant finding."""
    rng, count = np.random.default_rng(0), halved.max() + 1
    sides = (rng.permutation(count)[halved] < count // 2 for _ in range(HALVINGS))
    return sum(
        any(found.significant for found in find_differences(aspects, Resampling(in_b, units, seed)))
        for seed, in_b in enumerate(sides)
    )


def run() -> Iterator[str]:
    """Time a fifth of CIFAR-10 against the rest. Then halve it, and the brain scans, at random."""
    dataset = el.load_folder(pack("cifar10")).clone()
    dataset.select(dataset.values("id")[::5]).tag_samples("val")
    [cost] = median_of_turns(dataset, lambda clone: el.compare(clone, "val"))
    yield f"10,000 against 40,000 images in 10 classes: {cost}"

    paths = images_in(pack("cifar10"))
    paths = paths[:: len(paths) // HALVED_IMAGES]
    alarms = false_alarms(read_aspects(paths, folders_of(paths)), np.arange(len(paths)), None)
    yield f"{HALVINGS} halvings of {len(paths):,} CIFAR-10 images: {alarms} with a significant finding"

    paths = images_in(pack("brain-mri") / "images")
    aspects, patients = read_aspects(paths), folders_of(paths)
    with_unit, without = (false_alarms(aspects, patients, units) for units in (patients, None))
    yield f"{HALVINGS} halvings of 110 patients' brain scans: {with_unit} with the unit, {without} without"
