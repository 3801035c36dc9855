"""The result of a comparison: its findings, with their pictures and the samples behind them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import fiftyone as fo
import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection

from ...core.compare import Appearance, Difference, describe
from ...core.errors import InputError
from ...core.runtime.progress import Report
from ...core.splits import is_split
from ...core.words import counted, first_few, plural, verb
from ...figures import compare as figures
from ...figures.report import TextTable, mark_blends, mark_revealing
from ...runs.findings import Finding as DatasetFinding
from ...runs.run import Run
from ...store.ids import pack_ids, spell_ids
from ...store.inventory import Inventory
from ...store.records import Body
from ...store.sides import Side
from ...store.views import image_slices
from .inputs import Units

MOST_FINDINGS = 200
MOST_RELATED = 20
EXAMPLES = 200
OWN_COMPONENTS = 8
FINDINGS_IN_A_FIGURE = 10
SMALL_EFFECT = 0.2  # By Cohen's convention.
NOTABLE_EFFECT = 0.5
UNTESTED_EFFECT = 0.8
"""Where there are too few units for a test, only a large effect is worth a warning."""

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
    def firm_findings(self) -> list[Finding]:
        """The significant findings. Where no test was possible, those whose effect is at least small."""
        return [
            found
            for found in self.findings
            if found.significant or (found.p_value is None and found.effect >= SMALL_EFFECT)
        ]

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
    def units_name(self) -> str:
        """What to call its units, such as "patients"."""
        return plural(self.options["unit"] or "image")

    @property
    def verdict(self) -> str:
        """Whether the sides overlap, and whether they differ."""
        return f"{self.overlap} {self.difference}".strip()

    @property
    def overlap(self) -> str:
        """What the sides have in common and why that matters, or nothing."""
        (a, b), count, total = self.names, len(self.shared_units), self.sides[1].units
        shared = []
        if images := self.shared_images:
            shared.append(f"{images:,} of its images {verb(images, 'are')} also in {a}")
        if count and total == 1:
            shared.append(f"all its images come from one {self.options['unit']}, which is also in {a}")
        elif count:
            shared.append(f"{count:,} of its {total:,} {self.units_name} {verb(count, 'are')} also in {a}")
        if not shared:
            return ""
        harm = "A model that is trained on one will score too well on the other."
        return f"{b} overlaps with {a}: {', and '.join(shared)}. {harm}"

    @property
    def difference(self) -> str:
        """Whether the sides differ, in a sentence."""
        a, b = self.names
        if self._is_untested:
            return f"There are too few {self.units_name} to tell if {b} differs from {a} by more than chance."
        if count := len(self.firm_findings):
            return f"{b} differs from {a} in {counted(count, 'way')} that chance does not explain."
        return f"{b} differs from {a} no more than chance would explain."

    @property
    def _is_untested(self) -> bool:
        return any(finding.p_value is None for finding in self.findings)

    @property
    def extent(self) -> str:
        """What each side holds, and which units both do."""
        unit, sentences = self.options["unit"], []
        for side, colour in zip(reversed(self.sides), ("orange", "blue"), strict=True):
            size = counted(side.size, "object" if self.header.target.labels else "image")
            source = f" from {side.units:,} {unit if side.units == 1 else self.units_name}" if unit else ""
            sentences.append(f"{side.name} ({colour}) has {size}{source}.")
        if self.shared_units:
            sentences.append(f"Found on both sides: {first_few(self.shared_units, 5)}.")
        return " ".join(sentences)

    @property
    def headline(self) -> str:
        return f"{self.verdict} {self.extent}"

    @property
    def notes(self) -> list[str]:
        """The verdict is among them if it is a reason for doubt, so that a script is warned."""
        return [self.verdict, *super().notes] if self.overlap or self._is_untested else super().notes

    def diagnose(self, inventory: Inventory) -> Iterator[DatasetFinding]:
        """Report a split that differs from another. Other sides are often meant to differ."""
        a, b = self.names
        if not (is_split(a) and is_split(b) and self.holds("b")) or self.header.target.labels:
            return
        members = [id_ for id_, image in inventory.images.items() if image.split == b]
        undecided = set(inventory.undecided(members))
        for found in self.findings:
            least = UNTESTED_EFFECT if found.p_value is None else NOTABLE_EFFECT
            examples = [id_ for id_ in self.example_ids(found) if id_ in undecided]
            if (found.significant or found.p_value is None) and found.effect >= least and examples:
                yield DatasetFinding(
                    inventory,
                    "split_shift",
                    "warning",
                    subject=f"{b} {a}",
                    summary=f"The {len(members):,} images of {b} differ from those of {a}. {found.text}",
                    advice="Scores there may not show what a model has learned, so split anew unless that is "
                    "on purpose.",
                    ids=list(dict.fromkeys([*examples, *members])),
                    others=self.example_ids(found, "a"),
                    tab="compare",
                )
                return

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
        """Draw the verdict, and the first `firm_findings` with their pictures and bars for their effects."""
        return self._findings_figure(self.verdict)

    def _findings_figure(self, title: str) -> go.Figure:
        rows = [
            figures.Row(found.text, found.evidence, found.effect, found.significant, self.pictures(found))
            for found in self.firm_findings[:FINDINGS_IN_A_FIGURE]
        ]
        return figures.findings_figure(title, self.names, rows)

    def figures(self) -> dict[str, go.Figure]:
        drawn = {}
        if shown := self.firm_findings[:FINDINGS_IN_A_FIGURE]:
            # An outlier can have a component to itself, so a component never passes for a blend of many.
            blended = [
                0 if found.kind == "component" else min(found.counts)
                for found in shown
                for _ in self.pictures(found)
            ]
            drawn["Findings"] = mark_blends(self._findings_figure(""), blended)
        if "axes_0" in self.body.arrays:
            drawn["Each side's own eigen-images"] = mark_revealing(self.eigenimage_figure())
        return drawn

    def tables(self) -> dict[str, TextTable]:
        rows = [[found.text, found.evidence] for found in self.firm_findings[FINDINGS_IN_A_FIGURE:]]
        return {"Smaller findings": TextTable(["Finding", "Evidence"], rows)}

    def strips(self) -> dict[str, list[str]]:
        side: Letter = "b" if self.holds("b") else "a"
        return {
            f"Clearest in {self.names[_position(side)]}: {found.name}": self.example_ids(found, side)
            for found in self.firm_findings[:FINDINGS_IN_A_FIGURE]
        }

    def _shown(self, finding: Finding) -> tuple[np.ndarray, np.ndarray]:
        return self.body.arrays[f"chart_{finding.number}"], self.body.arrays[f"pictures_{finding.number}"]

    def __str__(self) -> str:
        lines = [f"- {found.text} ({found.evidence})" for found in self.firm_findings[:FINDINGS_IN_A_FIGURE]]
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
