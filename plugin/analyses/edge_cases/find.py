"""Ranking images by how odd they are, grouping the odd ones, and saying why."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Literal

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.copies import group_copies
from ...core.edge_cases.features import read_features
from ...core.edge_cases.groups import Evidence, are_varied, confirm_members, describe_group
from ...core.edge_cases.index import Index
from ...core.edge_cases.model import RANDOM_SAMPLE, THRESHOLD, Pictures, check_enough_images, fit_model
from ...core.edge_cases.reasons import Norms
from ...core.images import ImageReader, IntensityScale, read_thumbnails
from ...core.metadata import signals
from ...core.runtime.cache import cache_folder
from ...core.runtime.progress import Report
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import Device, Key, PatchesField, Seed
from ...runs.run import readable
from ...runs.weights import pack_weights
from ...store.attributes import find_attribute
from ...store.fields import Field
from ...store.groups import groupable_fields, read_groups
from ...store.items import Items, first_items, list_items
from ...store.records import Body
from .run import EdgeCaseRun, index_ids, names_of_each, one_each, read_units, verdict_columns

if TYPE_CHECKING:
    from ...core.edge_cases.networks import OwnNetwork, PretrainedNetwork

MOST_ORDINARY = 50_000
"""So many images tell what is usual as well as all would."""

FIELDS = [
    Field("score", f"How odd it is in this dataset. Above {THRESHOLD:g} it is flagged"),
    Field("group", "Its group of similar oddities; 1 is the oddest", fo.IntField),
    Field("reason", "How it, or its group, differs from the rest", fo.StringField),
]


def _check(
    samples: SampleCollection, unit: str | None, group_by: str | None, patches_field: str | None
) -> Outputs:
    items = first_items(samples, patches_field)
    check_enough_images(len(items))
    for path in filter(None, [unit, group_by]):
        find_attribute(samples, items.target, path)
    return Outputs("edge", items.target, FIELDS)


@declared
@checked_by(_check)
def find_edge_cases(
    samples: SampleCollection,
    unit: Annotated[str | None, Choices(groupable_fields), Prominent()] = None,
    *,
    group_by: Annotated[str | None, Choices(groupable_fields)] = None,
    features: Annotated[Literal["pretrained", "autoencoder"], Prominent()] = "pretrained",
    patches_field: PatchesField = None,
    device: Device = None,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> EdgeCaseRun:
    """Rank the images by how odd they are in this dataset, group the odd ones, and say why.

    Args:
        samples: A dataset or view.
        unit: A field such as the patient or the drive, so that a group that is one of them is shown as that.
        group_by: A field such as the label, to judge each image against its own class.
        features: Pretrained downloads ResNet-18 (47 MB) once. Autoencoder trains on these images instead, and
            needs no network.
        patches_field: A field of detections or polylines, to analyse the objects' crops.
        device: Such as cpu or cuda:1. By default a GPU, when there is one.
        seed: Chooses the images that the model is fitted on.
        key: The prefix of the fields. By default edge.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold the score, the group and the reason.
    """
    with new_run(find_edge_cases, locals()) as draft:
        items, report = list_items(samples, patches_field), draft.report
        units = read_units(samples, items, unit) if unit else None
        classes = read_groups(samples, items, group_by) if group_by else None
        class_count = len(classes or ())
        network, scale, notes = _prepare_network(features, items, device, seed, report)
        reader = ImageReader(items.sources, scale)
        measured = read_features(reader, network, report=report)
        class_of, unit_of = (one_each(groups, len(items))[reader.kept] for groups in (classes, units))
        items, skipped = readable(items, reader)
        pictures = _pictures_of(items, reader.scale, report)
        model = fit_model(
            measured.rows, measured.aspects, class_of, class_count, unit_of, seed, report, pictures
        )
        verdicts = model.judge(measured.rows, class_of, report)
        ordinary = np.flatnonzero(verdicts.scores <= max(THRESHOLD, np.median(verdicts.scores)))
        ordinary = np.sort(np.random.default_rng(seed).permutation(ordinary)[:MOST_ORDINARY])
        norms = Norms.fit(measured.traits[ordinary], class_of[ordinary], class_count)
        evidence = Evidence(measured.traits, class_of, names_of_each(units, unit_of))
        groups = [
            describe_group(norms, evidence, np.flatnonzero(verdicts.groups == group), unit)
            for group in range(model.group_count)
        ]
        verdicts = confirm_members(verdicts, groups, norms, evidence)
        is_varied = are_varied(verdicts, model.group_count, pictures)
        (model, verdicts), groups = model.keeping(is_varied, verdicts), list(compress(groups, is_varied))
        body = Body(
            details={
                "groups": groups,
                "classes": classes.grouping.to_json() if classes else None,
                "revision": network.revision,
                "signals": signals.VERSION,
            },
            arrays={
                **model.to_arrays(),
                **norms.to_arrays(),
                **Index(index_ids(items.ids), *verdicts).to_arrays(),
                **pack_weights(network.to_arrays()),
            },
            skipped=skipped,
            notes=[*reader.notes, *notes],
            scale=reader.scale,
        )
        columns = verdict_columns(verdicts, groups, norms, evidence)
        return draft.save_columns(EdgeCaseRun, body, items, columns)


def _pictures_of(items: Items, scale: IntensityScale | None, report: Report) -> Pictures:
    def pictures(positions: np.ndarray) -> np.ndarray:
        reader, numbers = ImageReader(items.take(positions).sources, scale), np.arange(len(positions))
        best = group_copies(reader, lambda _, done: report("Counting each picture once", done)).best
        numbers[reader.kept] = reader.kept[best]
        return numbers

    return pictures


def _prepare_network(
    features: str, items: Items, device: str | None, seed: int, report: Report
) -> tuple["PretrainedNetwork | OwnNetwork", IntensityScale | None, Sequence[str]]:
    """Load or train the network. Give it with the intensity scale that it knows, and notes on it."""
    report("Loading the network", 0.0)
    from ...core.edge_cases.networks import OwnNetwork, PretrainedNetwork  # Loads torch.

    if features == "pretrained":
        return PretrainedNetwork(device, report), None, []
    sample = items.take(np.sort(np.random.default_rng(seed).permutation(len(items))[:RANDOM_SAMPLE]))
    reader = ImageReader(sample.sources)
    pixels = read_thumbnails(reader, OwnNetwork.SIZE, report=report)
    check_enough_images(len(readable(sample, reader)[0]))
    network, notes = OwnNetwork.train(pixels, seed, device, cache_folder("checkpoints"), report)
    return network, reader.scale, notes
