"""The Means tab: a gallery of mean images, and the modes and the ends of the chosen group."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..plugin.analyses.means.run import MeanRun
from ..plugin.figures.means import as_levels, difference_picture, peak_of
from ..plugin.figures.pictures import data_uri
from ..plugin.store import scores
from ..plugin.store.groups import LARGEST
from .kit import widgets as ui
from .kit.focus import Focus
from .kit.page import action, noun
from .kit.run_page import RunPage
from .kit.widgets import Child, Widget, on

KINDS = {"mean": "Mean", "deviation": "Deviation", "difference": "Difference"}
ORDERS = {"name": "Name", "count": "Count", "shortcut": "Shortcut"}
ENDS = {"typical": "Most typical first", "odd": "Least typical first"}
CARDS = 24
CARD_SIDE = 128
AVERAGED_ROWS = 300


@lru_cache(maxsize=512)
def _picture(run: MeanRun, group: str, kind: str, side: int) -> str:
    return data_uri(run.picture(group, kind), side)


@lru_cache(maxsize=64)
def _ends(run: MeanRun, group: str, n_samples: int) -> list[list[scores.Example]]:
    nearest, farthest = run.ends(group)
    found = scores.examples_by_id(run.dataset, run.header.target, [*nearest, *farthest])
    by_id = {example.id: example for example in found}
    return [
        [by_id[id_]._replace(value=distance) for id_, distance in end.items() if id_ in by_id]
        for end in (nearest, farthest)
    ]


class MeansPage(RunPage[MeanRun]):
    """State: the chosen `run`, `group` and `end`, and the gallery's `kind`, `order`, `search` and `sheet`."""

    tab = "means"
    _view_mean: Widget | None = None  # Shown in one reply only, as the next may be to a change of the view.

    @property
    def group(self) -> str:
        """The name of the chosen group."""
        return self.state["group"] if self.state.get("group") in self.run.counts else self._listed()[0]

    @property
    def group_marks(self) -> dict[str, Any]:
        """What the grid shows of the chosen group, if it shows that."""
        return self.marks if self.marks.get("group") == self.group else {}

    @action
    def choose(self, group: str, cluster: str | None = None) -> None:
        self.state["group"] = group
        self._focus_on(cluster or self.group, self.state.get("end", "typical"), cluster=cluster)

    @action
    def sort(self, value: str) -> None:
        self.state["end"] = value
        self.choose(self.group, self.group_marks.get("cluster"))

    @action
    def take_end(self, end: str, distance: float) -> None:
        is_odd = end == "odd"
        text = f"{self.group} at distance {distance:.3g} or {'more' if is_odd else 'less'}"
        bounds = (distance, LARGEST) if is_odd else (0, distance)
        self._focus_on(text, end, bounds, reason=f"unlike the mean of {self.group}" if is_odd else text)

    @action
    def average_view(self) -> None:
        rows = self.run.header.target.rows_of(self.grid)
        total = len(rows)
        mean, count = self.run.mean_of(rows.take(AVERAGED_ROWS, seed=0) if total > AVERAGED_ROWS else rows)
        difference = mean - self.run.overall_mean
        peak = max(peak_of(difference), self.run.peaks["difference"])
        pictures = {
            "Mean of the view": as_levels(mean),
            "Less the overall mean": difference_picture(difference, peak),
        }
        drawn = f", drawn at random from {total:,}" if total > AVERAGED_ROWS else ""
        self._view_mean = ui.column(
            ui.text(f"The current view: {noun(self.run.header.target, count)}{drawn}", "heading"),
            ui.strip(
                [ui.picture(data_uri(pixels), name, caption=name) for name, pixels in pictures.items()], 4
            ),
        )

    def draw_welcome(self) -> Widget:
        explanation = [
            "The average of a class shows what its images share: a pose, a background, or a mark that a "
            "model could learn instead of the subject.",
            "Click a mean to see its images in the grid, the most or the least typical first.",
        ]
        return self.welcome("See the average of each class", explanation, "Compute mean images", ask=True)

    def draw_run(self) -> Widget:
        if self.missing_field:
            return self.missing_field
        kind = self.state.get("kind", "mean")
        is_long = len(self.run.counts) > CARDS
        controls = ui.row(
            ui.toggle("Picture", kind, KINDS, on(self.remember, name="kind")),
            ui.select("Order", self.state.get("order", "name"), ORDERS, on(self.browse, name="order")),
            is_long and ui.entry("Search", self.state.get("search", ""), on(self.browse, name="search")),
            ui.spacer(),
            ui.button("Average the current view", on(self.average_view)),
        )
        return ui.column(controls, self._view_mean, *self._gallery(kind), self._details(), *self._shortcuts())

    def _listed(self) -> list[str]:
        """The groups in the gallery's order."""
        run, order = self.run, self.state.get("order", "name")
        if order == "shortcut" and run.shortcut_check:
            return list(dict.fromkeys([*(score.group for score in run.shortcut_check.scores), *run.counts]))
        return sorted(run.counts, key=lambda name: -run.counts[name] if order == "count" else 0)

    def _gallery(self, kind: str) -> list[Child]:
        run, search, chosen = self.run, self.state.get("search", ""), self.group
        names = [name for name in self._listed() if search.casefold() in name.casefold()]
        if not names:
            return [ui.notice(f"No group's name contains '{search}'.")]
        shown, pager = self.paged(names, CARDS)
        suspects, cards = {shortcut.group for shortcut in run.shortcuts}, []
        for name in shown:
            choose = on(self.choose, group=name)
            picture = ui.picture(_picture(run, name, kind, CARD_SIDE), f"{KINDS[kind]} of {name}", choose)
            hint = ("Possible shortcut" if name in suspects else "") if suspects else None
            cards.append(ui.card(name, [picture], choose, name == chosen, f"{run.counts[name]:,}", hint=hint))
        return [ui.gallery(cards, width=104), pager, ui.text(self._legend(kind), "hint")]

    def _legend(self, kind: str) -> str:
        paths = " and ".join(self.run.options["group_by"])
        meaning = {
            "mean": f"Grouped by {paths}." if paths else "All images form one group.",
            "deviation": "Black: the same in every image. White: varies by {:.0f} levels of 255.",
            "difference": "Grey: as the overall mean. White, black: {:.0f} levels above, below it.",
        }[kind]
        scaled = meaning if kind == "mean" else meaning.format(self.run.peaks[kind])
        return f"{scaled} Click one to show its group in the grid."

    def _details(self) -> Widget:
        run, group, marks = self.run, self.group, self.group_marks
        is_sorted = bool(marks and self.focus and (self.focus.sort_by or self.focus.ordered))
        order = marks["end"] if is_sorted else None
        summaries = [
            ui.picture(_picture(run, group, kind, 2 * CARD_SIDE), label, on(self.choose, group=group), label)
            for kind, label in KINDS.items()
        ]
        clusters = []
        for name, size, mean in filter(lambda cluster: cluster.size, run.clusters[group]):
            choose = on(self.choose, group=group, cluster=name)
            picture, is_shown = (
                ui.picture(data_uri(mean, CARD_SIDE), name, choose),
                name == marks.get("cluster"),
            )
            clusters.append(ui.card(name.removeprefix(f"{group} "), [picture], choose, is_shown, f"{size:,}"))
        overlap = "The fields of one that is in several groups are about the smallest of them."
        return ui.column(
            ui.row(
                ui.text(group, "title"), ui.spacer(), ui.toggle("Sort the grid", order, ENDS, on(self.sort))
            ),
            ui.strip(summaries, 4),
            *([ui.text("Clusters", "heading"), ui.gallery(clusters, width=104)] if len(clusters) > 1 else []),
            *self._end_strip("typical"),
            *self._end_strip("odd"),
            ui.text(
                "Click an image to take it and all beyond it. The number is its distance from the mean.",
                "hint",
            ),
            run.groups_overlap and ui.text(overlap, "hint"),
        )

    def _end_strip(self, end: str) -> list[Widget]:
        examples = self.unchanged(_ends(self.run, self.group, self.n_samples)[end == "odd"])
        pictures = self.pictures_of(
            examples, lambda example: on(self.take_end, end=end, distance=example.value)
        )
        return [ui.text(ENDS[end].removesuffix(" first"), "heading"), ui.strip(pictures)]

    def _shortcuts(self) -> list[Child]:
        table, heading = self.run.shortcut_table([self.group]), ui.text("Shortcut check", "title")
        if not table.rows:
            return [heading, ui.text("It needs two groups of at least ten images each.", "hint")]
        return [heading, ui.run_table(table)]

    def _focus_on(
        self,
        text: str,
        end: str,
        bounds: tuple[float, float] = (0, LARGEST),
        cluster: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Show the members of the chosen group that are within bounds, and that still belong to it."""
        run, group, target = self.run, self.group, self.run.header.target
        distance_path, cluster_path = map(target.row_path, run.field_names)
        focus = Focus(
            text if reason else f"{text}, {ENDS[end].lower()}",
            conditions=run.grouping.query(run.grouping.names.index(group), target) or {},
            descending=end == "odd",
            reason=reason or cluster,
            marks={"group": group, "cluster": cluster, "end": end},
        )
        if not cluster and (distances := run.member_distances(group)):
            within = (id_ for id_, distance in distances.items() if bounds[0] <= distance <= bounds[1])
            ids = sorted(within, key=distances.__getitem__, reverse=focus.descending)
            self.show(target, replace(focus, ids=ids, ordered=True))
            return
        # The cluster field names the items whose distance is from this group's mean.
        clusters = [cluster] if cluster else [each.name for each in run.clusters[group]]
        scored = {cluster_path: {"$in": clusters}, distance_path: {"$gte": bounds[0], "$lte": bounds[1]}}
        self.show(target, replace(focus, conditions=focus.conditions | scored, sort_by=distance_path))
