"""A saved run of mean images."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.images import ImageReader, read_thumbnails
from ...core.means.averages import Clusters, average, place
from ...core.means.shortcuts import Shortcut, ShortcutCheck
from ...core.runtime.progress import Report, silent
from ...core.runtime.rows import Rows
from ...figures.means import as_levels, deviation_picture, difference_picture, means_figure, peak_of
from ...figures.report import TextTable, mark_blends, mark_revealing
from ...runs.findings import Finding
from ...runs.run import Run, Scoring, readable
from ...store.groups import Grouping, Groups
from ...store.ids import spell_ids
from ...store.inventory import Inventory
from ...store.items import Items, fields_of_type, list_items
from ..shortcuts import shortcut_findings

DRAWN_GROUPS = 48
CUES = {"border": "Border alone", "thumbnail": "8×8 thumbnail"}
SHARED_LAYOUT = 0.25
"""The variance within the overall mean, against that between images, from which they share a layout."""


class Cluster(NamedTuple):
    """One mode of a group.

    Attributes:
        name: What its items have in the cluster field, such as "cat #1".
        size: How many they were.
        mean: Their mean image, rounded to uint8.
    """

    name: str
    size: int
    mean: np.ndarray


def cluster_names(group_names: list[str], clusters: Clusters) -> np.ndarray:
    """Number the clusters within each group: "cat #1", "cat #2", "dog #1"."""
    numbers = 1 + np.arange(len(clusters.groups)) - np.searchsorted(clusters.groups, clusters.groups)
    names = [f"{group_names[group]} #{n}" for group, n in zip(clusters.groups, numbers, strict=True)]
    return np.array(names, object)


def only_grouped(items: Items, groups: Groups) -> tuple[Items, Groups, dict[str, str]]:
    """Leave out the items that are in no group, and say why, by id."""
    is_grouped = groups.smallest_of_each(len(items)) >= 0
    if is_grouped.all():
        return items, groups, {}
    paths = " and ".join(f"'{split.attribute.path}'" for split in groups.grouping.splits)
    reason = f"It is in none of this run's groups of {paths}. Give it a value, or compute the means again."
    kept = np.flatnonzero(is_grouped)
    skipped = {str(items.ids[index]): reason for index in np.flatnonzero(~is_grouped).tolist()}
    return items.take(kept), groups.take(kept), skipped


class MeanRun(Run):
    """The mean image of each group. Images are float32 levels from 0 to 255, (height, width, channels)."""

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping.from_json(self.body.details["grouping"])

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many images each group's mean was taken over."""
        return self._by_name(self.body.arrays["counts"].tolist())

    @cached_property
    def means(self) -> dict[str, np.ndarray]:
        """Each group's mean image."""
        return self._by_name(self.body.arrays["means"])

    @cached_property
    def deviations(self) -> dict[str, np.ndarray]:
        """The standard deviation of each pixel within each group."""
        return self._by_name(self.body.arrays["deviations"])

    @property
    def overall_mean(self) -> np.ndarray:
        """The mean of all scored images, each counted once."""
        return self.body.arrays["overall_mean"]

    @cached_property
    def differences(self) -> dict[str, np.ndarray]:
        """Each group's mean less the overall mean."""
        return self._by_name(self.body.arrays["means"] - self.overall_mean)

    @cached_property
    def clusters(self) -> dict[str, list[Cluster]]:
        """The modes of each group."""
        arrays, names = self.body.arrays, self.grouping.names
        found: dict[str, list[Cluster]] = {name: [] for name in names}
        for index, name in enumerate(cluster_names(names, self._centres)):
            cluster = Cluster(name, int(arrays["cluster_sizes"][index]), arrays["cluster_means"][index])
            found[names[self._centres.groups[index]]].append(cluster)
        return found

    @cached_property
    def shortcut_check(self) -> ShortcutCheck | None:
        """How well a thumbnail or the border predicts the groups. None if the groups were too small."""
        if stored := self.body.details["shortcut_check"]:
            accuracy, chance, scores = stored
            return ShortcutCheck(accuracy, chance, [Shortcut(*score) for score in scores])
        return None

    @property
    def shortcuts(self) -> list[Shortcut]:
        """The cues that nearly decide a group, the strongest first."""
        return (
            [score for score in self.shortcut_check.scores if score.is_strong] if self.shortcut_check else []
        )

    @property
    def groups_overlap(self) -> bool:
        """Whether some items are in several groups. Each is scored against the smallest of its groups."""
        return bool(self.body.arrays["counts"].sum() > self.body.arrays["cluster_sizes"].sum())

    def ends(self, group: str) -> tuple[dict[str, float], dict[str, float]]:
        """Give the distances of a group's most and least typical items by id, as of when it was computed."""
        nearest, farthest = self.body.details["ends"][self.grouping.names.index(group)]
        return nearest, farthest

    def member_distances(self, group: str) -> dict[str, float] | None:
        """Give each member's distance from a group's mean, by id, where the distance field cannot.

        That is where groups overlap, as the field then holds the distance from the smallest group's mean.
        """
        arrays, number = self.body.arrays, self.grouping.names.index(group)
        if "member_ids" not in arrays:
            return None
        members = slice(arrays["counts"][:number].sum(), arrays["counts"][: number + 1].sum())
        return dict(
            zip(
                spell_ids(arrays["member_ids"][members]),
                arrays["member_distances"][members].tolist(),
                strict=True,
            )
        )

    def mean_of(self, samples: SampleCollection) -> tuple[np.ndarray, int]:
        """Average any view as this run did its groups. Return the mean, and how many images went into it."""
        items = list_items(samples, self.header.target.label_field)
        reader, pixels = self._read(items, silent)
        items, _ = readable(items, reader)
        return average(pixels, [np.arange(len(items))]).means[0], len(items)

    def diagnose(self, inventory: Inventory) -> Iterable[Finding]:
        by_class = [[field] for field in fields_of_type(self.dataset, (fo.Classification,))]
        if self.options["group_by"] not in by_class or self.header.target.labels:
            return ()
        # Scans and product shots have a background at the border. In textures and scenes it is the subject.
        in_layout = self.overall_mean.var(axis=(0, 1)).mean()
        has_background = in_layout >= SHARED_LAYOUT * np.square(self.body.arrays["deviations"]).mean()
        if of_border := [each for each in self.shortcuts if each.cue == "border"]:
            return shortcut_findings(inventory, of_border, may_be_the_subject=not has_background)
        return shortcut_findings(inventory, self.shortcuts, may_be_the_subject=True)

    @cached_property
    def peaks(self) -> dict[str, float]:
        """The "deviation" and "difference" at full contrast. Groups share them, to be comparable."""
        return {
            "deviation": max(map(peak_of, self.deviations.values())),
            "difference": max(map(peak_of, self.differences.values())),
        }

    def picture(self, group: str, kind: str = "mean") -> np.ndarray:
        """Show a group's "mean", "deviation" or "difference" as uint8."""
        if kind == "deviation":
            return deviation_picture(self.deviations[group], self.peaks[kind])
        if kind == "difference":
            return difference_picture(self.differences[group], self.peaks[kind])
        return as_levels(self.means[group])

    def figure(self, kind: str = "mean") -> go.Figure:
        """Draw the means of the 48 largest groups, or their `picture` of another kind."""
        names = self._drawn_names
        return means_figure(
            names, [self.counts[name] for name in names], [self.picture(name, kind) for name in names]
        )

    def figures(self) -> dict[str, go.Figure]:
        names = self._drawn_names
        # An outlier shows in a deviation, and a small group can be worked out from the others' differences.
        figures = {
            "The mean of each group": mark_blends(self.figure(), [self.counts[name] for name in names]),
            "Where each group's images vary": mark_revealing(self.figure("deviation")),
            "Each group's mean less the overall mean": mark_revealing(self.figure("difference")),
        }
        clusters = [cluster for name in names for cluster in self.clusters[name] if cluster.size]
        if len(clusters) > len(names):
            figures["Clusters"] = mark_revealing(means_figure(*zip(*clusters[:DRAWN_GROUPS], strict=True)))
        return figures

    def shortcut_table(self, groups: Sequence[str]) -> TextTable:
        """Tabulate `shortcut_check`, overall and for some groups. Without a check, there are no rows."""
        rows = []
        if check := self.shortcut_check:
            if check.accuracy:  # Groups that overlap have none.
                accuracies = [f"{check.accuracy[cue]:.0%}" for cue in CUES]
                rows.append(["Accuracy over all groups", *accuracies, f"{check.chance:.1%}"])
            for group in groups:
                if aucs := {score.cue: score.auc for score in check.scores if score.group == group}:
                    rows.append([f"AUC for {group}", *(f"{aucs[cue]:.2f}" for cue in CUES), "0.50"])
        return TextTable(["On held-out images", *CUES.values(), "Chance"], rows)

    def tables(self) -> dict[str, TextTable]:
        return {"Shortcut check": self.shortcut_table(self._drawn_names)}

    @property
    def _drawn_names(self) -> list[str]:
        largest = set(sorted(self.counts, key=self.counts.__getitem__, reverse=True)[:DRAWN_GROUPS])
        return [name for name in self.counts if name in largest]

    @property
    def _centres(self) -> Clusters:
        return Clusters(self.body.arrays["cluster_centres"], self.body.arrays["cluster_groups"])

    def _by_name(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.grouping.names, values, strict=True))

    def _read(self, items: Items, report: Report) -> tuple[ImageReader, Rows]:
        height, width, channels = self.overall_mean.shape
        reader = ImageReader(items.sources, self.scale)
        return reader, read_thumbnails(reader, (height, width), channels, report)

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        items, groups, skipped = only_grouped(items, self.grouping.assign(samples, items))
        if not len(items):
            return Scoring([], skipped)
        reader, pixels = self._read(items, report)
        # The stored counts decide which group is an item's smallest, so that old items keep their scores.
        own = groups.smallest_of_each(len(items), self.body.arrays["counts"])[reader.kept]
        items, unreadable = readable(items, reader)
        distances, nearest, _ = place(pixels, own, self.body.arrays["means"], self._centres, report)
        columns = distances, cluster_names(self.grouping.names, self._centres)[nearest]
        return self._scoring(items, columns, skipped | unreadable, reader.scale)
