"""Taking image files through the embedder: a look at all, a closer one at the suspects, and heatmaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..images import ImageReader, IntensityScale, Source, in_batches
from ..runtime.progress import Report
from ..runtime.threads import map_in_threads
from . import heatmaps
from .content_model import SUSPECT_SHARE, ContentModel, ContentScores
from .contents import CLOSE_SIDE, SIDE, Contents, Describer, read_contents
from .model import check_enough_images, draw_sample
from .stamps import EXAMPLES, text_patch

FEWEST_SUSPECTS = 8  # The median of fewer would say too little of how the two sizes differ.
MAPS_A_BATCH = 16


@dataclass(frozen=True)
class Inspection:
    """Reads some sources. One that can no longer be read counts as ordinary."""

    sources: Sequence[Source]
    scale: IntensityScale | None
    embedder: Describer
    report: Report

    def fit(self, labels: np.ndarray, sample: np.ndarray, seed: int) -> tuple[ContentModel, ContentScores]:
        """Learn from the sources at the positions `sample`, and judge all. `labels` gives classes, or -1."""
        contents, read = self._read_all()
        check_enough_images(len(read))
        examples = self._reader(read[draw_sample(len(read), seed, EXAMPLES)])
        text = text_patch(examples, self.embedder, self._reporting("Learning what the images show"))
        model = ContentModel.fit(contents, np.flatnonzero(np.isin(read, sample)), labels[read], text, seed)
        scores = model.judge(contents, labels[read], self.report).spread(read, len(self.sources))
        if SUSPECT_SHARE * len(read) >= FEWEST_SUSPECTS:
            cutoff = float(np.quantile(scores.subjects, 1 - SUSPECT_SHARE))
            suspects, closer = self._look_closer(model, np.flatnonzero(scores.subjects > cutoff))
            model = model.with_second_look(cutoff, scores.subjects[suspects], closer)
            scores.subjects[suspects] = model.second_look.revise(closer)
        return model, scores

    def judge(self, model: ContentModel, labels: np.ndarray) -> ContentScores:
        """Judge the sources with a model that was fitted earlier."""
        contents, read = self._read_all()
        scores = model.judge(contents, labels[read], self.report).spread(read, len(self.sources))
        suspects, closer = self._look_closer(
            model, np.flatnonzero(scores.subjects > model.second_look.cutoff)
        )
        scores.subjects[suspects] = model.second_look.revise(closer)
        return scores

    def heatmaps(
        self, model: ContentModel, positions: np.ndarray, is_stamp: np.ndarray
    ) -> dict[int, np.ndarray]:
        """Show where the stamp, or else the spot, of each of some sources is. `is_stamp` is for all."""
        reader, size = self._reader(positions), (CLOSE_SIDE, CLOSE_SIDE)
        prepared = reader.map(heatmaps.prepare, min_size=size, report=self._reporting("Drawing heatmaps"))

        def draw(batch: list[tuple[int, np.ndarray, np.ndarray]]) -> list[tuple[int, np.ndarray]]:
            rows, images, contrasts = map(np.array, zip(*batch, strict=True))
            maps = heatmaps.draw_maps(model, self.embedder, images, contrasts, is_stamp[positions[rows]])
            return list(zip(positions[rows].tolist(), maps, strict=True))

        return dict(chain.from_iterable(map_in_threads(draw, in_batches(prepared, MAPS_A_BATCH))))

    def _read_all(self) -> tuple[Contents, np.ndarray]:
        reader = ImageReader(self.sources, self.scale)
        return read_contents(
            reader, self.embedder, SIDE, self._reporting("Seeing what images show")
        ), reader.kept

    def _look_closer(self, model: ContentModel, suspects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reader = self._reader(suspects)
        contents = read_contents(reader, self.embedder, CLOSE_SIDE, self._reporting("Taking a closer look"))
        return suspects[reader.kept], model.judge_subjects(contents)

    def _reader(self, positions: np.ndarray) -> ImageReader:
        return ImageReader([self.sources[position] for position in positions], self.scale)

    def _reporting(self, stage: str) -> Report:
        return lambda _, done: self.report(stage, done)
