"""A saved run of edge cases: its groups, and the images that are like them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from bson import ObjectId
from fiftyone.core.collections import SampleCollection

from ...core.edge_cases.features import read_features
from ...core.edge_cases.groups import Description, Evidence, confirm_members, reasons_of, without_unit
from ...core.edge_cases.index import ID, Index
from ...core.edge_cases.model import THRESHOLD, EdgeModel, Verdicts
from ...core.edge_cases.reasons import Norms
from ...core.errors import InputError
from ...core.images import ImageReader
from ...core.runtime.progress import Report
from ...figures.edge_cases import groups_figure, score_figure
from ...runs.run import Run, Scoring, readable
from ...runs.weights import unpack_weights
from ...store.groups import Grouping, Groups, read_groups
from ...store.ids import pack_ids, spell_ids
from ...store.items import Items
from ...store.records import Body


class EdgeGroup(NamedTuple):
    """Images that are odd in the same way.

    Attributes:
        value: What their group field holds: 1 for the oddest group, then 2, and so on.
        reason: How they differ from the rest. What it says of their looks is true of each of them.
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
            EdgeGroup(index + 1, group["reason"], int(np.sum(self._index.groups == index)), group["unit"])
            for index, group in enumerate(self.body.details["groups"])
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
            index_ids(filter(ObjectId.is_valid, [ids] if isinstance(ids, str) else ids))
        )
        if not len(positions):
            raise InputError(
                f"The run '{self.key}' has scored none of these. Choose others, or apply it first."
            )
        return self._ids_at(self._index.similar(positions, count))

    def _ids_at(self, positions: np.ndarray) -> list[str]:
        return spell_ids(self._index.ids[positions])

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
        units = self._units_of(samples, items)
        report("Loading the network", 0.0)
        from ...core.edge_cases.networks import OwnNetwork, PretrainedNetwork  # Loads torch.

        weights = unpack_weights(arrays)
        network = (
            OwnNetwork.from_arrays(weights)
            if weights
            else PretrainedNetwork(None, report, details.get("revision"))
        )
        reader = ImageReader(items.sources, self.scale)
        features = read_features(reader, network, details.get("signals", 1), report)
        class_of, unit_of = (one_each(groups, len(items))[reader.kept] for groups in (classes, units))
        items, skipped = readable(items, reader)
        verdicts = EdgeModel.from_arrays(arrays).judge(features.rows, class_of, report)
        norms = Norms.from_arrays(arrays)
        evidence = Evidence(features.traits, class_of, names_of_each(units, unit_of))
        verdicts = confirm_members(verdicts, details["groups"], norms, evidence)
        newer = Index(index_ids(items.ids), *verdicts)
        mixed = self._joined_from_other_units(newer, evidence.units)

        def described(body: Body) -> list[Description]:
            groups = enumerate(body.details["groups"])
            return [without_unit(group) if number in mixed else group for number, group in groups]

        def revise(body: Body, is_copy: bool) -> Body:
            index = newer if is_copy else Index.from_arrays(body.arrays).updated(newer, index_ids(skipped))
            revised = body.details | {"groups": described(body)}
            return replace(body, details=revised, arrays=body.arrays | index.to_arrays())

        columns = verdict_columns(verdicts, described(self.body), norms, evidence)
        return self._scoring(items, columns, skipped, reader.scale)._replace(revise=revise)

    def _units_of(self, samples: SampleCollection, items: Items) -> Groups | None:
        """Read the items' units, if they have any. Scoring does not need them."""
        if self.options["unit"]:
            with suppress(InputError):
                return read_units(samples, items, self.options["unit"])
        return None

    def _joined_from_other_units(self, newer: Index, units: np.ndarray) -> set[int]:
        """Find the groups, counted from 0, that were of one unit and now get a member from elsewhere."""
        index, mixed = self._index, set()
        for number, group in enumerate(self.body.details["groups"]):
            if group["unit"] is not None:
                outsiders = newer.ids[(newer.groups == number) & (units != group["unit"])]
                if np.sum(index.groups[index.find(outsiders)] == number) < len(outsiders):
                    mixed.add(number)
        return mixed


def read_units(samples: SampleCollection, items: Items, path: str) -> Groups:
    """Sort items into units. They are often numbered, so numbers are not binned."""
    return read_groups(samples, items, path, bins=len(items), most_groups=len(items))


def one_each(groups: Groups | None, count: int) -> np.ndarray:
    """Give each item's group, or -1."""
    return groups.smallest_of_each(count) if groups else np.full(count, -1)


def names_of_each(groups: Groups | None, numbers: np.ndarray) -> np.ndarray:
    """Turn the numbers from `one_each` into the names of the groups, with None for -1."""
    return np.array([*(groups.names if groups else []), None], object)[numbers]


def index_ids(ids: Iterable[ObjectId | str]) -> np.ndarray:
    """Give ids as an `Index` holds them."""
    return pack_ids(ids).view(ID).ravel()


def verdict_columns(
    verdicts: Verdicts, groups: Sequence[Description], norms: Norms, evidence: Evidence
) -> list[np.ndarray | list[Any]]:
    """Give the values of the three fields."""
    values = [group + 1 or None for group in verdicts.groups.tolist()]
    return [verdicts.scores, values, reasons_of(verdicts, groups, norms, evidence)]
