"""Components that explain themselves, from a sample of the items and those at each end."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import fiftyone as fo
import numpy as np
from scipy.stats import kurtosis

from ..core.explanations import Explanation, Facts, followed, in_common
from ..core.images import ImageReader, Picture
from ..core.signals import SIGNALS, TRAITS, WORKING_SIDE, Measure, measure_signals, measure_traits
from ..store import scores
from ..store.facts import plain_fields, read_facts
from ..store.scores import Example

if TYPE_CHECKING:
    from .components import ComponentRun

MEASURED_ITEMS = 1000
RESAMPLED_ITEMS = 20_000
TAIL = 10


def explain(run: "ComponentRun") -> dict[str, Explanation]:
    """Explain each of a run's fields that still exists and has scores."""
    dataset, target = run.dataset, run.header.target
    paths = [path for path in run.present_paths if scores.find_examples(dataset, path, count=1)]
    if not paths:
        return {}
    names = [path.rpartition(".")[2] for path in paths]
    many = scores.spread_examples(dataset, paths[0], RESAMPLED_ITEMS)
    values = np.array(
        list(read_facts(dataset, target, many, [target.stored_path(name) for name in names])), float
    ).T
    complete = np.flatnonzero(np.isfinite(values).all(axis=1))
    chosen = np.sort(np.random.default_rng(0).permutation(complete)[:MEASURED_ITEMS])
    sample = [many[at] for at in chosen]
    tails = [
        [scores.find_examples(dataset, path, descending=high, count=TAIL) for high in (False, True)]
        for path in paths
    ]

    known = list(
        {
            example[:2]: example for example in [*sample, *(e for ends in tails for end in ends for e in end)]
        }.values()
    )
    position = {example[:2]: at for at, example in enumerate(known)}
    facts = _gather_facts(run, known)

    def facts_of(examples: Sequence[Example]) -> Facts:
        return facts.take(np.array([position[example[:2]] for example in examples], int))

    doubts: dict[str, list[str]] = {path: [] for path in paths}
    if paths[: len(run.fields)] == run.fields and len(complete) > len(run.fields):
        own = slice(len(run.fields))
        for doubt, flags in run.doubts(
            values[complete, own], [example.source for example in sample], values[chosen, own]
        ).items():
            for path in np.array(run.fields)[flags]:
                doubts[path].append(doubt)
    typical = facts_of(sample)
    return {
        path: Explanation(
            follows=followed(values[chosen, column], typical),
            low=in_common(facts_of(low), typical),
            high=in_common(facts_of(high), typical),
            prominence=float(np.nan_to_num(kurtosis(values[complete, column]))),
            doubts=doubts[path],
        )
        for column, (path, (low, high)) in enumerate(zip(paths, tails, strict=True))
    }


def _gather_facts(run: "ComponentRun", examples: Sequence[Example]) -> Facts:
    def measure(picture: Picture) -> np.ndarray:
        return np.concatenate([measure_signals(picture.pixels), measure_traits(picture.pixels)])

    reader = ImageReader([example.source for example in examples], run.scale)
    measures = [*SIGNALS.values(), *TRAITS.values()]
    measured = np.full((len(examples), len(measures)), np.nan)
    rows = list(reader.map(measure, min_size=(WORKING_SIDE, WORKING_SIDE)))
    measured[reader.kept] = np.reshape(rows, (-1, len(measures)))
    numbers = dict(zip(measures, measured.T, strict=True))
    categories: dict[str, Sequence[Hashable]] = {}

    fields = plain_fields(run.dataset, run.header.target)
    for (path, field), values in zip(
        fields.items(), read_facts(run.dataset, run.header.target, examples, list(fields)), strict=True
    ):
        name = path.removesuffix(".label")
        if isinstance(field, fo.FloatField | fo.IntField):
            numbers[Measure(name, "", f"low in {name}", f"high in {name}")] = np.array(values, float)
        else:
            categories[name] = values
    # Folders often stand for a patient or a camera that no field names.
    folders = [str(Path(example.source.path).parent.name) for example in examples]
    if not any(
        len(set(zip(folders, values, strict=True))) == len(set(folders)) == len(set(values))
        for values in categories.values()
    ):
        categories["folder"] = folders
    return Facts(numbers, categories)
