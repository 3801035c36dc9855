"""A saved run of edge cases: what it found, and scoring more images with it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from ...core.edge_cases.content_model import ContentModel
from ...core.edge_cases.features import read_features
from ...core.edge_cases.groups import Description, place_in_groups, without_unit
from ...core.edge_cases.index import Index
from ...core.edge_cases.inspection import Inspection
from ...core.edge_cases.kinds import KINDS, LOOK, NAMES
from ...core.edge_cases.model import THRESHOLD, EdgeModel
from ...core.edge_cases.reasons import Norms, without_figures
from ...core.errors import InputError
from ...core.images import ImageReader, IntensityScale
from ...core.runtime.progress import Report
from ...figures.edge_cases import groups_figure, score_figure
from ...figures.report import TextTable
from ...runs.findings import Finding
from ...runs.run import Run, Scoring, readable
from ...runs.weights import unpack_weights
from ...store.groups import Grouping, Groups, read_groups
from ...store.heatmaps import read_heatmaps
from ...store.ids import spell_ids
from ...store.inventory import Inventory
from ...store.items import Items, list_items
from ...store.records import Body
from .findings import diagnose_frames, diagnose_oddities, diagnose_sources
from .verdicts import Assessment, evidence_of, index_ids, one_each


class EdgeGroup(NamedTuple):
    """Images that are odd in the same way.

    Attributes:
        value: What their group field holds: 1 for the likeliest junk, then 2, and so on.
        reason: How they differ from the rest. What it says of their looks is true of each of them.
        count: How many were put in it.
        unit: The patient, drive or the like that nearly all of them come from, if there is one.
        kind: The name of an `EdgeKind`, or "stamp", or "look" if they share no fault that has a name.
    """

    value: int
    reason: str
    count: int  # type: ignore[assignment]
    unit: str | None
    kind: str


class EdgeKind(NamedTuple):
    """The flagged images that are odd in one way that comes in degrees, whatever their groups.

    Attributes:
        name: Such as "blank", "blurred", "label", "subject" or "spot". "look" holds the single oddities.
        title: The same in plain words.
        count: How many are flagged.
        ranked: Their ids, the worst first, and then those of some milder ones.
    """

    name: str
    title: str
    count: int  # type: ignore[assignment]
    ranked: list[str]


class Entry(NamedTuple):
    """One row to review: a kind of oddity in all its degrees, or a group that shares no fault with a name.

    Attributes:
        title: What its members have in common, in plain words.
        detail: The figures behind that, if it has any.
        size: How many members it has.
        ranked: The ids of its members, and then of the nearest others.
    """

    title: str
    detail: str
    size: int
    ranked: list[str]


class EdgeCaseRun(Run):
    """Scores for every image, and a reason for each that is flagged."""

    threshold = THRESHOLD
    """The score above which an image is flagged."""

    @property
    def groups(self) -> list[EdgeGroup]:
        """The groups, the likeliest junk first."""
        counts = np.bincount(self.index.groups + 1, minlength=len(self._described) + 1).tolist()
        return [
            EdgeGroup(value, group["reason"], counts[value], group["unit"], NAMES[group["kind"]])
            for value, group in enumerate(self._described, 1)
        ]

    @property
    def kinds(self) -> list[EdgeKind]:
        """The kinds of oddity that were found, the likeliest junk first. Stamps are among the groups only."""
        found = ((name, *self.index.of_kind(NAMES.index(name))) for name in KINDS if name != "stamp")
        return [
            EdgeKind(name, KINDS[name], count, self._ids_at(ranked)) for name, ranked, count in found if count
        ]

    @property
    def entries(self) -> list[Entry]:
        """The rows of the Review tab, the likeliest junk first."""
        groups, kinds = self.groups, {kind.name: kind for kind in self.kinds}
        entries: list[Entry] = []
        for name in KINDS:
            its_groups = [group for group in groups if group.kind == name]
            if name in ("stamp", "look"):
                entries += map(self._group_entry, its_groups)
            if kind := kinds.get(name):
                title = "Single oddities, the oddest first" if name == "look" else kind.title
                largest = max(its_groups, key=lambda group: group.count, default=None)
                detail = ""
                if largest and name != "look":
                    share = "" if largest.count == kind.count else f"{largest.count} of them: "
                    detail = share + largest.reason
                entries.append(Entry(title, detail, kind.count, kind.ranked))
        return entries

    def _group_entry(self, group: EdgeGroup) -> Entry:
        title, ranked = without_figures(group.reason), [id_ for id_, _ in self.candidates(group.value)]
        return Entry(title, "" if title == group.reason else group.reason, group.count, ranked)

    @property
    def is_unfinished(self) -> bool:
        """Whether it holds the quick score alone, because the others are on their way or were cancelled."""
        return self.body.details.get("unfinished", False)

    @property
    def single_count(self) -> int:
        """How many flagged images are in no group."""
        return int(np.sum((self.index.scores > self.threshold) & (self.index.groups < 0)))

    @property
    def index(self) -> Index:
        """What it keeps of each item."""
        return Index.from_arrays(self.body.arrays)

    @property
    def _described(self) -> list[Description]:
        return _groups_in(self.body)

    def candidates(self, group: int) -> list[tuple[str, float]]:
        """List a group's members, most typical first, and then the nearest others.

        Args:
            group: The group's value.

        Returns:
            The id of each item, and its likeness to the group: near 1 for the clearest members and near 0 for
            ordinary images. There are three others for each member, and at least 50.
        """
        if group not in range(1, len(self._described) + 1):
            raise InputError(f"The run '{self.key}' has no group {group!r}. Choose a value from run.groups.")
        described = self._described[int(group) - 1]
        positions, likeness = self.index.around(int(group) - 1, described["source"], described["kind"])
        return list(zip(self._ids_at(positions), likeness.tolist(), strict=True))

    def similar(self, ids: Iterable[str], count: int = 50) -> list[str]:
        """List the ids of the `count` items that are most like those in `ids`, the closest first."""
        return self._ids_at(self.index.similar(self._positions_of(ids, count), count))

    def nearest_ordinary(self, ids: Iterable[str], count: int = 3) -> dict[str, list[str]]:
        """List, for each item in `ids`, the `count` ordinary ones that are most like it."""
        positions = self._positions_of(ids, count)
        nearest = map(self._ids_at, self.index.nearest_ordinary(positions, count))
        return dict(zip(self._ids_at(positions), nearest, strict=True))

    def suspicions(self, ids: Iterable[str]) -> dict[str, str]:
        """Say what is oddest about those items in `ids` that are at least halfway to being flagged."""
        index = self.index
        positions = index.find(index_ids(ids))
        positions = positions[index.scores[positions] > self.threshold / 2]
        titles = (KINDS[NAMES[kind]] for kind in index.causes(positions))
        return dict(zip(self._ids_at(positions), titles, strict=True))

    def heatmaps(self, ids: Sequence[str]) -> dict[str, np.ndarray]:
        """Give the heatmaps of those of some items that have one."""
        name = f"{self.header.prefix}_map"
        has_maps = self.header.target.path(name) in self.present_paths
        return read_heatmaps(self.dataset, self.header.target, ids, name) if has_maps else {}

    def diagnose(self, inventory: Inventory) -> Iterator[Finding]:
        yield from diagnose_oddities(self, inventory)
        if not self.header.target.labels:
            yield from diagnose_sources(self, inventory)
            yield from diagnose_frames(self, inventory)

    def assess(self, samples: SampleCollection, report: Report) -> tuple[Index, dict[str, str]]:
        """Score samples as `apply` would, and store nothing. Also give why some could not be, by id."""
        items = list_items(samples, self.header.target.label_field)
        assessment, skipped, _ = self._assess(samples, items, report)
        return assessment.index(assessment.ranking), skipped

    def _positions_of(self, ids: Iterable[str], count: int) -> np.ndarray:
        if count < 1:
            raise InputError(f"count={count} is not allowed. Ask for 1 or more.")
        if isinstance(ids, SampleCollection):
            ids = ids.values("id")
        given = [ids] if isinstance(ids, str) else ids
        positions = self.index.find(index_ids(filter(ObjectId.is_valid, given)))
        if not len(positions):
            raise InputError(
                f"The run '{self.key}' has scored none of these. Choose others, or apply it first."
            )
        return positions

    def _ids_at(self, positions: np.ndarray) -> list[str]:
        return spell_ids(self.index.ids[positions])

    def figure(self) -> go.Figure:
        """Draw the size of each group, beside its reason."""
        names = [f"{group.value}. {group.reason}" for group in self.groups]
        return groups_figure(names, [group.count for group in self.groups], self.single_count)

    def score_figure(self) -> go.Figure:
        """Draw how the scores are spread."""
        return score_figure(self.index.scores, self.threshold)

    def figures(self) -> dict[str, go.Figure]:
        return {"Groups": self.figure(), "Scores": self.score_figure()}

    def tables(self) -> dict[str, TextTable]:
        rows = [[entry.title, f"{entry.size:,}", entry.detail] for entry in self.entries]
        return {"To review": TextTable(["What is odd", "Count", "In detail"], rows)}

    def strips(self) -> dict[str, list[str]]:
        return {
            f"{row}. {entry.title}": entry.ranked[: entry.size] for row, entry in enumerate(self.entries, 1)
        }

    def __str__(self) -> str:
        scores = self.index.scores
        return f"{super().__str__()}. {np.sum(scores > self.threshold):,} of {len(scores):,} are flagged."

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        assessment, skipped, scale = self._assess(samples, items, report)
        placed = place_in_groups(assessment.ranking, self._described, assessment.norms, assessment.evidence)
        newer = assessment.index(placed)
        mixed = self._joined_from_other_units(newer, assessment.evidence.units)

        def described(body: Body) -> list[Description]:
            return [without_unit(each) if at in mixed else each for at, each in enumerate(_groups_in(body))]

        def revise(body: Body, is_copy: bool) -> Body:
            if body.details.get("embedder") != self.body.details.get("embedder"):
                raise InputError(
                    f"The run '{self.key}' has been completed since it was loaded. Apply it again."
                )
            index = newer if is_copy else Index.from_arrays(body.arrays).updated(newer, index_ids(skipped))
            revised = body.details | {"groups": described(body)}
            return replace(body, details=revised, arrays=body.arrays | index.to_arrays())

        table = assessment.table(placed, described(self.body), self.header.prefix, self.field_names)
        return Scoring([table], skipped, scale, revise)

    def _assess(
        self, samples: SampleCollection, items: Items, report: Report
    ) -> tuple[Assessment, dict[str, str], IntensityScale | None]:
        arrays, details = self.body.arrays, self.body.details
        classes = (
            Grouping.from_json(details["classes"]).assign(samples, items) if details["classes"] else None
        )
        units = labels = None
        with suppress(InputError):  # Scoring needs neither, and another dataset may lack their fields.
            units = read_units(samples, items, self.options["unit"]) if self.options["unit"] else None
        with suppress(InputError):
            labels = (
                Grouping.from_json(details["labels"]).assign(samples, items)
                if details.get("labels")
                else None
            )
        report("Loading the network", 0.0)
        from ...core.edge_cases.embedder import Embedder  # Loads torch.
        from ...core.edge_cases.networks import OwnNetwork, PretrainedNetwork

        weights = unpack_weights(arrays)
        network = (
            OwnNetwork.from_arrays(weights)
            if weights
            else PretrainedNetwork(None, report, details.get("revision"))
        )
        embedder = Embedder(None, report, details["embedder"]) if details.get("embedder") else None
        reader = ImageReader(items.sources, self.scale)
        features = read_features(reader, network, details.get("signals", 1), report)
        items, skipped = readable(items, reader)
        classes, units, labels = (each and each.take(reader.kept) for each in (classes, units, labels))
        evidence = evidence_of(features.traits, classes, units, labels)
        looks = EdgeModel.from_arrays(arrays).judge(features.rows, evidence.classes, report)
        assessment = Assessment.of_looks(
            items, looks, Norms.from_arrays(arrays), evidence, "embedder" in details
        )
        if embedder:
            inspection, model = (
                Inspection(items.sources, reader.scale, embedder, report),
                ContentModel.from_arrays(arrays),
            )
            content = inspection.judge(model, one_each(labels, len(items)))
            assessment = assessment.with_content(inspection, model, content, labels)
        return assessment, skipped, reader.scale

    def _joined_from_other_units(self, newer: Index, units: np.ndarray) -> set[int]:
        """Find the groups, counted from 0, that were of one unit and now get a member from elsewhere."""
        index, mixed = self.index, set()
        for number, group in enumerate(self._described):
            if group["unit"] is not None:
                outsiders = newer.ids[(newer.groups == number) & (units != group["unit"])]
                if np.sum(index.groups[index.find(outsiders)] == number) < len(outsiders):
                    mixed.add(number)
        return mixed


def read_units(samples: SampleCollection, items: Items, path: str) -> Groups:
    """Sort items into units. They are often numbered, so numbers are not binned."""
    return read_groups(samples, items, path, bins=len(items), most_groups=len(items))


def _groups_in(body: Body) -> list[Description]:
    """Version 0.1.0 had only the sets of its model as groups, in their order."""
    return [{"source": at, "kind": LOOK} | group for at, group in enumerate(body.details["groups"])]
