"""PCA and ICA of whole images or object crops (Alsallakh et al., sections 2.1.1 and 2.1.3)."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.components.basis import Independence, check_enough_rows, fit_components
from ...core.components.explanations import STABLE, share_explained
from ...core.errors import InputError
from ...core.images import ImageReader, Reads, Source, read_alone, thumbnails_of
from ...core.runtime.progress import Report
from ...figures.pictures import split_poles
from ...runs.declaration import Progress, declared, reads_images, reporting
from ...runs.keys import new_header
from ...runs.options import (
    ComponentCount,
    ComponentMethod,
    Key,
    PatchesField,
    Seed,
    Size,
    height_and_width,
    sides_between,
)
from ...runs.run import Scoring, readable
from ...store.items import Items, list_items
from ...store.records import Body
from ...store.runs import check_can_save
from .run import ComponentRun, component_fields, default_key


class EigenimageRun(ComponentRun):
    """Components of pixels."""

    def pictures(self) -> np.ndarray:
        return np.array([split_poles(component) for component in self.components])

    def doubts(
        self, scores: np.ndarray, sources: Sequence[Source], their_scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Also repeat the analysis at twice the size, as section 2.1.1 advises."""
        height, width, channels = self.body.details["feature_shape"]
        explained = []
        try:
            for size in [(height, width), (2 * height, 2 * width)]:
                reader = ImageReader(sources, self.scale)
                pixels = read_alone(thumbnails_of(reader, size, channels))
                refitted = fit_components(pixels, len(self.fields)).transform(pixels)
                explained.append(share_explained(their_scores[reader.kept], refitted))
        except InputError:  # Too few of the files can still be read.
            return super().doubts(scores, sources, their_scores)
        lost = explained[1] < STABLE**2 * explained[0]
        return super().doubts(scores, sources, their_scores) | {"is not found at twice the size": lost}

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        height, width, channels = self.body.details["feature_shape"]
        reader = ImageReader(items.sources, self.scale)
        pixels = read_alone(thumbnails_of(reader, (height, width), channels), report)
        items, skipped = readable(items, reader)
        return self._scoring(items, self.basis.transform(pixels).T, skipped, reader.scale)


@declared
@reads_images
def compute_eigenimages(
    samples: SampleCollection,
    method: ComponentMethod = "pca",
    n_components: ComponentCount = 15,
    size: Annotated[Size, sides_between(2, 256)] = 40,
    *,
    patches_field: PatchesField = None,
    independent: Independence = "auto",
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> Reads[EigenimageRun]:
    """Find the main ways in which the images' pixels differ, and score each image on them.

    Args:
        samples: A dataset or view.
        method: PCA finds the largest differences. ICA finds rarer and more local ones.
        n_components: How many components to find.
        size: The side, or the height and width, that images are resized to.
        patches_field: A field of detections or polylines, to analyse the objects' crops.
        independent: What ICA makes independent. Scores isolate rare groups and need many images; pixels give
            local features. Auto decides from the data.
        seed: Chooses where ICA starts.
        key: The prefix of the fields. By default pixel_pc, or pixel_ic for ICA.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold the scores, in standard deviations.
    """
    items = list_items(samples, patches_field)
    check_enough_rows(len(items), n_components)
    options = dict(method=method, n_components=n_components, size=size, independent=independent, seed=seed)
    header = new_header(
        samples, compute_eigenimages, items.target, key, default_key("pixel", method), **options
    )
    fields = component_fields(header, "the pixels, in standard deviations")
    check_can_save(samples, header, {items.target: fields})

    with reporting(progress) as report:
        reader = ImageReader(items.sources)
        pixels = yield from thumbnails_of(reader, height_and_width(size))
        items, skipped = readable(items, reader)
        basis = fit_components(pixels, n_components, method, seed, report, independent)
        notes = [*reader.notes, *basis.notes, *_too_few_images(pixels.shape)]
        body = Body(
            {"feature_shape": pixels.shape[1:]}, basis.to_arrays(), skipped, notes, scale=reader.scale
        )
        scores = basis.transform(pixels).T
        return EigenimageRun.save_columns(samples, header, body, items, fields, scores, report)


def _too_few_images(shape: tuple[int, ...]) -> list[str]:
    count, height, width, channels = shape
    if count >= height * width * channels:
        return []
    side = math.isqrt(count // channels)
    smaller = f", or size={side} or less" if side >= 8 else ""
    return [
        f"{count:,} images are too few for stable components at {height}×{width}, which has "
        f"{height * width * channels:,} values. The later components may be noise. Use more images{smaller}."
    ]
