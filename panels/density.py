"""The Density tab: a gallery of classes, and maps on which a drag finds the objects."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import fiftyone as fo
import numpy as np

from ..plugin.analyses.density import DensityRun, neighbour_table
from ..plugin.core.density import Atlas
from ..plugin.core.errors import InputError, TooFewError
from ..plugin.core.images.boxes import Region
from ..plugin.figures.density import group_figures, map_figure, map_picture, size_figure
from ..plugin.store.items import fields_of_type
from ..plugin.store.shapes import NO_LABEL, SHAPED, name_mask_class
from ..plugin.store.targets import Target
from .kit import widgets as ui
from .kit.focus import MOST_IDS, Focus
from .kit.page import action, noun
from .kit.run_page import RunPage
from .kit.widgets import Child, Widget, on

CARDS_A_PAGE = 18
LEAST_USUAL = 20
ORDERS = {"count": "Most frequent", "concentration": "Most concentrated", "name": "Name"}
FLIPS = {"none": "As labelled", "across": "Flip left-right", "down": "Flip up-down"}

Range = dict[str, list[float]]

_neighbours = lru_cache(maxsize=64)(DensityRun.neighbours)


@lru_cache(maxsize=256)
def _picture(run: DensityRun, class_: int) -> str:
    return map_picture(run.atlas.coverage(class_))


@lru_cache(maxsize=16)
def _coverage(run: DensityRun, class_: int, group: int | None = None) -> np.ndarray:
    return run.atlas.coverage(class_, group)


class DensityPage(RunPage[DensityRun]):
    """State: the `run`, `class` and `flip`; the gallery's `search`, `order` and `sheet`; two groups."""

    tab = "density"

    @property
    def class_(self) -> int:
        """The chosen class, or else the most frequent that is not a mask's background."""
        names, name = self.run.atlas.names, self.state.get("class")
        return names.index(name if name in names else self.run.main_class)

    @property
    def name(self) -> str:
        return self.run.atlas.names[self.class_]

    @action
    def drag_map(self, value: Range, groups: list[int] | None = None) -> None:
        atlas = self.run.atlas
        (left, right), (top, bottom) = np.sort([value["x"], value["y"]]).clip(0, 1).tolist()
        if left == right or top == bottom:
            raise InputError("That region has no area. Drag diagonally across the map.")
        region = atlas.searchable(Region(left, top, right, bottom))
        searched: Sequence[int | None] = groups or (None,)
        members = np.any([atlas.members(self.class_, group) for group in searched], axis=0)
        within = f" in {' or '.join(self.run.groups[group] for group in groups)}" if groups else ""
        text = f"{self.name}{within} at " + "x {0:.2f} to {2:.2f}, y {1:.2f} to {3:.2f}".format(*region)
        self._show_objects(
            text, self.name, lambda each: each.touching(region), members, region=region, groups=groups
        )

    @action
    def drag_sizes(self, value: Range) -> None:
        low, high = 10 ** np.sort(value["x"]) / 100
        text = f"{self.name} that covers {100 * low:.3g}% to {100 * min(high, 1):.3g}% of the frame"
        self._show_objects(
            text,
            self.name,
            lambda each: (each.objects.areas >= low) & (each.objects.areas.clip(max=1) <= high),
        )

    @action
    def show_least_usual(self) -> None:
        atlas, target, text = self.run.atlas, self.run.header.target, f"{self.name} in its least usual places"
        members = atlas.members(self.class_)
        least = np.sort(atlas.rarities[members])[-LEAST_USUAL:][0]
        # Rarity is relative to the whole class, so an object's stored score decides.
        rarity = {target.row_path(self.run.field_names[0]): {"$gte": float(least)}} if target.labels else {}
        self._show_objects(text, self.name, _anywhere, members & (atlas.rarities >= least), conditions=rarity)

    @action
    def show_pair(self, other: str, beside: bool) -> None:
        name = self.name

        def is_near(atlas: Atlas) -> np.ndarray:
            if name not in atlas.names:
                return ~_anywhere(atlas)
            return (atlas.beside_class if beside else atlas.with_class)(atlas.names.index(name))

        self._show_objects(f"{other} {'next to' if beside else 'with'} {name}", other, is_near)

    @action
    def rename(self, value: str) -> None:
        name_mask_class(self.dataset, self._label_path, self.run.atlas.names, self.name, value.strip())
        self.refresh()

    def draw_welcome(self) -> Widget:
        title, fields = "See where each class lies in the frame", fields_of_type(self.unfocused_grid, SHAPED)
        if not fields:
            return ui.column(
                ui.text(title, "title"),
                ui.notice(
                    "This needs a field of detections, polylines, keypoints or masks, and there is none."
                ),
            )
        explanation = [
            "A model learns where objects usually are, and misses them elsewhere.",
            "Drag a region on a class's map to see what lies there, or compare your splits.",
        ]
        return self.welcome(title, explanation, "Compute density maps", ask=True, label_field=fields[0])

    def draw_run(self) -> Widget:
        return ui.column(*self._gallery(), *self._map(), *self._groups(), *self._company())

    def _gallery(self) -> list[Child]:
        atlas, search, order = self.run.atlas, self.state.get("search", ""), self.state.get("order", "count")
        by_concentration = order == "concentration"
        ranks = atlas.concentrations if by_concentration else atlas.counts
        ranked = range(len(ranks)) if order == "name" else np.argsort(-ranks, kind="stable").tolist()
        found = [index for index in ranked if search.strip().casefold() in atlas.names[index].casefold()]
        shown, pager = self.paged(found, CARDS_A_PAGE)
        return [
            ui.row(
                ui.entry("Search classes", search, on(self.browse, name="search")),
                ui.toggle("Order", order, ORDERS, on(self.browse, name="order")),
            ),
            ui.gallery([self._card(index, by_concentration) for index in shown], width=90)
            if shown
            else ui.notice(f"No class has '{search}' in its name."),
            pager,
        ]

    def _card(self, class_: int, by_concentration: bool) -> Widget:
        atlas = self.run.atlas
        name, choose = atlas.names[class_], on(self.remember, name="class", value=atlas.names[class_])
        caption = f"{atlas.concentrations[class_]:.1f}×" if by_concentration else f"{atlas.counts[class_]:,}"
        picture = ui.picture(_picture(self.run, class_), f"Map of {name}", choose)
        return ui.card(name, [picture], choose, class_ == self.class_, caption)

    def _map(self) -> list[Child]:
        atlas, class_, flip = self.run.atlas, self.class_, self.state.get("flip") or "none"
        coverage = _coverage(self.run, class_)
        if flip == "none":
            plot = ui.plot("Density map", map_figure(coverage, self._marked(None)), drag=on(self.drag_map))
            hint = "Drag a region to see the objects of this class that lie there."
        else:
            flipped = (coverage + np.flip(coverage, axis=1 if flip == "across" else 0)) / 2
            plot = ui.plot("Density map with flipping", map_figure(flipped))
            hint = f"Flipping half of the images would move {_moved(coverage, flipped):.0%} of the map."
        images = int(atlas.count_images(atlas.members(class_))[class_])
        summary = (
            f"Count: {atlas.counts[class_]:,}, in {noun(self._images, images)}. Where it lies, it is "
            f"{atlas.concentrations[class_]:.1f}× as dense as an even spread."
        )
        return [
            ui.row(
                ui.text(self.name, "title"),
                ui.spacer(),
                self._has_masks and ui.entry("Name", self.name, on(self.rename)),
                ui.toggle("Flipping", flip, FLIPS, on(self.remember, name="flip")),
                ui.button("Least usual places", on(self.show_least_usual)),
            ),
            ui.text(summary),
            plot,
            ui.text(hint, "hint"),
        ]

    def _groups(self) -> list[Child]:
        run, names = self.run, self.run.groups
        if len(names) < 2:
            return []
        counts = run.group_sizes(self.name)
        pair = [
            names.index(self.state[slot] if self.state.get(slot) in names else largest)
            for slot, largest in zip(("first", "second"), counts, strict=False)
        ]
        first, second = (_coverage(run, self.class_, group) for group in pair)
        options = {name: f"{name} ({counts[name]:,})" for name in names}
        titles = [names[pair[0]], names[pair[1]], f"{names[pair[0]]} minus {names[pair[1]]}"]
        dragged = [pair[:1], pair[1:], pair]
        figures = group_figures(first, second, [self._marked(groups) for groups in dragged])
        panes = [
            ui.column(
                ui.text(title, "heading"),
                ui.plot(f"Map of {title}", figure, on(self.drag_map, groups=groups)),
            )
            for title, figure, groups in zip(titles, figures, dragged, strict=True)
        ]
        hint = (
            f"Both are scaled to the same total. {_moved(first, second):.0%} of one would have to move to "
            "match the other; small groups differ by chance."
            if all(counts[names[group]] for group in pair)
            else "One of these groups has none of this class."
        )
        return [
            ui.row(
                ui.text(f"By {run.options['group_by']}", "title"),
                ui.spacer(),
                ui.select("Compare", titles[0], options, on(self.remember, name="first")),
                ui.select("With", titles[1], options, on(self.remember, name="second")),
            ),
            ui.beside(*panes[:2]),
            ui.beside(panes[2], ui.text(hint, "hint")),
        ]

    def _company(self) -> list[Child]:
        beside = self.state.get("pairs") == "beside"
        table = neighbour_table(_neighbours(self.run, self.name), beside)
        shows = [on(self.show_pair, other=other, beside=beside) for other, *_ in table.rows]
        kinds = {"together": "Together", "beside": "Next to it"}
        sizes = size_figure(self.run.areas(self.name)).update_layout(selectdirection="h")
        return [
            ui.text("Sizes", "title"),
            ui.plot("Sizes", sizes, drag=on(self.drag_sizes)),
            ui.row(
                ui.text("Other classes in its images", "title"),
                ui.spacer(),
                ui.toggle("Show", "beside" if beside else "together", kinds, on(self.remember, name="pairs")),
            ),
            ui.run_table(table, shows) if shows else ui.text("There are none.", "hint"),
        ]

    @property
    def _images(self) -> Target:
        return Target(self.run.header.target.frames)

    def _marked(self, groups: list[int] | None) -> Region | None:
        marks = self.marks
        is_here = (marks.get("class"), marks.get("groups")) == (self.name, groups)
        return Region(*marks["region"]) if is_here and marks.get("region") else None

    @property
    def _label_path(self) -> str:
        return self.run.header.target.in_dataset(self.run.options["label_field"])

    @property
    def _has_masks(self) -> bool:
        return getattr(self.dataset.get_field(self._label_path), "document_type", None) is fo.Segmentation

    def _show_objects(
        self,
        text: str,
        name: str,
        choose: Callable[[Atlas], np.ndarray],
        among: np.ndarray | bool = True,
        conditions: dict[str, Any] | None = None,
        **marks: object,
    ) -> None:
        """Show some objects of a class, or the images whose masks have it, the least usual first.

        The stored map says in which images to look, `among` some of its objects. Their labels as they are
        now say which objects to show.
        """
        run, ids = self.run, []
        chosen = np.flatnonzero(run.atlas.members(run.atlas.names.index(name)) & choose(run.atlas) & among)
        images = run.image_ids(chosen[np.argsort(-run.atlas.rarities[chosen])])[: MOST_IDS + 1]
        with suppress(TooFewError):  # There are none any more.
            atlas, image_ids, row_ids = run.as_labelled_now(images)
            if name in atlas.names:
                found = np.flatnonzero(atlas.members(atlas.names.index(name)) & choose(atlas)).tolist()
                ranks = {image: rank for rank, image in enumerate(images)}
                found.sort(key=lambda each: ranks[image_ids[each]])
                ids = list(dict.fromkeys(row_ids[each] for each in found))
        marks |= {"class": self.name}
        if run.header.target.labels:  # An object that is relabelled after this click drops out too.
            labels = [None, ""] if name == NO_LABEL else [name]
            conditions = {run.header.target.row_path("label"): {"$in": labels}, **(conditions or {})}
        self.show(
            run.header.target, Focus(text, conditions or {}, ids, reason=text, marks=marks, ordered=True)
        )


def _anywhere(atlas: Atlas) -> np.ndarray:
    return np.ones(len(atlas.classes), bool)


def _moved(first: np.ndarray, second: np.ndarray) -> float:
    """Give the share of one map that has to move to make the other: their total variation distance."""
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)
