"""The Compare tab: a ranked list of findings, each of which opens to its figure and its samples."""

from functools import lru_cache
from typing import Any

from ..plugin.analyses.compare.run import ComparisonRun, Finding, Letter
from ..plugin.figures.pictures import data_uri, split_poles
from ..plugin.store import scores
from ..plugin.store.sides import usual_comparison
from .kit import widgets as ui
from .kit.focus import Focus
from .kit.page import action, noun
from .kit.run_page import RunPage
from .kit.widgets import Child, Widget, on

PARTS = {"findings": "Findings", "samples": "Samples", "eigenimages": "Eigen-images"}
ENDS = {"unlike": "Least like", "like": "Most like"}
LETTERS: tuple[Letter, Letter] = ("b", "a")
OTHER: dict[Letter, Letter] = {"a": "b", "b": "a"}
FINDINGS_A_SHEET = 8
SLOTS = 10
PREVIEWS = 5


@lru_cache(maxsize=256)
def _examples(run: ComparisonRun, ids: tuple[str, ...], n_samples: int) -> list[scores.Example]:
    return scores.examples_by_id(run.dataset, run.header.target, ids)


@lru_cache(maxsize=32)
def _end(run: ComparisonRun, side: str, end: str, n_samples: int) -> list[scores.Example]:
    return scores.find_examples(run.dataset, run.fields[0], end == "like", SLOTS, {run.field_names[1]: side})


class ComparePage(RunPage[ComparisonRun]):
    """State: the `run`, `part` and `sheet`, the open `finding`, and whether to list `doubtful` ones."""

    tab = "compare"

    @property
    def numbered(self) -> dict[int, Finding]:
        """Every finding by its number, with those that are folded under another."""
        return {found.number: found for lead in self.run.findings for found in (lead, *lead.related)}

    def name_of(self, side: Letter) -> str:
        return self.run.names["ab".index(side)]

    @property
    def shared_names(self) -> dict[str, str]:
        """What to call each thing that may be on both sides."""
        return {"image": "images", "unit": self.run.units_name}

    @action
    def choose(self, number: int, side: Letter | None = None, last: str | None = None) -> None:
        """Show the samples behind a finding: all that it keeps, or those up to the id `last`."""
        run, finding = self.run, self.numbered.get(number)
        self.state["finding"] = number
        sides = [
            letter for letter in LETTERS if finding and side in (None, letter) and self._ids(finding, letter)
        ]
        if not (finding and sides):
            return
        ids = self._ids(finding, sides[0])
        ids = ids[: ids.index(last) + 1] if last in ids else ids
        text = f"{noun(run.header.target, len(ids))} of {self.name_of(sides[0])}, by {finding.name}"
        self.show(
            run.header.target, Focus(text, ids=ids, ordered=True, reason=finding.name if last else None)
        )

    @action
    def sort(self, side: Letter, end: str, limit: float | None = None) -> None:
        """Order a side by its likeness to the other: all of it, or as far as `limit`."""
        target, name = self.run.header.target, self.name_of(side)
        likeness, side_path, _ = map(target.row_path, self.run.field_names)
        bound: dict[str, Any] = {} if limit is None else {"$gte" if end == "like" else "$lte": limit}
        order = f"{ENDS[end].lower()} {self.name_of(OTHER[side])}"
        focus = Focus(
            f"{name}, {order} first" if limit is None else f"{name}, {order}, as far as {limit:.2f}",
            {side_path: {"$eq": name}, likeness: scores.ANY_NUMBER | bound},
            sort_by=likeness,
            descending=end == "like",
            reason=None if limit is None else order,
        )
        self.show(target, focus)

    @action
    def show_end(self, side: Letter, component: int, end: str) -> None:
        ids = self.run.eigenimage_ids(side, component, end == "high")
        text = f"{self.name_of(side)}, from the {end} end of its own PC {component + 1}"
        self.show(self.run.header.target, Focus(text, ids=ids, ordered=True))

    @action
    def show_shared(self, what: str) -> None:
        """Show both sides of a leak, with the members of each unit together."""
        target = self.run.header.target
        _, side, shared = map(target.row_path, self.run.field_names)
        conditions: dict[str, Any] = {shared: {"$in": ["image", "unit"]} if what == "unit" else what}
        order = self.run.options["unit"] if what == "unit" and not target.labels else side
        # Without a reason, so that nobody removes both sides at once.
        self.show(target, Focus(f"{self.shared_names[what]} on both sides", conditions, sort_by=order))

    def draw_welcome(self) -> Widget:
        explanation = [
            "Does the validation set, a new batch or a second hospital differ from the rest? Choose a tag, a "
            "field's value, a saved view or another dataset.",
            "You get a ranked list of the differences in looks, classes, sizes and places. Click one to see "
            "the images behind it.",
        ]
        suggested = usual_comparison(self.unfocused_grid)
        return self.welcome("Compare two subsets", explanation, "Compare two subsets", ask=True, **suggested)

    def draw_run(self) -> Widget:
        run, part = self.run, self.state.get("part", "findings")
        draw = {"findings": self._findings, "samples": self._samples, "eigenimages": self._eigenimages}[part]
        return ui.column(
            bool(run.overlap) and ui.notice(run.overlap, severity="warning"),
            ui.text(run.difference, "title"),
            ui.text(run.extent, "hint"),
            ui.row(ui.toggle("Show", part, PARTS, on(self.remember, name="part")), *self._leaks()),
            *draw(),
        )

    def _ids(self, finding: Finding, side: Letter) -> list[str]:
        return self.run.example_ids(finding, side) if self.run.holds(side) else []

    def _leaks(self) -> list[Child]:
        run = self.run
        return [
            ui.button(
                f"Show {self.shared_names[what]} on both sides", on(self.show_shared, what=what), "quiet"
            )
            for what, any_ in (("image", run.shared_images), ("unit", run.shared_units))
            if any_ and not self.missing_field
        ]

    def _findings(self) -> list[Child]:
        findings, with_doubtful = self.run.findings, self.state.get("doubtful", False)
        firm = self.run.firm_findings
        listed = findings if with_doubtful else firm
        shown, pager = self.paged(listed, FINDINGS_A_SHEET)
        verb = "Hide" if with_doubtful else "List"
        others = f"{verb} the {len(findings) - len(firm)} that chance could explain"
        return [
            *map(self._section, shown),
            ui.row(
                pager,
                len(firm) < len(findings)
                and ui.button(others, on(self.remember, name="doubtful", value=not with_doubtful), "quiet"),
            ),
            ui.text(
                "An effect is in standard deviations: 0.2 is small, and 0.8 large. P-values are corrected "
                "for the number of tests.",
                "hint",
            ),
        ]

    def _section(self, lead: Finding) -> Widget:
        family = {found.number: found for found in (lead, *lead.related)}
        opened = family.get(self.state.get("finding", -1))
        if opened:
            content = self._details(opened, lead)
        else:
            side = next((letter for letter in LETTERS if self._ids(lead, letter)), LETTERS[0])
            content = [
                ui.strip([*self._pictures(lead), *self._thumbnails(lead, side, PREVIEWS, False)], SLOTS)
            ]
        caption = lead.evidence + ("" if lead.significant or lead.p_value is None else ", not significant")
        return ui.section(
            lead.text, caption, on(self.choose, number=lead.number), *content, selected=bool(opened)
        )

    def _details(self, finding: Finding, lead: Finding) -> list[Child]:
        figures = self.run.finding_figures(finding)
        plots = [
            ui.column(len(figures) > 1 and ui.text(title, "hint"), ui.plot(title, figure))
            for title, figure in figures.items()
        ]
        parts: list[Child] = [
            finding is not lead and ui.text(finding.text, "heading"),
            finding.kind in ("mean", "component") and ui.strip(self._pictures(finding), 5),
            bool(plots) and ui.beside(*plots),
        ]
        for side in LETTERS:
            if pictures := self._thumbnails(finding, side, SLOTS, True):
                show = ui.button(
                    "Show in the grid", on(self.choose, number=finding.number, side=side), "quiet"
                )
                parts += [
                    ui.row(ui.text(f"In {self.name_of(side)}", "heading"), show),
                    ui.strip(pictures, SLOTS),
                ]
        parts += [ui.text("Click an image to take it and all before it.", "hint"), *self._elsewhere()]
        if lead.related:
            rows = [
                ([found.name, found.evidence], on(self.choose, number=found.number)) for found in lead.related
            ]
            chosen = lead.related.index(finding) if finding is not lead else None
            parts.append(ui.table(["This also accounts for", "Evidence"], rows, chosen))
        return parts

    def _pictures(self, finding: Finding) -> list[Widget]:
        choose = on(self.choose, number=finding.number)
        return [
            ui.picture(source, f"{finding.name}: {caption}", choose, caption)
            for caption, source in self.run.pictures(finding).items()
        ]

    def _thumbnails(self, finding: Finding, side: Letter, count: int, takes: bool) -> list[Widget]:
        ids = tuple(self._ids(finding, side)[:count])
        examples = _examples(self.run, ids, self.n_samples) if ids else []
        return self.pictures_of(
            examples,
            lambda example: on(
                self.choose, number=finding.number, side=side, last=example.id if takes else None
            ),
            lambda _: None if takes else f"in {self.name_of(side)}",
        )

    def _elsewhere(self) -> list[Child]:
        return [
            ui.text(f"For the images of {side.name}, open this tab in the dataset '{side.dataset}'.", "hint")
            for letter, side in zip(reversed(LETTERS), self.run.sides, strict=True)
            if not self.run.holds(letter)
        ]

    def _samples(self) -> list[Child]:
        run = self.run
        if self.missing_field:
            return [self.missing_field]
        hint = (
            "Click an image to take it and all before it. The number is how typical of the other side it is."
        )
        return [
            ui.text(f"A classifier tells the sides apart with an AUC of {run.auc:.2f}, where 0.5 is chance."),
            *(self._end_strip(side, end) for side in filter(run.holds, LETTERS) for end in ENDS),
            ui.text(hint, "hint"),
            *self._elsewhere(),
        ]

    def _end_strip(self, side: Letter, end: str) -> Widget:
        name, examples = self.name_of(side), _end(self.run, self.name_of(side), end, self.n_samples)
        pictures = self.pictures_of(
            examples,
            lambda example: on(self.sort, side=side, end=end, limit=example.value),
            lambda example: f"{example.value:.2f}",
        )
        heading = ui.text(f"In {name}, {ENDS[end].lower()} {self.name_of(OTHER[side])}", "heading")
        sort = ui.button("Sort the grid", on(self.sort, side=side, end=end), "quiet")
        return ui.column(ui.row(heading, sort), ui.strip(pictures, SLOTS))

    def _eigenimages(self) -> list[Child]:
        columns = []
        for side in LETTERS:
            name, poles = self.name_of(side), []
            for number, (axis, ratio) in enumerate(zip(*self.run.eigenimages(side), strict=True)):
                captions = {"Low": f"PC {number + 1}", "High": f"{ratio:.1%}"}
                for (end, caption), pole in zip(captions.items(), split_poles(axis), strict=True):
                    show = on(self.show_end, side=side, component=number, end=end.lower())
                    label = f"{end} end of PC {number + 1} of {name}"
                    poles.append(
                        ui.picture(data_uri(pole), label, show if self.run.holds(side) else None, caption)
                    )
            rows = [ui.strip(poles[start : start + 4], 4) for start in range(0, len(poles), 4)]
            columns.append(ui.column(ui.text(name, "heading"), *rows or [ui.text("It has no components.")]))
        hint = (
            "Each side's own components, with their shares of its variance. Click an end to see its images."
        )
        return [ui.beside(*columns), ui.text(hint, "hint")]
