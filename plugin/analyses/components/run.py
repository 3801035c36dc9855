"""What all runs of components share, whichever features they were found in."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.components.basis import USUAL_COMPONENTS, Basis
from ...core.components.explanations import STABLE, Explanation, resampling_agreement
from ...core.errors import InputError
from ...core.images import Source
from ...core.runtime.progress import Report
from ...figures.components import gallery_figure, grid_figure, histogram_figure, sorted_curve_figure
from ...figures.report import TextTable, mark_blends
from ...runs.drafts import Draft, Outputs
from ...runs.run import Run
from ...store import records, scores
from ...store.fields import Field, Schema
from ...store.locking import fresh_copy
from ...store.records import Body, Header
from ...store.tables import Table
from ...store.targets import Target
from .explanations import explain

SAME_COMPONENT = 0.98  # Scores that correlate this well mean the same, so a name given to one fits the other.
LONGEST_NAME = 80
MOST_SAID = 3
MOST_DRAWN = 16


def component_outputs(
    features: str, target: Target, method: str, n_components: int | None, meaning: str, *others: Field
) -> Outputs:
    """Declare a field for each component, and any others.

    The run is named after its `features` and method: `pixel_pc`, `ae_ic`. `meaning` completes "Principal
    component 1 of ...".
    """
    kind = {"pca": "Principal", "ica": "Independent"}[method]
    fields = [
        Field(f"{number:02}", f"{kind} component {number} of {meaning}")
        for number in range(1, (n_components or USUAL_COMPONENTS) + 1)
    ]
    return Outputs(f"{features}_{method[0]}c", target, [*fields, *others])


def fitted(draft: Draft, basis: Basis) -> Draft:
    """Record how many components were found, and drop the fields of the usual ones that were not."""
    header, found = draft.header, len(basis.filters)
    fields, declared = draft.schema[header.target], header.options["n_components"] or USUAL_COMPONENTS
    return replace(
        draft,
        header=replace(header, options=header.options | {"n_components": found}),
        schema={header.target: [*fields[:found], *fields[declared:]]},
    )


def _inherited_names(samples: SampleCollection, key: str, table: Table) -> dict[str, str]:
    """Carry the names that a user gave in an earlier run over to the components that still mean the same."""
    dataset = fresh_copy(samples)
    names = {}
    for field, name in records.read_edits(dataset, key).get("names", {}).items():
        before = scores.read_values(dataset, table.target.path(field))
        shared = [index for index, id_ in enumerate(table.ids) if id_ in before]
        if len(shared) > 2:
            old = [before[table.ids[index]] for index in shared]
            likeness, twin = max(
                (np.corrcoef(old, np.take(new, shared))[0, 1], twin) for twin, new in table.columns.items()
            )
            if likeness >= SAME_COMPONENT:
                names[twin] = name
    return names


class ComponentRun(Run):
    """Components, and each item's score on them."""

    ends: tuple[str, str] = ("negative weights", "positive weights")
    """What the two pictures of a component show."""

    @classmethod
    def save(
        cls,
        samples: SampleCollection,
        header: Header,
        body: Body,
        schema: Schema,
        tables: Sequence[Table],
        report: Report,
    ) -> Self:
        """Also keep the names that the user gave in the run that this one replaces, where they still fit."""
        edits = body.edits or {"names": _inherited_names(samples, header.key, tables[0])}
        return super().save(samples, header, replace(body, edits=edits), schema, tables, report)

    @cached_property
    def basis(self) -> Basis:
        return Basis.from_arrays(self.body.arrays)

    @property
    def fields(self) -> list[str]:
        """The paths of the components' fields, by falling variance."""
        return self.header.paths[: len(self.basis.filters)]

    @property
    def components(self) -> np.ndarray:
        """Unit vectors in the shape of the features: (n, height, width, channels) for pixels."""
        return self.basis.directions.reshape(-1, *self.body.details["feature_shape"])

    @property
    def explained_variance_ratio(self) -> np.ndarray:
        """The share of the features' variance that each component explains."""
        return self.basis.variance_ratios

    @property
    def names(self) -> dict[str, str]:
        """The names that the user gave, by field."""
        return {
            self.header.target.path(field): name for field, name in self.body.edits.get("names", {}).items()
        }

    def name_component(self, field: str, name: str) -> None:
        """Give a component a name, such as "cut off". An empty name removes it."""
        if field not in self.header.paths:
            raise InputError(f"The run '{self.key}' has no field '{field}'. Choose one of run.fields.")
        if len(name) > LONGEST_NAME:
            raise InputError(f"The name has {len(name)} characters. Shorten it to {LONGEST_NAME}.")

        def rename(body: Body) -> Body:
            names = body.edits.get("names", {}) | {field.rpartition(".")[2]: name.strip()}
            return replace(
                body, edits=body.edits | {"names": {path: text for path, text in names.items() if text}}
            )

        self._amend(self.dataset, rename)

    def title_of(self, field: str) -> str:
        """Give a component's short title: "PC 3", or "PC 3: cut off" once it has a name."""
        if field in self.fields:
            number = f"{self.options['method'][0].upper()}C {self.fields.index(field) + 1}"
        else:
            number = field.rpartition("_")[2].capitalize()
        return f"{number}: {self.names[field]}" if field in self.names else number

    def explain(self) -> dict[str, Explanation]:
        """Say, for each field, what it follows, what its ends have in common, and whether it is stable."""
        return explain(self)

    def doubts(
        self, scores: np.ndarray, sources: Sequence[Source], their_scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Flag the components that fail each check of stability.

        Args:
            scores: Of many items, shape (n, components).
            sources: A few items, for checks that read images.
            their_scores: Shape (len(sources), components).
        """
        is_white = np.allclose(np.corrcoef(scores.T), np.eye(scores.shape[1]), atol=0.15)
        if not is_white:
            return {}  # Energies and independent pixels cannot be refitted from scores.
        agreement = resampling_agreement(self.basis, scores, self.options["method"])
        return {"changes when the images are resampled": agreement < STABLE}

    def pictures(self) -> np.ndarray | None:
        """Show each component's low and high end, as uint8 of shape (n, 2, height, width, channels)."""
        return None

    def figure(self) -> go.Figure:
        """Draw each component's two ends above a bar for its variance (Alsallakh et al., Figure 1)."""
        titles = [self.title_of(field) for field in self.fields]
        return gallery_figure(titles, self.pictures(), self.explained_variance_ratio)

    def figures(self) -> dict[str, go.Figure]:
        # An outlier can have a component to itself, which is then its portrait. This counts who shares each.
        squares = (scores.sorted_values(self.dataset, path) ** 2 for path in self.fields)
        sharing = [square.sum() ** 2 / ((square**2).sum() or 1) for square in squares]
        return {"Components": mark_blends(self.figure(), np.repeat(sharing, 2))} | self._score_figures()

    def _score_figures(self) -> dict[str, go.Figure]:
        histograms, curves = [], []
        for path in self.score_paths[:MOST_DRAWN]:
            if len(values := scores.sorted_values(self.dataset, path)):
                histograms.append(histogram_figure(values, self.title_of(path)))
                curves.append(sorted_curve_figure(values, self.title_of(path)))
        if not histograms:
            return {}
        return {"Histograms of the scores": grid_figure(histograms), "Sorted scores": grid_figure(curves)}

    def tables(self) -> dict[str, TextTable]:
        # What an end's images share is left out, as it quotes the values of any field, such as a patient's.
        rows = [
            [self.title_of(path), "; ".join(found.follows[:MOST_SAID]), " and ".join(found.doubts)]
            for path, found in self.explain().items()
            if found.follows or found.doubts
        ]
        return {"What they follow": TextTable(["Component", "Follows", "Why it is not stable"], rows)}
