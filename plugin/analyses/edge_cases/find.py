"""Ranking images by how odd they are, grouping the odd ones, and saying why."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, Literal

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.copies import group_copies, likeness
from ...core.edge_cases.features import read_features
from ...core.edge_cases.groups import choose_groups, place_in_groups
from ...core.edge_cases.heatmaps import place_of
from ...core.edge_cases.inspection import Inspection
from ...core.edge_cases.model import (
    THRESHOLD,
    Pictures,
    check_enough_images,
    draw_sample,
    fit_model,
    without_copies,
)
from ...core.edge_cases.reasons import Norms
from ...core.errors import DownloadError, TooFewError
from ...core.images import ImageReader, IntensityScale, read_thumbnails
from ...core.metadata import signals
from ...core.runtime.cache import cache_folder
from ...core.runtime.progress import Report
from ...runs.declaration import Choices, Progress, Prominent, checked_by, declared
from ...runs.drafts import Draft, Outputs, new_run
from ...runs.options import Device, Key, PatchesField, Seed
from ...runs.run import readable
from ...runs.saved import list_runs
from ...runs.weights import pack_weights
from ...store.attributes import find_attribute, groupable_fields
from ...store.groups import Groups, read_groups
from ...store.items import CHECKED_ITEMS, Items, annotated_fields, first_items, list_items
from ...store.records import Body
from ...store.tables import Table
from .run import EdgeCaseRun, read_units
from .verdicts import Assessment, edge_fields, evidence_of, one_each

if TYPE_CHECKING:
    from ...core.edge_cases.networks import OwnNetwork, PretrainedNetwork

MOST_ORDINARY = 50_000
"""So many images tell what is usual as well as all would."""
WORTH_SHOWING_EARLY = 500
"""With more images, the quick score is saved as soon as it is known."""

_MISSED = "off-topic images, wrong labels, small defects and stamps"
LOOK_ONLY = f"Only how the images were captured is judged. Without DINOv2, {_MISSED} are mostly missed."
LABELS_UNCHECKED = "The labels were not checked, as their classes are too small or look too much alike."
UNFINISHED = (
    f"This is the quick score. The search for {_MISSED} follows. If it was stopped, compute this again."
)


def _check(
    samples: SampleCollection,
    unit: str | None,
    group_by: str | None,
    label_field: str | None,
    features: str,
    patches_field: str | None,
) -> Outputs:
    items = first_items(samples, patches_field)
    check_enough_images(len(items))
    for path in filter(None, [unit, group_by, label_field]):
        find_attribute(samples, items.target, path)
    has_content = features == "pretrained"
    if has_content and not (label_field or group_by):
        classifications = sorted(
            annotated_fields(samples.limit(CHECKED_ITEMS), (fo.Classification,)), key="ground_truth".__ne__
        )
        label_field = items.target.label_field or next(iter(classifications), None)
    fields = edge_fields(items.target, has_content, bool(label_field or group_by))
    return Outputs("edge", items.target, fields, {"label_field": label_field})


@declared
@checked_by(_check)
def find_edge_cases(
    samples: SampleCollection,
    unit: Annotated[str | None, Choices(groupable_fields), Prominent()] = None,
    *,
    group_by: Annotated[str | None, Choices(groupable_fields)] = None,
    label_field: Annotated[str | None, Choices(groupable_fields)] = None,
    features: Annotated[Literal["pretrained", "autoencoder"], Prominent()] = "pretrained",
    patches_field: PatchesField = None,
    device: Device = None,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> EdgeCaseRun:
    """Rank the images by how odd their look, subject or smallest spot is, group the odd ones, and say why.

    Args:
        samples: A dataset or view.
        unit: A field such as the patient or the drive, so that a group that is one of them is shown as that.
        group_by: A field such as the label, to judge how each image looks against its own class.
        label_field: The classes to check. By default group_by, or else the dataset's or the objects' labels.
        features: Pretrained downloads ResNet-18 and DINOv2-small (135 MB) once. Autoencoder trains on these
            images instead, needs no network, and judges the look alone.
        patches_field: A field of detections or polylines, to analyse the objects' crops.
        device: Such as cpu or cuda:1. By default a GPU, when there is one.
        seed: Chooses the images that the model is fitted on.
        key: The prefix of the fields. By default edge.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold the score, the group, the reason, and the score's three parts.
    """
    with new_run(find_edge_cases, locals()) as draft:
        search = _Search(draft, device)
        if features == "autoencoder":
            return draft.save(EdgeCaseRun, *search.results(LOOK_ONLY))
        early = None
        # An earlier run is whole, so it stays until this one is.
        if len(search.assessment.items) > WORTH_SHOWING_EARLY and draft.header.key not in list_runs(samples):
            early = draft.save(EdgeCaseRun, *search.results(UNFINISHED))
        try:
            search.add_content()
            body, tables = search.results()
        except DownloadError as error:
            body, tables = search.results(f"{LOOK_ONLY} {error}")
        del search  # Saving takes as much memory again.
        if early is None:
            return draft.save(EdgeCaseRun, body, tables)
        draft.report("Saving the other scores", 0.0)
        early._amend(samples, lambda old: replace(body, view=old.view, snapshot=old.snapshot), tables)
        return early


class _Search:
    """A run in the making. It starts with how the images look, which is quick."""

    def __init__(self, draft: Draft, device: str | None) -> None:
        self._draft, self._device = draft, device
        samples, options, report = draft.samples, draft.header.options, draft.report
        items, seed = list_items(samples, draft.header.target.label_field), options["seed"]
        units = read_units(samples, items, options["unit"]) if options["unit"] else None
        classes = read_groups(samples, items, options["group_by"]) if options["group_by"] else None
        labels = _read_labels(samples, items, options["label_field"]) or classes
        network, scale, notes = _prepare_network(options["features"], items, device, seed, report)
        reader = ImageReader(items.sources, scale)
        measured = read_features(reader, network, report=report)
        items, skipped = readable(items, reader)
        classes, units, self._labels = (each and each.take(reader.kept) for each in (classes, units, labels))
        evidence = evidence_of(measured.traits, classes, units, self._labels)
        class_of, class_count, unit_of = evidence.classes, len(classes or ()), one_each(units, len(items))
        self._pictures = _pictures_of(items, reader.scale, likeness.THRESHOLD, report)
        # A wrong match within a group only makes single oddities of its members.
        self._grouped_pictures = _pictures_of(items, reader.scale, likeness.LENIENT, report)
        model = fit_model(
            measured.rows, measured.aspects, class_of, class_count, unit_of, seed, report, self._pictures
        )
        looks = model.judge(measured.rows, class_of, report)
        ordinary = np.flatnonzero(looks.scores <= max(THRESHOLD, np.median(looks.scores)))
        ordinary = ordinary[draw_sample(len(ordinary), seed, MOST_ORDINARY)]
        norms = Norms.fit(measured.traits[ordinary], class_of[ordinary], class_count)
        self.assessment = Assessment.of_looks(items, looks, norms, evidence)
        self._body = Body(
            details={
                "classes": classes.grouping.to_json() if classes else None,
                "labels": labels.grouping.to_json() if labels else None,
                "revision": network.revision,
                "embedder": None,
                "signals": signals.VERSION,
            },
            arrays={**model.to_arrays(), **norms.to_arrays(), **pack_weights(network.to_arrays())},
            skipped=skipped,
            notes=[*reader.notes, *notes],
            scale=reader.scale,
        )

    def add_content(self) -> None:
        """Judge what the images show too."""
        from ...core.edge_cases.embedder import Embedder  # Loads torch.

        items, report, seed = self.assessment.items, self._draft.report, self._draft.header.options["seed"]
        embedder = Embedder(self._device, report)
        inspection = Inspection(items.sources, self._body.scale, embedder, report)
        sample = without_copies(draw_sample(len(items), seed), self._pictures, seed)
        model, content = inspection.fit(one_each(self._labels, len(items)), sample, seed)
        self.assessment = self.assessment.with_content(inspection, model, content, self._labels)
        self._body.details["embedder"] = embedder.revision
        self._body.arrays.update(model.to_arrays())
        if self._labels and len(self._labels) > 1 and not model.labels:
            self._body.notes.append(LABELS_UNCHECKED)

    def results(self, *notes: str) -> tuple[Body, list[Table]]:
        """Group the flagged images, and give what is to be stored."""
        known, header, body = self.assessment, self._draft.header, self._body
        stamps = known.content.stamps if known.content else np.empty(0, int)
        places = {
            stamp: place_of([each for position, each in known.maps.items() if stamps[position] == stamp])
            for stamp in {int(stamps[position]) for position in known.maps} - {-1}
        }
        unit = header.options["unit"]
        groups = choose_groups(
            known.ranking, known.norms, known.evidence, unit, places, self._grouped_pictures
        )
        placed = place_in_groups(known.ranking, groups, known.norms, known.evidence)
        details = body.details | {"groups": groups, "unfinished": UNFINISHED in notes}
        arrays = body.arrays | known.index(placed).to_arrays()
        table = known.table(placed, groups, header.prefix, self._draft.names)
        return replace(body, details=details, arrays=arrays, notes=[*body.notes, *notes]), [table]


def _read_labels(samples: SampleCollection, items: Items, path: str | None) -> Groups | None:
    """A view may have no labelled item, and is then judged without."""
    with suppress(TooFewError):
        return read_units(samples, items, path) if path else None
    return None


def _pictures_of(items: Items, scale: IntensityScale | None, threshold: float, report: Report) -> Pictures:
    @cache
    def number(packed: bytes) -> np.ndarray:
        positions = np.frombuffer(packed, np.int64)
        reader, numbers = ImageReader(items.take(positions).sources, scale), np.arange(len(positions))
        best = group_copies(
            reader, lambda _, done: report("Counting each picture once", done), threshold
        ).best
        numbers[reader.kept] = reader.kept[best]
        return numbers

    return lambda positions: number(positions.astype(np.int64).tobytes())


def _prepare_network(
    features: str, items: Items, device: str | None, seed: int, report: Report
) -> tuple[PretrainedNetwork | OwnNetwork, IntensityScale | None, Sequence[str]]:
    """Load or train the network. Give it with the intensity scale that it knows, and notes on it."""
    report("Loading the network", 0.0)
    from ...core.edge_cases.networks import OwnNetwork, PretrainedNetwork  # Loads torch.

    if features == "pretrained":
        return PretrainedNetwork(device, report), None, []
    sample = items.take(draw_sample(len(items), seed))
    reader = ImageReader(sample.sources)
    pixels = read_thumbnails(reader, OwnNetwork.SIZE, report=report)
    check_enough_images(len(readable(sample, reader)[0]))
    network, notes = OwnNetwork.train(pixels, seed, device, cache_folder("checkpoints"), report)
    return network, reader.scale, notes
