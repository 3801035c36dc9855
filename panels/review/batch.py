"""The first row of Review: a few images to mark, chosen by what has been removed and kept so far."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

from ...plugin.analyses.edge_cases.run import EdgeCaseRun
from ...plugin.core.edge_cases.reasons import without_figures
from ...plugin.core.errors import InputError
from ...plugin.core.images import Source
from ...plugin.figures.pictures import THUMBNAIL_SIDE, thumbnails
from ...plugin.store import decisions, scores
from ...plugin.store.columns import revision_of
from ...plugin.store.decisions import Tagging
from ...plugin.store.scores import Example
from ...plugin.store.tags import KEEP, TAG
from ...plugin.store.views import image_slices
from ...plugin.workflows.review import Batch, next_batch
from ..kit import widgets as ui
from ..kit.focus import Focus
from ..kit.page import action, noun
from ..kit.run_page import RunPage
from ..kit.widgets import Child, Event, Widget, on

KEYS = "1234567890"
NEAREST = 3
PICTURE_SIDE = 224
CARD_WIDTH = 118
REASON = "chosen in review"


@lru_cache(maxsize=4)
def _batch(run: EdgeCaseRun, revision: str) -> Batch:
    return next_batch(run, None, len(KEYS))


@lru_cache(maxsize=64)
def _ringed(
    run: EdgeCaseRun, ids: tuple[str, ...], sources: tuple[Source, ...], side: int
) -> list[str | None]:
    heatmaps = run.heatmaps(ids)
    return thumbnails(sources, run.scale, side, [heatmaps.get(id_) for id_ in ids])


@lru_cache(maxsize=16)
def _nearest_ordinary(run: EdgeCaseRun, ids: tuple[str, ...], count: int) -> dict[str, list[str]]:
    return run.nearest_ordinary(ids, count)


class BatchPage(RunPage[EdgeCaseRun]):
    """State: the ids that are `marked` for removal, and the time of the `batch` that was decided last."""

    tab = "review"

    @property
    def analyses(self) -> list[str]:
        return ["find_edge_cases"]

    @property
    def batch(self) -> Batch:
        return _batch(self.run, revision_of(self.run.header.target.collection(self.dataset)))

    @action
    def mark(self, id_: str) -> None:
        self.state["marked"] = sorted(set(self.state.get("marked", [])) ^ {id_})

    @action
    def show_batch(self, ids: list[str]) -> None:
        self.show(
            self.run.header.target, Focus("the next to review", ids=ids, ordered=True, marks={"batch": True})
        )

    @action
    def decide_batch(self, ids: list[str]) -> None:
        """Remove the marked ones of the images that the user saw, and keep the others."""
        if ids != self.batch.ids:
            raise InputError(
                "Those were no longer the next images, so nothing more was decided. Look at these."
            )
        rows = self.run.header.target.rows_with(image_slices(self.dataset), ids)
        marked, time = self._marked_among(ids), datetime.now(UTC)
        if marked:
            decisions.add_tag(rows.select(marked), TAG, self.own_reasons(marked, REASON), False, time)
        if others := [id_ for id_ in ids if id_ not in marked]:
            decisions.add_tag(rows.select(others), KEEP, REASON, False, time)
        latest = decisions.latest(self.dataset)
        self.state |= {"marked": [], "batch": str(latest[0].time) if latest else None}
        self.extend_to_copies(marked, TAG, REASON)
        if "batch" in self.marks:
            self.show_batch(self.batch.ids)
        self.reload_app()

    def extend_to_copies(self, ids: list[str], tag: str, reason: str | None) -> None:
        """Hear of a decision that the copies of its items may need too."""

    def take_back(self, decision: list[Tagging]) -> None:
        """A batch's images come back, marked as they were."""
        if not self._is_batch(decision):
            super().take_back(decision)
            return
        undone = {each.tag: decisions.undo(self.unfocused_grid, each)[1] for each in decision}
        self.state["marked"] = undone.get(TAG, [])
        self.extend_to_copies([], TAG, None)
        if "batch" in self.marks:
            self.show_batch(self.batch.ids)

    def undo_label(self, decision: list[Tagging]) -> str:
        return "Undo the last batch" if self._is_batch(decision) else super().undo_label(decision)

    def own_reasons(self, ids: list[str], otherwise: str) -> dict[str, str]:
        """Give the reason that each of some items was flagged for."""
        own = scores.examples_by_id(self.dataset, self.run.header.target, ids, self.run.field_names[2])
        return {example.id: example.value or otherwise for example in own}

    def ringed_thumbnails(self, examples: Sequence[Example], side: int = THUMBNAIL_SIDE) -> list[str | None]:
        """Show items, with a ring around any spot or stamp."""
        ids, sources = tuple(each.id for each in examples), tuple(each.source for each in examples)
        return _ringed(self.run, ids, sources, side)

    def plain_pictures(self, examples: Sequence[Example], event: Event) -> list[Widget]:
        """Show items without captions, all with one event."""
        return self.pictures_of(examples, lambda _: event, lambda _: None)

    def nearest_ordinary(self, ids: list[str], count: int) -> list[list[Example]]:
        """Look up the ordinary items that are most like each of some."""
        nearest = _nearest_ordinary(self.run, tuple(ids), count)
        wanted = [each for its in nearest.values() for each in its]
        found = {
            each.id: each for each in scores.examples_by_id(self.dataset, self.run.header.target, wanted)
        }
        return [[found[each] for each in nearest.get(id_, []) if each in found] for id_ in ids]

    def batch_row(self) -> Child:
        batch, target = self.batch, self.run.header.target
        examples = scores.examples_by_id(self.dataset, target, batch.ids, self.run.field_names[2])
        if not examples:
            return ui.notice("Every picture has been decided.")
        marked = len(self._marked_among(batch.ids))
        label = f"Remove {marked}, keep {len(examples) - marked}" if marked else f"Keep all {len(examples)}"
        dried_up = (
            f"Finds have dried up: you kept the last {noun(target, batch.dry_spell)}. You could stop here."
        )
        return ui.section(
            "Next to review",
            f"{batch.removed:,} removed and {batch.kept:,} kept so far",
            on(self.show_batch, ids=batch.ids),
            batch.dry_spell > 0 and ui.notice(dried_up),
            ui.gallery(self._cards(examples), CARD_WIDTH),
            ui.row(
                ui.text("Mark the bad ones. Under each are its nearest ordinary images.", "hint"),
                ui.spacer(),
                ui.button(
                    f"{label} (D)", on(self.decide_batch, ids=batch.ids), "primary", key="d", decides=True
                ),
            ),
            selected="batch" in self.marks,
        )

    def _cards(self, examples: list[Example]) -> list[Widget]:
        ids, marked = [each.id for each in examples], self.state.get("marked", [])
        sources, cards = self.ringed_thumbnails(examples, PICTURE_SIDE), []
        for example, source, caption, nearest, key in zip(
            examples,
            sources,
            self._captions(examples),
            self.nearest_ordinary(ids, NEAREST),
            KEYS,
            strict=False,
        ):
            odd = ui.picture(
                source, example.source.path, on(self.mark, id_=example.id), caption, example.id in marked, key
            )
            beside = on(self.show_beside, ids=[example.id, *(each.id for each in nearest)])
            ordinary = self.plain_pictures(nearest, beside)
            cards.append(ui.stack(odd, ui.strip(ordinary, NEAREST)))
        return cards

    def _captions(self, examples: list[Example]) -> list[str]:
        """Say what is or may be wrong with each item, after the class of an object."""
        ids, target = [each.id for each in examples], self.run.header.target
        hints = {id_: f"Perhaps: {title.lower()}" for id_, title in self.run.suspicions(ids).items()}
        captions = [without_figures(each.value or hints.get(each.id, "Not flagged")) for each in examples]
        if not target.labels:
            return captions
        classes = {each.id: each.value for each in scores.examples_by_id(self.dataset, target, ids, "label")}
        return [
            ". ".join(filter(None, [classes.get(id_), text])) for id_, text in zip(ids, captions, strict=True)
        ]

    @action
    def show_beside(self, ids: list[str]) -> None:
        self.show(
            self.run.header.target, Focus("an image and its nearest ordinary ones", ids=ids, ordered=True)
        )

    def _marked_among(self, ids: list[str]) -> list[str]:
        return [id_ for id_ in ids if id_ in self.state.get("marked", [])]

    def _is_batch(self, decision: list[Tagging]) -> bool:
        return str(decision[0].time) == self.state.get("batch")
