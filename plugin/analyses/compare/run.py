"""The result of a comparison: its findings, with their pictures and the samples behind them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.compare import Appearance, Difference, describe
from ...core.errors import InputError
from ...core.runtime.progress import Report
from ...core.words import counted
from ...figures import compare as figures
from ...figures.report import mark_blends
from ...runs.run import Run
from ...store.ids import pack_ids, spell_ids
from ...store.records import Body
from ...store.sides import Side
from ...store.views import image_slices
from .inputs import Units

MOST_FINDINGS = 200
MOST_RELATED = 20
EXAMPLES = 200
OWN_COMPONENTS = 8
FINDINGS_IN_A_FIGURE = 10

Letter = Literal["a", "b"]


class Finding(NamedTuple):
    """One way in which side B differs from side A.

    Attributes:
        name: Such as "brightness", "PC 2" or "place of car".
        effect: How far apart the sides' means are, in standard deviations within a side. Never negative.
        p_value: Corrected for the number of tests. None if there were too few units to test.
        significant: Whether `p_value` is at most 0.05.
        text: The finding as a sentence.
        kind: One of signal, component, mean, share, size and place.
        counts: How many images or objects of side A and of side B it rests on.
        related: The findings that this one accounts for, and that are not listed on their own.
        number: Identifies it within its run.
    """

    name: str
    effect: float
    p_value: float | None
    significant: bool
    text: str
    kind: str
    counts: list[int]
    related: tuple[Finding, ...]
    number: int

    @property
    def evidence(self) -> str:
        """The effect and the p-value in words."""
        tested = "not tested" if self.p_value is None else f"p = {self.p_value:.2g}"
        return f"effect {self.effect:.2f}, {tested}"


class SideSummary(NamedTuple):
    """What a side is called, the name of its dataset, and how many items and units of it were compared."""

    name: str
    dataset: str
    size: int
    units: int


class ComparisonRun(Run):
    """How side B differs from side A."""

    @cached_property
    def findings(self) -> list[Finding]:
        """The significant findings by falling effect, and then the others in the same order."""
        return [_finding(stored) for stored in self.body.details["findings"]]

    @property
    def sides(self) -> list[SideSummary]:
        """Side A and side B."""
        return [SideSummary(**side) for side in self.body.details["sides"]]

    @property
    def names(self) -> list[str]:
        """What side A and side B are called."""
        return [side.name for side in self.sides]

    @property
    def auc(self) -> float:
        """How well a classifier tells the sides apart: 0.5 by chance, and 1 without fail."""
        return self.body.details["auc"]

    @property
    def shared_units(self) -> list[str]:
        """The values of `unit` that are on both sides."""
        return self.body.details["shared_units"]

    @property
    def shared_images(self) -> int:
        """How many images of side B are on side A too, as the same sample or as a copy."""
        return self.body.details["shared_images"]

    @property
    def verdict(self) -> str:
        """Whether the sides overlap and whether they differ, in a sentence each."""
        a, b = self.names
        if any(finding.p_value is None for finding in self.findings):
            differs = f"There are too few units to test whether {b} differs from {a}."
        else:
            count = sum(finding.significant for finding in self.findings)
            found = counted(count, "significant difference") if count else "No significant difference"
            differs = f"{found} between {b} and {a}, in {self.body.details['tests']:,} tests."
        shared = [counted(self.shared_images, "image")] if self.shared_images else []
        if self.shared_units:
            count, total = len(self.shared_units), self.sides[1].units
            units = "its only unit" if total == 1 else f"{count:,} of its {total:,} units"
            shared.append(f"{units} of '{self.options['unit']}'")
        return (
            f"{b} is not independent of {a}: it shares {' and '.join(shared)}. {differs}"
            if shared
            else differs
        )

    def holds(self, side: Letter) -> bool:
        """Tell whether a side is of this run's dataset, rather than of another."""
        return _position(side) in self.body.details["here"]

    def example_ids(self, finding: Finding, side: Letter = "b") -> list[str]:
        """List up to 200 items of a side that show a finding, the most telling first."""
        return spell_ids(self.body.arrays[f"examples_{finding.number}_{_position(side)}"])

    def examples(self, finding: Finding, side: Letter = "b") -> SampleCollection:
        """View the samples, frames or patches of `example_ids`."""
        name = self.sides[_position(side)].dataset
        if not (self.holds(side) or fo.dataset_exists(name)):
            raise InputError(f"That side is of the dataset '{name}', which is gone. Compare again.")
        dataset = self.dataset if self.holds(side) else fo.load_dataset(name)
        rows = self.header.target.rows_of(image_slices(dataset))
        return rows.select(self.example_ids(finding, side), ordered=True)

    def pictures(self, finding: Finding) -> dict[str, str]:
        """Give small pictures of a finding as data URIs, by their captions."""
        return figures.finding_pictures(finding.kind, self.names, *self._shown(finding))

    def finding_figures(self, finding: Finding) -> dict[str, go.Figure]:
        """Draw a finding's distributions or maps, by their titles. A mean image has only `pictures`."""
        return figures.finding_figures(finding.kind, finding.name, self.names, *self._shown(finding))

    def eigenimages(self, side: Letter) -> tuple[np.ndarray, np.ndarray]:
        """Give a side's own components, shape (n, height, width, channels), and their variance ratios."""
        position, arrays = _position(side), self.body.arrays
        return arrays.get(f"axes_{position}", np.empty(0)), arrays.get(f"ratios_{position}", np.empty(0))

    def eigenimage_ids(self, side: Letter, component: int, high: bool) -> list[str]:
        """List up to 200 items from one end of a side's own component, which is counted from 0."""
        return spell_ids(self.body.arrays[f"ends_{_position(side)}"][component, int(high)])

    def eigenimage_figure(self) -> go.Figure:
        """Draw each side's own eigen-images next to the other's (Figure 1)."""
        return figures.eigenimage_figure(self.names, [self.eigenimages("a"), self.eigenimages("b")])

    def figure(self) -> go.Figure:
        """Draw the first findings, each with its pictures, its sentence and a bar for its effect."""
        rows = [
            figures.Row(found.text, found.evidence, found.effect, found.significant, self.pictures(found))
            for found in self.findings[:FINDINGS_IN_A_FIGURE]
        ]
        return figures.findings_figure(self.verdict, self.names, rows)

    def figures(self) -> dict[str, go.Figure]:
        # An outlier can have a component to itself, so a component never passes for a blend of many images.
        blended = [
            0 if found.kind == "component" else min(found.counts)
            for found in self.findings[:FINDINGS_IN_A_FIGURE]
            for _ in self.pictures(found)
        ]
        own = (
            {"Each side's own eigen-images": self.eigenimage_figure()} if "axes_0" in self.body.arrays else {}
        )
        return {"Findings": mark_blends(self.figure(), blended)} | own

    def _shown(self, finding: Finding) -> tuple[np.ndarray, np.ndarray]:
        return self.body.arrays[f"chart_{finding.number}"], self.body.arrays[f"pictures_{finding.number}"]

    def __str__(self) -> str:
        shown = [found for found in self.findings if found.significant or found.p_value is None]
        lines = [f"- {found.text} ({found.evidence})" for found in shown[:FINDINGS_IN_A_FIGURE]]
        return "\n".join([f"{super().__str__()}. {self.verdict}", *lines])

    def __repr__(self) -> str:
        return f"<{super().__str__()}>"


def record_findings(
    differences: Sequence[Difference],
    sides: Sequence[Side],
    in_b: np.ndarray,
    units: Units,
    appearance: Appearance | None,
    report: Report,
) -> Body:
    """Word the differences, and gather what a run needs to show them without reading the dataset again."""
    ids = pack_ids(id_ for side in sides for id_ in side.items.ids)
    arrays: dict[str, np.ndarray] = {}
    numbers: dict[Difference, int] = {}
    listed = differences[:MOST_FINDINGS]

    def record(difference: Difference) -> dict[str, Any]:
        gap, aspect = difference.gap, difference.gap.aspect
        number = numbers[difference] = len(numbers)
        text = describe(difference, (sides[0].name, sides[1].name))
        for side, items in enumerate(gap.examples(in_b, EXAMPLES)):
            arrays[f"examples_{number}_{side}"] = ids[items]
            if aspect.kind != "share" and (unit := units.behind(items, in_b == side)):
                text += f" The clearest cases in {sides[side].name} are of {unit}."
        is_spread = aspect.kind in ("signal", "component", "size")
        arrays[f"chart_{number}"] = gap.histogram(in_b) if is_spread else gap.means[:, 0]
        arrays[f"pictures_{number}"] = np.asarray(
            aspect.pictures(in_b) if aspect.pictures else [], np.float32
        )
        return {
            "name": aspect.name,
            "effect": gap.effect,
            "p_value": difference.p_value,
            "significant": difference.significant,
            "text": text,
            "kind": aspect.kind,
            "counts": gap.counts,
            "number": number,
            "related": [record(other) for other in difference.related[:MOST_RELATED]],
        }

    findings: list[dict[str, Any]] = []
    for difference in listed:
        report("Drawing findings", len(findings) / len(listed))
        findings.append(record(difference))
    fits = [
        appearance.own_components(np.flatnonzero(on), OWN_COMPONENTS) for on in (~in_b, in_b) if appearance
    ]
    for side, (axes, ratios, orders) in enumerate(fits):
        ends = ids[np.stack([orders[:, :EXAMPLES], orders[:, ::-1][:, :EXAMPLES]], axis=1)]
        arrays |= {f"axes_{side}": axes.astype(np.float32), f"ratios_{side}": ratios, f"ends_{side}": ends}
    unlisted = sum(difference.significant for difference in differences[MOST_FINDINGS:])
    notes = [f"{unlisted:,} smaller significant findings are not listed."] if unlisted else []
    tests = sum(1 + len(difference.related) for difference in differences)
    return Body({"findings": findings, "tests": tests}, arrays, notes=notes)


def _finding(stored: dict[str, Any]) -> Finding:
    return Finding(**stored)._replace(related=tuple(map(_finding, stored["related"])))


def _position(side: str) -> int:
    if side not in ("a", "b"):
        raise InputError(f"side={side!r} is not allowed. Choose 'a' or 'b'.")
    return "ab".index(side)
