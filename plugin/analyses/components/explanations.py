"""Components that explain themselves, from a sample of the items and those at each end."""

from collections.abc import Hashable, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import fiftyone as fo
import numpy as np
from scipy.stats import kurtosis

from ...core.components.explanations import Explanation, Facts, followed, in_common
from ...core.edge_cases.traits import SHARED, Trait
from ...core.images import ImageReader, Picture
from ...core.metadata.signals import SIGNALS, TRAITS, WORKING_SIDE, measure_signals, measure_traits
from ...store.facts import plain_fields, read_facts
from ...store.scores import Example, find_examples, spread_examples

if TYPE_CHECKING:
    from .run import ComponentRun

MEASURED_ITEMS = 1000
RESAMPLED_ITEMS = 20_000
TAIL = 10
MEASURES = [*SIGNALS, *TRAITS]


def explain(run: ComponentRun) -> dict[str, Explanation]:
    """Explain each of a run's fields that still exists and has scores."""
    paths = [path for path in run.score_paths if find_examples(run.dataset, path, count=1)]
    if not paths:
        return {}
    examples, scores = _read_scores(run, paths)
    if not examples:
        return {}
    chosen = np.sort(np.random.default_rng(0).permutation(len(examples))[:MEASURED_ITEMS])
    sample = [examples[index] for index in chosen]
    typical = _gather_facts(run, sample)

    count, failed_checks = len(run.fields), {}
    if paths[:count] == run.fields and len(examples) > count:
        sources = [example.source for example in sample]
        failed_checks = run.doubts(scores[:, :count], sources, scores[chosen, :count])

    def shared_at_end(path: str, high: bool) -> list[str]:
        tail = find_examples(run.dataset, path, descending=high, count=TAIL)
        return in_common(_gather_facts(run, tail), typical) if tail else []

    return {
        path: Explanation(
            follows=followed(scores[chosen, column], typical),
            low=shared_at_end(path, high=False),
            high=shared_at_end(path, high=True),
            prominence=float(np.nan_to_num(kurtosis(scores[:, column]))),
            doubts=[check for check, failed in failed_checks.items() if column < count and failed[column]],
        )
        for column, path in enumerate(paths)
    }


def _read_scores(run: ComponentRun, paths: Sequence[str]) -> tuple[list[Example], np.ndarray]:
    """Pick many items, and read their scores as shape (items, paths)."""
    target = run.header.target
    examples = spread_examples(run.dataset, paths[0], RESAMPLED_ITEMS)
    stored_paths = [target.stored_path(path.rpartition(".")[2]) for path in paths]
    scores = np.array(list(read_facts(run.dataset, target, examples, stored_paths)), float).T
    complete = np.isfinite(scores).all(axis=1)
    return list(compress(examples, complete)), scores[complete]


def _gather_facts(run: ComponentRun, examples: Sequence[Example]) -> Facts:
    reader = ImageReader([example.source for example in examples], run.scale)
    rows = list(reader.map(_measure, min_size=(WORKING_SIDE, WORKING_SIDE)))
    measured = np.full((len(examples), len(MEASURES)), np.nan)
    measured[reader.kept] = np.reshape(rows, (-1, len(MEASURES)))
    numbers = {trait: measured[:, MEASURES.index(name)] for name, trait in SHARED}
    categories: dict[str, Sequence[Hashable]] = {}

    fields = plain_fields(run.dataset, run.header.target)
    columns = read_facts(run.dataset, run.header.target, examples, list(fields))
    for (path, field), values in zip(fields.items(), columns, strict=True):
        name = path.removesuffix(".label")
        if isinstance(field, fo.FloatField | fo.IntField):
            numbers[Trait(name, f"low in {name}", f"high in {name}", family=name)] = np.array(values, float)
        else:
            categories[name] = values
    # A folder often stands for a patient or a camera that no field names.
    categories.setdefault("folder", [Path(example.source.path).parent.name for example in examples])
    return Facts(numbers, categories)


def _measure(picture: Picture) -> np.ndarray:
    return np.concatenate([measure_signals(picture.pixels, no_edges=np.nan), measure_traits(picture.pixels)])
