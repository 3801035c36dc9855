"""Real odd images and wrong labels: how well they are found, and how long a review takes, beside cleanlab."""

import contextlib
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import fiftyone as fo
import numpy as np
import pandas as pd
import torch
from cleanlab.outlier import OutOfDistribution
from cleanlab.rank import get_label_quality_scores
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

import eigenlens as el
from eigenlens.plugin.core.edge_cases.embedder import BACKBONE
from eigenlens.plugin.core.runtime.backbones import load_timm, normalised
from eigenlens.plugin.core.runtime.devices import fastest_dtype

from . import _real
from ._harness import dataset_of

SEED = 0
"""Tuning used the seeds 1 to 10."""
SETS = {_real.tiles: "edge_spot", _real.animals: "edge_subject", _real.birds: "edge_subject"}
RECALL = 0.8
CPU = torch.device("cpu")


def peer_embeddings(paths: Sequence[Path], dtype: torch.dtype, side: int = 224) -> np.ndarray:
    """Embed images with DINOv2-small, in plain PyTorch."""
    model, batches = load_timm(BACKBONE, img_size=side).to(dtype), []
    for start in range(0, len(paths), 16):
        images = [Image.open(path).convert("RGB").resize((side, side)) for path in paths[start : start + 16]]
        with torch.inference_mode():
            batches.append(model(normalised(model, np.array(images), CPU).to(dtype)).float().numpy())
    return normalize(np.concatenate(batches))


def looked_at(answers: Iterable[bool], odd_count: int) -> int:
    """Count the images up to the one that completes four fifths of the odd ones."""
    found = 0
    for seen, is_odd in enumerate(answers, 1):
        found += is_odd
        if found == math.ceil(RECALL * odd_count):
            return seen
    raise ValueError("The order lacks some images.")


def review(dataset: fo.Dataset, is_odd: dict[str, bool]) -> Iterator[bool]:
    """Take ten images at a time from the queue, and decide each rightly."""
    while ids := el.next_to_review(dataset).values("id"):
        yield from (is_odd[id_] for id_ in ids)
        for decide, odd in ((el.tag_for_removal, True), (el.tag_to_keep, False)):
            if chosen := [id_ for id_ in ids if is_odd[id_] == odd]:
                decide(dataset.select(chosen))


def peaks_in_masks(dataset: fo.Dataset, truth: _real.Truth) -> float:
    """Give the share of the flagged defective tiles whose heatmap is hottest inside their mask."""
    hits = []
    for path, heatmap in zip(
        *dataset.match({"edge_score": {"$gt": 4}}).values(["filepath", "edge_map.map"]), strict=True
    ):
        if truth[Path(path)]:
            mask = Image.open(Path(path.replace("/images/", "/masks/")).with_suffix(".png")).convert("L")
            hits.append(
                heatmap is not None and np.ravel(mask.resize(heatmap.shape, 0))[heatmap.argmax()] > 127
            )
    return float(np.mean(hits))


def our_figures(truth: _real.Truth, field: str) -> dict[str, float]:
    """Find the edge cases of one set, and review it."""
    dataset, is_odd = dataset_of(truth), np.array(list(truth.values()))
    run = el.find_edge_cases(dataset)
    ids, scores, fitting = dataset.values(["id", "edge_score", field])
    figures = {
        "AP: the fitting score": average_precision_score(is_odd, fitting),
        "AP: edge_score": average_precision_score(is_odd, scores),
        "Ordinary flagged, %": 100 * np.mean(np.array(scores)[~is_odd] > run.threshold),
        "Odd flagged, %": 100 * np.mean(np.array(scores)[is_odd] > run.threshold),
        "Looked at: the queue": looked_at(review(dataset, dict(zip(ids, is_odd, strict=True))), is_odd.sum()),
    }
    if field == "edge_spot":
        figures["Peak in the mask, %"] = 100 * peaks_in_masks(dataset, truth)
    dataset.delete()
    return figures


def peer_figures(truth: _real.Truth) -> dict[str, float]:
    """Rank one set by cleanlab's outlier score."""
    embeddings, is_odd = peer_embeddings(list(truth), fastest_dtype(CPU)), np.array(list(truth.values()))
    with contextlib.redirect_stdout(io.StringIO()):
        scores = -OutOfDistribution().fit_score(features=embeddings)
    return {
        "AP: cleanlab": average_precision_score(is_odd, scores),
        "Looked at: cleanlab": looked_at(is_odd[np.argsort(-scores)], is_odd.sum()),
    }


def wrong_labels() -> Iterator[str]:
    """Rank a crowd's labels by how likely they are to be wrong."""
    votes = _real.crowd_labels(np.random.default_rng(SEED))
    dataset, is_wrong = (
        dataset_of(votes),
        np.array([path.parent.name != vote for path, vote in votes.items()]),
    )
    dataset.set_values("ground_truth", [fo.Classification(label=vote) for vote in votes.values()])
    el.find_edge_cases(dataset)
    subjects, scores, resembled = map(
        np.array, dataset.values(["edge_subject", "edge_score", "edge_resembles"])
    )
    accused = resembled.astype(bool)
    is_named = resembled == [path.parent.name for path in votes]
    yield (
        f"Wrong labels, AP: edge_subject {average_precision_score(is_wrong, subjects):.3f}, edge_score "
        f"{average_precision_score(is_wrong, scores):.3f}. Of {is_wrong.sum()}, {is_wrong[accused].sum()} "
        f"are among the {accused.sum()} flagged, {is_named.sum()} with their true class"
    )
    labels = np.unique(list(votes.values()), return_inverse=True)[1]
    embeddings = peer_embeddings(list(votes), fastest_dtype(CPU), side=112)
    chances = cross_val_predict(LogisticRegression(max_iter=300), embeddings, labels, method="predict_proba")
    quality = get_label_quality_scores(labels, chances)
    yield f"  cleanlab at 112 px {average_precision_score(is_wrong, -quality):.3f}"


def run() -> Iterator[str]:
    """Tabulate average precision (AP) and the images looked at, and then the wrong labels."""
    columns = {}
    for make, field in SETS.items():
        truth = make(np.random.default_rng(SEED))
        columns[make.__name__] = our_figures(truth, field) | peer_figures(truth)
    table = pd.DataFrame(columns)
    yield from table.assign(mean=table.mean(axis=1)).to_string(float_format="%.3f").splitlines()
    yield from wrong_labels()
