"""The Components tab: a gallery of components, and the images at both ends of the chosen one."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property, lru_cache

import numpy as np

from ...plugin.analyses.components.autoencoder import AutoencoderRun
from ...plugin.analyses.components.run import ComponentRun
from ...plugin.core.components.explanations import Explanation
from ...plugin.core.errors import InputError
from ...plugin.figures.components import histogram_figure, sorted_curve_figure, whole_bins
from ...plugin.figures.pictures import data_uri
from ...plugin.store import indexes, scores
from ...plugin.store.targets import locate
from ..kit import widgets as ui
from ..kit.focus import Focus
from ..kit.page import BACKGROUND, action
from ..kit.run_page import RunPage
from ..kit.widgets import Event, Widget, on
from .gallery import ENDS, card, end_title, in_full

logger = logging.getLogger(__name__)

QUICKLY_READ = 100_000
_READER = ThreadPoolExecutor(1, "eigenlens-values")  # `BACKGROUND` may be busy explaining.
ORDERS = {"variance": "By variance", "prominence": "By how a group stands out"}


@lru_cache(maxsize=32)
def _sorted_values(run: ComponentRun, path: str, n_samples: int) -> np.ndarray:
    return scores.sorted_values(run.dataset, path)


@lru_cache(maxsize=8)
def _explaining(run: ComponentRun, schema: tuple[str, ...], n_samples: int) -> Future[dict[str, Explanation]]:
    def explain() -> dict[str, Explanation]:
        try:
            return run.explain()
        except Exception:  # The dataset may change under it, and the page is useful without it.
            logger.exception("The components of '%s' could not be explained", run.key)
            return {}

    explanations = BACKGROUND.submit(explain)
    # Read ahead, so that the first click on a component is as quick as the second.
    for path in run.score_paths:
        BACKGROUND.submit(_sorted_values, run, path, n_samples)
    return explanations


class ComponentsPage(RunPage[ComponentRun]):
    """State: the chosen `run` and `field`, and the gallery's `order`."""

    tab = "components"

    @cached_property
    def paths(self) -> list[str]:
        return self.run.score_paths

    @cached_property
    def explanations(self) -> dict[str, Explanation]:
        """Empty until they are ready: they take a few seconds, and the page does not wait."""
        return (
            self.when_ready(_explaining(self.run, tuple(self.dataset.get_field_schema()), self.n_samples))
            or {}
        )

    @property
    def path(self) -> str:
        """The chosen field."""
        if not self.paths:
            raise InputError("This run's fields have been deleted. Compute it again, or delete it.")
        return self.state["field"] if self.state.get("field") in self.paths else self.paths[0]

    @action
    def choose(self, field: str, end: str) -> None:
        self.state["field"] = field
        indexes.add(self.dataset, [self.path])
        self._focus_on(f"{self.run.title_of(self.path)}, {ENDS[end].lower()}", scores.ANY_NUMBER, end)

    @action
    def sort(self, value: str) -> None:
        if bounds := self._marked_range():
            self.filter_range(*bounds, end=value)
        else:
            self.choose(self.path, value)

    @action
    def filter_range(self, low: float, high: float, end: str | None = None) -> None:
        values = self._values()
        # The end that lies further out in the distribution comes first.
        end = end or ("high" if (low + high) / 2 > values[len(values) // 2] else "low")
        text = f"{self.run.title_of(self.path)} from {low:.3g} to {high:.3g}"
        reason = self.run.names.get(self.path) or f"{self.path} from {low:.3g} to {high:.3g}"
        self._focus_on(text, {"$gte": low, "$lte": high}, end, reason, (low, high))

    @action
    def drag_histogram(self, value: dict[str, list[float]]) -> None:
        self.filter_range(*whole_bins(self._values(), min(value["x"]), max(value["x"])))

    @action
    def drag_curve(self, value: dict[str, list[float]]) -> None:
        values = self._values()
        # A drag that ends near the edge is meant to take the most extreme images too.
        slack = 0.01 * len(values)
        first, last = (round(rank) for rank in sorted(value["x"]))
        first = 1 if first < slack else min(first, len(values))
        last = len(values) if last > len(values) - slack else max(last, 1)
        self.filter_range(float(values[first - 1]), float(values[last - 1]))

    @action
    def rename(self, value: str) -> None:
        self.run.name_component(self.path, value)

    def run_to_map(self) -> str:
        return self.header.key

    def draw_welcome(self) -> Widget:
        explanation = [
            "Components are the main ways in which your images differ, such as brightness, size or position.",
            "Click one to sort the grid by it. Faulty images gather at one end, where you can tag them.",
        ]
        return self.welcome("See what your images are made of", explanation, "Compute eigen-images")

    def draw_run(self) -> Widget:
        run = self.run
        hint = f"Left: {run.ends[0]}. Right: {run.ends[1]}. Bar: variance."
        return ui.column(
            ui.gallery(
                [
                    card(run, path, self.explanations.get(path), self.choose, path == self.path)
                    for path in self._ordered_paths()
                ]
            ),
            ui.row(
                ui.text(hint, "hint"),
                ui.spacer(),
                ui.toggle(
                    "Order", self.state.get("order", "variance"), ORDERS, on(self.remember, name="order")
                ),
            ),
            self._details(),
            isinstance(run, AutoencoderRun) and self._training(run),
        )

    def _ordered_paths(self) -> list[str]:
        if self.state.get("order") != "prominence" or not self.explanations:
            return self.paths
        return sorted(self.explanations, key=lambda path: -self.explanations[path].prominence)

    def _details(self) -> Widget:
        run, path = self.run, self.path
        focus = self.focus if self.marks.get("field") == path else None
        order = None if not (focus and focus.sort_by) else "high" if focus.descending else "low"
        heading = ui.row(
            ui.text(run.title_of(path), "title"),
            ui.spacer(),
            ui.entry("Name", run.names.get(path, ""), on(self.rename)),
            ui.toggle("Sort the grid", order, ENDS, on(self.sort)),
        )
        return ui.column(
            heading,
            *(in_full(self.explanations[path]) if path in self.explanations else []),
            *self._end("low"),
            *self._end("high"),
            self._plots(),
            ui.text(
                "Drag across a plot, or click an image to take it and all beyond it, to filter the grid.",
                "hint",
            ),
        )

    def _plots(self) -> Widget:
        """Draw the chosen field's values. Those of a large dataset come later, so that a click is quick."""
        if self.n_samples > QUICKLY_READ:
            reading = _READER.submit(_sorted_values, self.run, self.path, self.n_samples)
            wait([reading], 0.02)
            if self.when_ready(reading) is None:
                return ui.text("Counting…", "hint")
        if not len(values := self._values()):
            return ui.notice("No sample has a score any more.")
        histogram = histogram_figure(values, self.path, self._marked_range())
        curve = sorted_curve_figure(values, self.path)
        return ui.beside(
            ui.plot("Histogram", histogram.update_layout(selectdirection="h"), drag=on(self.drag_histogram)),
            ui.plot("Sorted values", curve.update_layout(selectdirection="h"), drag=on(self.drag_curve)),
        )

    def _end(self, end: str) -> list[Widget]:
        examples = scores.find_examples(self.dataset, self.path, descending=end == "high")

        def take_tail(example: scores.Example) -> Event:
            low, high = sorted([example.value, examples[0].value])
            return on(self.filter_range, low=low, high=high, end=end)

        pictures = self.pictures_of(examples, take_tail)
        return [ui.text(end_title(end, self.explanations.get(self.path)), "heading"), ui.strip(pictures)]

    def _training(self, run: AutoencoderRun) -> Widget:
        originals, rebuilt = (
            ui.strip([ui.picture(data_uri(image, 128), label) for image in images])
            for label, images in zip(
                ["Held-out image", "Reconstruction"], run.reconstructions.swapaxes(0, 1), strict=True
            )
        )
        return ui.column(
            ui.text("Training", "title"),
            ui.plot("Loss curves", run.loss_figure()),
            ui.text("Held-out images, above their reconstructions", "heading"),
            originals,
            rebuilt,
        )

    def _values(self) -> np.ndarray:
        return _sorted_values(self.run, self.path, self.n_samples)

    def _marked_range(self) -> tuple[float, float] | None:
        return self.marks.get("range") if self.marks.get("field") == self.path else None

    def _focus_on(
        self,
        text: str,
        condition: dict,
        end: str,
        reason: str | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> None:
        target, name = locate(self.dataset, self.path)
        row_path = target.row_path(name)
        marks = {"field": self.path, "range": bounds}
        self.show(
            target,
            Focus(
                text,
                conditions={row_path: condition},
                sort_by=row_path,
                descending=end == "high",
                reason=reason,
                marks=marks,
            ),
        )
