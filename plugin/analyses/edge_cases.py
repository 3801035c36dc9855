"""Ranking images by how odd they are, grouping the odd ones, and saying why."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from ..core.cache import cache_folder
from ..core.edge.features import Features, read_features
from ..core.edge.index import ID, Index
from ..core.edge.model import RANDOM_SAMPLE, THRESHOLD, EdgeModel, Verdicts, check_enough_images, fit_model
from ..core.edge.reasons import Norms
from ..core.errors import InputError
from ..core.images import ImageReader, IntensityScale, read_thumbnails
from ..core.progress import Report
from ..figures.edge_cases import groups_figure, score_figure
from ..store.fields import Field
from ..store.groups import Grouping, Groups, groupable_fields, read_groups
from ..store.items import Items, list_items
from ..store.records import Body
from ..store.runs import check_can_save
from ..store.tables import Table
from .declaration import Choices, Progress, Prominent, declared, reporting
from .options import Key, PatchesField, Seed
from .run import Run, Scoring, new_header, reasons_by_id
from .weights import pack_weights, unpack_weights

if TYPE_CHECKING:
    from ..core.edge.networks import OwnNetwork, PretrainedNetwork

ONE_UNIT = 0.8
"""A group is said to be one unit when this share of it comes from that unit."""


class EdgeGroup(NamedTuple):
    """Images that are odd in the same way.

    Attributes:
        value: What their group field holds: 1 for the oddest group, then 2, and so on.
        reason: What their reason field holds.
        count: How many were put in it.
        unit: The patient, drive or the like that nearly all of them come from, if there is one.
    """

    value: int
    reason: str
    count: int  # type: ignore[assignment]
    unit: str | None


class EdgeCaseRun(Run):
    """A score for every image, and a reason for each that is flagged. Its fields: score, group, reason."""

    threshold = THRESHOLD
    """The score above which an image is flagged."""

    @property
    def groups(self) -> list[EdgeGroup]:
        """The groups, oddest first."""
        return [
            EdgeGroup(at + 1, group["reason"], int(np.sum(self._index.groups == at)), group["unit"])
            for at, group in enumerate(self.body.details["groups"])
        ]

    @property
    def single_count(self) -> int:
        """How many flagged images are in no group."""
        return int(np.sum((self._index.scores > self.threshold) & (self._index.groups < 0)))

    @property
    def _index(self) -> Index:
        return Index.from_arrays(self.body.arrays)

    def candidates(self, group: int) -> list[tuple[str, float]]:
        """List a group's members, most typical first, and then the nearest others.

        Args:
            group: The group's value.

        Returns:
            The id of each item, and its likeness to the group: near 1 for the clearest members and near 0 for
            ordinary images. There are three others for each member, and at least 50.
        """
        if group not in range(1, len(self.body.details["groups"]) + 1):
            raise InputError(f"The run '{self.key}' has no group {group!r}. Choose a value from run.groups.")
        positions, likeness = self._index.around(int(group) - 1)
        return list(zip(self._ids_at(positions), likeness.tolist(), strict=True))

    def similar(self, ids: Iterable[str], count: int = 50) -> list[str]:
        """List the ids of the `count` items that are most like those in `ids`, the closest first."""
        if count < 1:
            raise InputError(f"count={count} is not allowed. Ask for 1 or more.")
        positions = self._index.find(
            _packed(filter(ObjectId.is_valid, [ids] if isinstance(ids, str) else ids))
        )
        if not len(positions):
            raise InputError(
                f"The run '{self.key}' has scored none of these. Choose others, or apply it first."
            )
        return self._ids_at(self._index.similar(positions, count))

    def _ids_at(self, positions: np.ndarray) -> list[str]:
        return [id_.hex() for id_ in self._index.ids[positions].tolist()]

    def figure(self) -> go.Figure:
        """Draw the size of each group, beside its reason."""
        names = [f"{group.value}. {group.reason}" for group in self.groups]
        return groups_figure(names, [group.count for group in self.groups], self.single_count)

    def score_figure(self) -> go.Figure:
        """Draw how the scores are spread."""
        return score_figure(self._index.scores, self.threshold)

    def figures(self) -> dict[str, go.Figure]:
        return {"Groups": self.figure(), "Scores": self.score_figure()}

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        arrays, details = self.body.arrays, self.body.details
        classes = (
            Grouping.from_json(details["classes"]).assign(samples, items) if details["classes"] else None
        )
        report("Loading the network", 0.0)
        from ..core.edge.networks import OwnNetwork, PretrainedNetwork  # Loads torch.

        weights = unpack_weights(arrays)
        network = OwnNetwork.from_arrays(weights) if weights else PretrainedNetwork(None, report)
        reader = ImageReader(items.sources, self.scale)
        features = read_features(reader, network.describe, report)
        skipped = reasons_by_id(items, reader.skipped)
        class_of = _one_each(classes, len(items))[reader.kept]
        items = items.take(reader.kept)
        verdicts = EdgeModel.from_arrays(arrays).judge(features.rows, class_of, report)
        columns = _columns(verdicts, features, class_of, Norms.from_arrays(arrays), details["groups"])
        newer = Index(_packed(items.ids), *verdicts)

        def revise(body: Body, is_copy: bool) -> Body:
            index = newer if is_copy else Index.from_arrays(body.arrays).updated(newer, _packed(skipped))
            return replace(body, arrays=body.arrays | index.to_arrays())

        table = Table.of(items, dict(zip(self.field_names, columns, strict=True)))
        return Scoring([table], skipped, reader.scale, revise)


@declared
def find_edge_cases(
    samples: SampleCollection,
    unit: Annotated[str | None, Choices(groupable_fields), Prominent()] = None,
    *,
    group_by: Annotated[str | None, Choices(groupable_fields)] = None,
    features: Annotated[Literal["pretrained", "autoencoder"], Prominent()] = "pretrained",
    patches_field: PatchesField = None,
    device: str | None = None,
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
    items = list_items(samples, patches_field)
    check_enough_images(len(items))
    options = dict(unit=unit, group_by=group_by, features=features, seed=seed)
    header = new_header(find_edge_cases, items.target, key, "edge", **options)
    fields = [
        Field(f"{header.prefix}_score", f"How odd it is in this dataset. Above {THRESHOLD:g} it is flagged"),
        Field(f"{header.prefix}_group", "Its group of similar oddities; 1 is the oddest", fo.IntField),
        Field(f"{header.prefix}_reason", "How it, or its group, differs from the rest", fo.StringField),
    ]
    check_can_save(samples, header, {items.target: fields})
    # Units are often numbered, and every number is a unit of its own: none are binned.
    units = read_groups(samples, items, unit, bins=len(items), most_groups=len(items)) if unit else None
    classes = read_groups(samples, items, group_by) if group_by else None
    class_count = len(classes or ())

    with reporting(progress) as report:
        network, scale, notes = _prepare_network(features, items, device, seed, report)
        reader = ImageReader(items.sources, scale)
        measured = read_features(reader, network.describe, report)
        skipped = reasons_by_id(items, reader.skipped)
        class_of, unit_of = (_one_each(groups, len(items))[reader.kept] for groups in (classes, units))
        items = items.take(reader.kept)
        model = fit_model(measured.rows, measured.aspects, class_of, class_count, unit_of, seed, report)
        verdicts = model.judge(measured.rows, class_of, report)
        ordinary = verdicts.scores <= max(THRESHOLD, np.median(verdicts.scores))
        norms = Norms.fit(measured.traits[ordinary], class_of[ordinary], class_count)
        groups = [
            _describe_group(norms.explain(measured.traits[at], class_of[at]), unit, units, unit_of[at])
            for at in (verdicts.groups == group for group in range(model.group_count))
        ]
        body = Body(
            details={
                "groups": groups,
                "classes": classes.grouping.to_json() if classes else None,
                "scale": reader.scale and reader.scale.to_json(),
            },
            arrays={
                **model.to_arrays(),
                **norms.to_arrays(),
                **Index(_packed(items.ids), *verdicts).to_arrays(),
                **pack_weights(network.to_arrays()),
            },
            skipped=skipped,
            notes=[*reader.notes, *notes],
        )
        columns = _columns(verdicts, measured, class_of, norms, groups)
        table = Table.of(items, dict(zip((field.name for field in fields), columns, strict=True)))
        return EdgeCaseRun.save(samples, header, body, {items.target: fields}, [table], report)


def _prepare_network(
    features: str, items: Items, device: str | None, seed: int, report: Report
) -> tuple["PretrainedNetwork | OwnNetwork", IntensityScale | None, Sequence[str]]:
    """Load or train the network. Give it with the intensity scale that it knows, and notes on it."""
    report("Loading the network", 0.0)
    from ..core.edge.networks import OwnNetwork, PretrainedNetwork  # Loads torch.

    if features == "pretrained":
        return PretrainedNetwork(device, report), None, []
    sample = items.take(np.sort(np.random.default_rng(seed).permutation(len(items))[:RANDOM_SAMPLE]))
    images = read_thumbnails(sample.sources, OwnNetwork.SIZE, report=report)
    reasons_by_id(sample, images.skipped)
    check_enough_images(len(images.kept))
    network, notes = OwnNetwork.train(images.pixels, seed, device, cache_folder("checkpoints"), report)
    return network, images.scale, notes


def _one_each(groups: Groups | None, count: int) -> np.ndarray:
    return groups.smallest_of_each(count) if groups else np.full(count, -1)


def _packed(ids: Iterable[ObjectId | str]) -> np.ndarray:
    return np.frombuffer(b"".join(ObjectId(id_).binary for id_ in ids), ID)


def _describe_group(
    reason: str, path: str | None, units: Groups | None, unit_of: np.ndarray
) -> dict[str, Any]:
    """Give what is stored of a group, and start its reason with its unit if it is nearly all one."""
    counts = np.bincount(unit_of[unit_of >= 0], minlength=1)
    if not units or counts.max() < ONE_UNIT * len(unit_of):
        return {"reason": reason, "unit": None}
    name = units.names[counts.argmax()]
    share = "All" if counts.max() == len(unit_of) else "Mostly"
    return {"reason": f"{share} from {path} {name}. {reason}", "unit": name}


def _columns(
    verdicts: Verdicts,
    features: Features,
    classes: np.ndarray,
    norms: Norms,
    groups: Sequence[dict[str, Any]],
) -> list[np.ndarray | list[Any]]:
    """Give the values of the three fields."""
    reasons: list[str | None] = [None] * len(classes)
    for at in np.flatnonzero(verdicts.scores > THRESHOLD):
        group = verdicts.groups[at]
        reasons[at] = (
            groups[group]["reason"] if group >= 0 else norms.explain(features.traits[[at]], classes[[at]])
        )
    return [verdicts.scores, [group + 1 or None for group in verdicts.groups.tolist()], reasons]
