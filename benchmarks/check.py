"""`check`: what it leads with on real datasets, how calm it is on sound ones, and its gate."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import fiftyone as fo
import numpy as np
from PIL import Image, ImageFilter

import eigenlens as el
from eigenlens.panels.overview import Overview

from ._harness import dataset_of, images_in, measure, pack
from .review_queue import enlarged

SEED = 1
"""The limits of the gate were chosen on other draws."""
TRIALS = 20
POOL, SUBSET = 1500, 500
REFERENCE, BATCH = 800, 40
LARGE = 50_000


def packs() -> Iterator[str]:
    """Check real downloads, from nothing and then again."""
    for name in ("ships", "camvid", "chest-xray"):
        dataset = el.load_folder(pack(name))
        first, again = (measure(lambda dataset=dataset: el.check(dataset)) for _ in range(2))
        errors = ", ".join(f"{each.kind} ({each.count})" for each in el.check(dataset).errors)
        yield f"{name}, {len(dataset)} images: {errors}. First {first}; again {again}"


def split_at_random(paths: Sequence[Path], rng: np.random.Generator) -> fo.Dataset:
    """Label images by their folders, and split them 70 to 15 to 15."""
    dataset = dataset_of(paths)
    dataset.set_values("ground_truth", [fo.Classification(label=path.parent.name) for path in paths])
    splits = rng.choice(["train", "val", "test"], len(paths), p=[0.7, 0.15, 0.15]).tolist()
    dataset.set_values("tags", [[split] for split in splits])
    return dataset


def sound_splits(rng: np.random.Generator) -> Iterator[str]:
    """Count the findings in random splits of CIFAR-10 images that have no copies."""
    pool = dataset_of(rng.permutation(np.array(images_in(pack("cifar10"))))[:POOL])
    el.find_copies(pool)
    alone = np.array([Path(path) for path in pool.exists("copy_group", False).values("filepath")])
    found: Counter[str] = Counter()
    for _ in range(TRIALS):
        result = el.check(split_at_random(rng.permutation(alone)[:SUBSET], rng))
        found.update(f"{finding.severity} {finding.kind}" for finding in result.findings)
    yield f"{TRIALS} random splits of {SUBSET} CIFAR-10 images: {dict(found)}"


def gate(rng: np.random.Generator, scratch: Path) -> Iterator[str]:
    """Judge batches against varied photos."""

    def drawn(paths: Sequence[Path], count: int = BATCH) -> list[Path]:
        return list(rng.permutation(np.array(paths))[:count])

    def errors(paths: Sequence[Path]) -> list[str]:
        return [finding.kind for finding in el.check(dataset_of(paths), reference).errors]

    def blurred(path: Path, radius: int) -> Path:
        photo = Image.open(path).convert("RGB").filter(ImageFilter.GaussianBlur(radius))
        photo.save(copy := scratch / f"{radius}-{path.stem}.jpg", quality=92)
        return copy

    photos = drawn(images_in(pack("imagenet")), 1000)
    reference, others = dataset_of(photos[:REFERENCE]), photos[REFERENCE:]
    el.find_edge_cases(reference)
    batches = {
        "X-rays": drawn(images_in(pack("chest-xray"))),
        "MRI slices": drawn(images_in(pack("brain-mri") / "images")),
        **{f"photos blurred by {r} px": [blurred(path, r) for path in drawn(others)] for r in (2, 4)},
    }
    for name, paths in batches.items():
        yield f"{BATCH} {name}: {errors(paths) or 'passed'}"
    passed = sum(not errors(drawn(others)) for _ in range(TRIALS))
    yield f"More of the same: {passed} of {TRIALS} pass. One takes {measure(lambda: errors(drawn(others)))}"


def large(rng: np.random.Generator) -> Iterator[str]:
    """Time gathering the findings, which is what the Overview tab waits for after a change."""
    dataset = enlarged(LARGE)
    classes = rng.integers(10, size=LARGE)
    dataset.set_values("ground_truth", [fo.Classification(label=f"class {each}") for each in classes])
    dataset.set_values("tags", [["val" if number % 5 == 0 else "train"] for number in range(LARGE)])
    el.compute_signals(dataset)
    yield f"Overview of {LARGE:,} images: {measure(lambda: Overview(dataset), cold=False)}"


def run() -> Iterator[str]:
    """Run them all."""
    rng = np.random.default_rng(SEED)
    yield from packs()
    yield from sound_splits(rng)
    with tempfile.TemporaryDirectory() as scratch:
        yield from gate(rng, Path(scratch))
    yield from large(rng)
