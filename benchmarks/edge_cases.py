"""Edge cases: how well planted faults are found, beside CleanVision and FiftyOne Brain."""

import contextlib
import io
import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import fiftyone as fo
import fiftyone.brain as fob
import numpy as np
import pandas as pd
from cleanvision import Imagelab
from fiftyone.utils.torch import TorchImageModel, TorchImageModelConfig
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import eigenlens as el

from ._faults import HELD_OUT, STANDARD, Fault, group_quality, plant, ranking_quality
from ._harness import dataset_of, images_in, pack

SEED = 7
"""Tuning used the seeds 0 and 100 to 102."""
HELD_OUT_SEEDS = (SEED, SEED + 1)
"""Those sets are small, and hold only 25 faults each."""
NEIGHBOURS = 20
CLEANVISION_CHECKS = ("dark", "light", "blurry", "low_information", "odd_aspect_ratio", "odd_size")


logging.getLogger("fiftyone.brain").setLevel(logging.WARNING)


class Trial(NamedTuple):
    """A source of images, and what to plant in it."""

    name: str
    paths: Sequence[Path]
    faults: Sequence[Fault]
    strangers: Sequence[Path] = ()
    seed: int = SEED


def standard_trials() -> list[Trial]:
    """List the four standard sets."""
    mri, photos = images_in(pack("brain-mri") / "images"), images_in(pack("imagenet"))
    streets = sorted(pack("camvid").glob("*/data/*"), key=lambda path: path.name)
    return [
        Trial("mri", mri, STANDARD, photos),
        Trial("imagenet", photos, STANDARD, images_in(pack("chest-xray"))),
        Trial("camvid", streets, STANDARD, photos),
        Trial("cifar", images_in(pack("cifar10")), STANDARD, mri),
    ]


def held_out_trials() -> list[Trial]:
    """List the sources and faults that played no part in tuning."""
    names = ("chest-xray", "faces")
    return [
        Trial(name, images_in(pack(name)), HELD_OUT, (), seed) for name in names for seed in HELD_OUT_SEEDS
    ]


def resnet() -> TorchImageModel:
    """Load ResNet-18 as a FiftyOne model that embeds images at 224 px."""
    config = {
        "entrypoint_fcn": "timm.create_model",
        "entrypoint_args": {"model_name": "resnet18.a1_in1k", "pretrained": True},
        "image_size": [224, 224],
        "image_mean": [0.485, 0.456, 0.406],
        "image_std": [0.229, 0.224, 0.225],
        "embeddings_layer": "<fc",
    }
    return TorchImageModel(TorchImageModelConfig(config))


def brain_uniqueness(dataset: fo.Dataset) -> np.ndarray:
    """Write the field `uniqueness` from `resnet`, and give the embeddings."""
    embeddings = dataset.compute_embeddings(resnet(), batch_size=16, skip_failures=False)
    fob.compute_uniqueness(dataset, embeddings=embeddings)
    return embeddings


def neighbour_distances(embeddings: np.ndarray) -> np.ndarray:
    """Give each image's mean distance to its nearest neighbours, among normalised embeddings."""
    distances, _ = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(normalize(embeddings)).kneighbors()
    return distances.mean(axis=1)


def cleanvision_scores(paths: list[str]) -> pd.Series:
    """Give the worst of CleanVision's quality scores, turned so that higher is worse."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        lab = Imagelab(filepaths=paths)
        lab.find_issues({check: {} for check in CLEANVISION_CHECKS})
    return -lab.issues.loc[paths, [f"{check}_score" for check in CLEANVISION_CHECKS]].min(axis=1)


def compete(trial: Trial) -> tuple[dict[str, float], pd.Series]:
    """Give each method's figure on one planted set, and our group F1 for each kind of fault."""
    with tempfile.TemporaryDirectory() as folder:
        truth = plant(trial.paths, Path(folder), trial.faults, trial.strangers, seed=trial.seed)
        dataset, kinds = dataset_of(truth), list(truth.values())
        el.find_edge_cases(dataset)
        el.find_edge_cases(dataset, features="autoencoder", key="offline")
        embeddings = brain_uniqueness(dataset)
        rankings = {
            "CleanVision": cleanvision_scores(dataset.values("filepath")),
            "Brain's uniqueness": dataset.values("uniqueness"),
            "ResNet-18 neighbours": neighbour_distances(embeddings),
            "Eigenlens, edge_look": dataset.values("edge_look"),
            "Eigenlens, edge_score": dataset.values("edge_score"),
            "Eigenlens, no download": dataset.values("offline_score"),
        }
    by_kind = group_quality(kinds, dataset.values("edge_group"))
    figures = {f"AP: {method}": ranking_quality(kinds, scores) for method, scores in rankings.items()}
    figures["Group F1: Eigenlens"] = by_kind.mean()
    figures["Group F1: no download"] = group_quality(kinds, dataset.values("offline_group")).mean()
    dataset.delete()
    return figures, by_kind


def quality(trials: Sequence[Trial]) -> Iterator[str]:
    """Tabulate average precision (AP) and group F1, averaged over the seeds of each source."""
    columns = defaultdict(list)
    for trial in trials:
        figures, by_kind = compete(trial)
        columns[trial.name].append(figures | by_kind.add_prefix("  F1 of ").to_dict())
    table = pd.DataFrame({name: pd.DataFrame(seeds).mean() for name, seeds in columns.items()})
    yield from table.assign(mean=table.mean(axis=1)).to_string(float_format="%.3f").splitlines()


def run() -> Iterator[str]:
    """Measure the quality on the standard sets, then on the held-out ones."""
    yield from quality(standard_trials())
    yield from quality(held_out_trials())
