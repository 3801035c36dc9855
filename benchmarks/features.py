"""Every analysis through every interface, at three counts and three sizes, beside a baseline and the floors.

So that it ends in about half an hour on two cores, each analysis stops at the largest count in its row below,
and the largest count goes through the function and the panel only. EIGENLENS_BENCH_ALL=1 lifts both limits.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
import timm

import eigenlens as el
from eigenlens.plugin.runs.catalog import ANALYSES
from eigenlens.plugin.setup.install import install_plugin

from . import _scripts, density, edge_cases, eigenimages, means, patches, sensitivity, signals
from ._floors import bare_decoding, bare_writing
from ._harness import filled, images_in, measure, pack, photos_of_size, repeated
from ._interfaces import as_command, as_function, as_operator, opening_panel

EVERYTHING = bool(os.environ.get("EIGENLENS_BENCH_ALL"))
LARGE = 500_000
COLUMNS = ("function", "operator", "command", "panel", "baseline", "ratio", "decode", "write")


class Feature(NamedTuple):
    """An analysis, what it is compared with, and how far both are taken by default.

    Attributes:
        name: Of its function.
        baseline: Does a similar job, or less, on a dataset.
        side: The least side that it needs of an image: 0 for all of it, and None for no pixels.
        most: The largest count for it.
        baseline_most: The largest count for its baseline.
        options: Its arguments.
    """

    name: str
    baseline: Callable[[fo.Dataset], Any]
    side: int | None
    most: int
    baseline_most: int
    options: dict[str, Any] = {}  # noqa: RUF012 - never changed


FEATURES = [
    Feature("compute_eigenimages", eigenimages.expert_script, 80, LARGE, 50_000),
    Feature("compute_mean_images", means.plain_script, 64, LARGE, 50_000),
    Feature(
        "compute_signals", lambda dataset: signals.cleanvision(dataset.values("filepath")), 512, LARGE, 1000
    ),
    Feature("compute_patch_components", partial(patches.plain_script, per_image=512), 0, 50_000, 1000),
    Feature("compute_autoencoder_components", _scripts.autoencoder, 128, 1000, 1000),
    Feature("compute_embedding_components", _scripts.embeddings, 224, 1000, 1000),
    Feature("find_edge_cases", edge_cases.brain_uniqueness, 256, 1000, 1000),
    Feature("compare", _scripts.comparison, 512, 50_000, 50_000, {"view_b": "val"}),
    Feature("compute_exif", _scripts.exif, None, LARGE, 50_000),
    Feature(
        "compute_density_maps",
        partial(density.paint_boxes, field="objects"),
        None,
        LARGE,
        50_000,
        {"label_field": "objects"},
    ),
    Feature(
        "compute_sensitivity",
        partial(sensitivity.plain_script, batch_size=16),
        448,
        100,
        100,
        {"model": _scripts.MODEL},
    ),
    Feature(
        "compute_saliency",
        _scripts.saliency,
        448,
        100,
        100,
        {"model": _scripts.MODEL, "annotations": "objects"},
    ),
    Feature("compute_difficulty", _scripts.difficulty, None, LARGE, 50_000, {"predictions": "early,late"}),
    Feature(
        "compute_error_profile",
        _scripts.error_profile,
        None,
        LARGE,
        50_000,
        {"eval_key": "judged", "fields": "weight"},
    ),
    Feature(
        "compute_position_bias",
        _scripts.position_bias,
        None,
        50_000,
        50_000,
        {"label_field": "objects", "eval_key": "matched"},
    ),
]


def labelled(paths: Sequence[Path], count: int) -> fo.Dataset:
    """Make a dataset with splits, random classes and boxes, predictions of both, and their evaluations."""
    dataset, rng, classes = (
        fo.Dataset(),
        np.random.default_rng(0),
        timm.data.ImageNetInfo().label_names()[:10],
    )

    def box(x: float, y: float) -> fo.Detections:
        return fo.Detections(
            detections=[fo.Detection(label="thing", bounding_box=[x, y, 0.3, 0.3], confidence=1)]
        )

    for number in range(199):
        (x, y), names = rng.uniform(0, 0.7, 2), rng.choice(classes, 3).tolist()
        labels = {
            field: fo.Classification(label=name)
            for field, name in zip(("ground_truth", "early", "late"), names, strict=True)
        }
        split = "train" if number % 5 else "val"
        dataset.add_sample(
            fo.Sample(
                "template.jpg", [split], weight=rng.random(), objects=box(x, y), found=box(x, 0.3), **labels
            )
        )
    dataset.evaluate_classifications("late", eval_key="judged")
    dataset.evaluate_detections("found", gt_field="objects", eval_key="matched")
    return filled(dataset, repeated(paths, count))


def timed(work: Callable[[fo.Dataset], Any], dataset: fo.Dataset) -> float:
    """Time some work on a fresh copy."""
    clone = dataset.clone()
    seconds = measure(partial(work, clone)).seconds
    clone.delete()
    return seconds


def row(feature: Feature, dataset: fo.Dataset) -> dict[str, float]:
    """Time one analysis on one dataset in every way."""
    entry, clone, count = ANALYSES[feature.name], dataset.clone(), len(dataset)
    seconds = {"function": measure(partial(as_function, entry, clone, feature.options)).seconds}
    [key] = el.list_runs(clone)
    n_fields = len(el.load_run(clone, key).header.paths)
    seconds["panel"] = opening_panel(entry, clone, key)
    clone.delete()
    if EVERYTHING or count < LARGE:
        for name, interface in {"operator": as_operator, "command": as_command}.items():
            seconds[name] = timed(partial(interface, entry, options=feature.options), dataset)
    if EVERYTHING or count <= feature.baseline_most:
        seconds["baseline"] = timed(feature.baseline, dataset)
        seconds["ratio"] = seconds["baseline"] / seconds["function"]
    if feature.side is not None:
        seconds["decode"] = bare_decoding(dataset.values("filepath"), feature.side)
    return seconds | {"write": bare_writing(dataset, n_fields)}


def run() -> Iterator[str]:
    """Print a table of seconds for each workload."""
    install_plugin()
    tiny, photos, large = (
        images_in(pack("cifar10")),
        photos_of_size(500, 375, 1000),
        photos_of_size(4000, 3000, 24),
    )
    workloads = [
        ("32 px", tiny[::50], 1000),
        ("500 px", photos, 100),
        ("500 px", photos, 1000),
        ("12 megapixels", large, 24),
    ]
    workloads += [("32 px", tiny, 50_000), ("32 px", tiny, LARGE)]
    if EVERYTHING:
        workloads += [
            (size, paths, count)
            for size, paths in (("500 px", photos), ("12 megapixels", large))
            for count in (1000, 50_000, LARGE)
        ][1:]
    warm_up = labelled(photos, 40)
    for feature in FEATURES:  # So that no interface but the command pays for imports or downloads.
        if feature.name != "compute_autoencoder_components":
            timed(partial(as_operator, ANALYSES[feature.name], options=feature.options), warm_up)
            timed(partial(as_function, ANALYSES[feature.name], options=feature.options), warm_up)

    for size, paths, count in workloads:
        dataset = labelled(paths, count)
        yield f"{f'{count:,} images of {size}':<32}" + "".join(f"{column:>10}" for column in COLUMNS)
        for feature in FEATURES:
            # The 100 photos stand in for the 1,000 where those would take too long.
            suits = feature.most == 100 if count == 100 else count <= feature.most
            if EVERYTHING or (suits and (feature.side is not None or size == "32 px")):
                seconds = row(feature, dataset)
                cells = (
                    f"{seconds[column]:10.2f}" if column in seconds else f"{'':10}" for column in COLUMNS
                )
                yield f"  {ANALYSES[feature.name].command:<30}" + "".join(cells)
        dataset.delete()
