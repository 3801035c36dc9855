"""From what is measured of some images to their fields. Fitting a run and applying it both end here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import fiftyone as fo
import numpy as np
from bson import ObjectId

from ...core.edge_cases.content_model import ContentModel, ContentScores
from ...core.edge_cases.faults import measure_faults
from ...core.edge_cases.groups import Description, Evidence, reasons_of
from ...core.edge_cases.index import ID, Index, highest
from ...core.edge_cases.inspection import Inspection
from ...core.edge_cases.kinds import LABEL, SPOT, STAMP
from ...core.edge_cases.model import THRESHOLD, Verdicts
from ...core.edge_cases.ranking import Ranking, rank
from ...core.edge_cases.reasons import Norms
from ...core.runtime.rows import batch_slices
from ...store.fields import Field
from ...store.groups import Groups
from ...store.heatmaps import MOST_MAPS, heatmap_field, stored_heatmap
from ...store.ids import pack_ids
from ...store.items import Items
from ...store.tables import Table
from ...store.targets import Target


def edge_fields(target: Target, has_content: bool, has_labels: bool) -> list[Field]:
    """List the fields of a run."""
    fields = [
        Field("score", f"How likely it is not to belong in this dataset. Above {THRESHOLD:g} it is flagged"),
        Field("group", "Its group of similar oddities; 1 is the likeliest junk", fo.IntField),
        Field("reason", "How it, or its group, differs from the rest", fo.StringField),
        Field("look", "How oddly it was captured: blank, blurred, cut off, stamped"),
    ]
    if has_content:
        fields.append(Field("subject", "How far what it shows is off topic, or unlike its label"))
        fields.append(Field("spot", "How unlike any other its oddest small place is"))
        if has_labels:
            fields.append(
                Field("resembles", "The class that it looks more like than its own", fo.StringField)
            )
        if not target.labels:
            fields.append(heatmap_field("map", "Where its spot or stamp is"))
    return fields


@dataclass(frozen=True)
class Assessment:
    """What is known of some items so far: their looks at first, and then their content too."""

    items: Items
    looks: Verdicts
    norms: Norms
    evidence: Evidence
    ranking: Ranking
    content: ContentScores | None = None
    maps: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_looks(
        cls, items: Items, looks: Verdicts, norms: Norms, evidence: Evidence, names_faults: bool = True
    ) -> Assessment:
        """Start from the looks. Runs of version 0.1.0 name no faults."""
        return cls(items, looks, norms, evidence, _rank(looks, norms if names_faults else None, evidence))

    def with_content(
        self, inspection: Inspection, model: ContentModel, content: ContentScores, labels: Groups | None
    ) -> Assessment:
        """Rank the items anew, and draw the heatmaps of those with a stamp or a flagged spot."""
        ranking = _rank(self.looks, self.norms, self.evidence, content, model.uniformity)
        is_stamp = ranking.kinds == STAMP
        mapped = np.flatnonzero(is_stamp | (ranking.degrees[:, SPOT] > THRESHOLD))
        mapped = np.sort(mapped[highest(ranking.scores[mapped], MOST_MAPS)])
        evidence = self.evidence._replace(resembled=names_of_each(labels, content.resembled))
        maps = inspection.heatmaps(model, mapped, is_stamp)
        return replace(self, evidence=evidence, ranking=ranking, content=content, maps=maps)

    def index(self, placed: Ranking) -> Index:
        """Give what a run keeps of the items, once they are placed in groups."""
        contents = self.content.descriptors if self.content else None
        return Index.of(index_ids(self.items.ids), placed, self.looks.descriptors, contents)

    def table(
        self, placed: Ranking, groups: Sequence[Description], prefix: str, names: Sequence[str]
    ) -> Table:
        """Give the values of those fields that a run has."""
        maps: list[Any] = [None] * len(self.items)
        for position, heatmap in self.maps.items():
            maps[position] = stored_heatmap(heatmap)
        columns: dict[str, Any] = {
            "score": placed.scores,
            "group": [group + 1 or None for group in placed.groups.tolist()],
            "reason": reasons_of(placed, groups, self.norms, self.evidence),
            **dict(zip(("look", "subject", "spot"), placed.parts.T, strict=True)),
            "resembles": np.where(
                placed.degrees[:, LABEL] > THRESHOLD, self.evidence.resembled, np.array(None)
            ),
            "map": maps,
        }
        return Table.of(self.items, {name: columns[name.removeprefix(f"{prefix}_")] for name in names})


def _rank(
    looks: Verdicts,
    norms: Norms | None,
    evidence: Evidence,
    content: ContentScores | None = None,
    uniformity: float = 1,
) -> Ranking:
    """Go in batches, as ranking holds some fifty numbers for each image meanwhile."""
    rankings = []
    for batch in batch_slices(evidence.traits, 1 << 18):
        faults = measure_faults(evidence.traits[batch], norms, evidence.classes[batch]) if norms else {}
        its_content = content and ContentScores(*(each[batch] for each in content))
        rankings.append(rank(Verdicts(*(each[batch] for each in looks)), faults, its_content, uniformity))
    return Ranking(*map(np.concatenate, zip(*rankings, strict=True)))


def evidence_of(
    traits: np.ndarray, classes: Groups | None, units: Groups | None, labels: Groups | None
) -> Evidence:
    """Gather what reasons are made from, for items of which nothing but the looks is known yet."""
    class_of, unit_of, label_of = (one_each(groups, len(traits)) for groups in (classes, units, labels))
    unknown = np.full(len(traits), None)
    return Evidence(traits, class_of, names_of_each(units, unit_of), names_of_each(labels, label_of), unknown)


def one_each(groups: Groups | None, count: int) -> np.ndarray:
    """Give each item's group, or -1."""
    return groups.smallest_of_each(count) if groups else np.full(count, -1)


def names_of_each(groups: Groups | None, numbers: np.ndarray) -> np.ndarray:
    """Turn the numbers from `one_each` into the names of the groups, with None for -1."""
    return np.array([*(groups.names if groups else []), None], object)[
        numbers if groups else -np.ones_like(numbers)
    ]


def index_ids(ids: Iterable[ObjectId | str]) -> np.ndarray:
    """Give ids as an `Index` holds them."""
    return pack_ids(ids).view(ID).ravel()
