"""PCA and ICA of whole images or object crops (Alsallakh et al., sections 2.1.1 and 2.1.3)."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from fiftyone.core.collections import SampleCollection

from ...core.components.basis import Independence, check_enough_rows, fit_components
from ...core.components.explanations import STABLE, share_explained
from ...core.errors import InputError
from ...core.images import ImageReader, Source, read_thumbnails
from ...core.runtime.progress import Report
from ...figures.pictures import split_poles
from ...runs.declaration import Progress, checked_by, declared
from ...runs.drafts import Outputs, new_run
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
from ...store.items import Items, first_items, list_items
from ...store.records import Body
from .run import ComponentRun, component_outputs, fitted

USUAL_SIDE = 40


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
                pixels = read_thumbnails(reader, size, channels)
                refitted = fit_components(pixels, len(self.fields)).transform(pixels)
                explained.append(share_explained(their_scores[reader.kept], refitted))
        except InputError:  # Too few of the files can still be read.
            return super().doubts(scores, sources, their_scores)
        lost = explained[1] < STABLE**2 * explained[0]
        return super().doubts(scores, sources, their_scores) | {"is not found at twice the size": lost}

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        height, width, channels = self.body.details["feature_shape"]
        reader = ImageReader(items.sources, self.scale)
        pixels = read_thumbnails(reader, (height, width), channels, report=report)
        items, skipped = readable(items, reader)
        return self._scoring(items, self.basis.transform(pixels).T, skipped, reader.scale)


def _check(
    samples: SampleCollection, method: str, n_components: int | None, patches_field: str | None
) -> Outputs:
    items = first_items(samples, patches_field)
    check_enough_rows(len(items), n_components)
    return component_outputs(
        "pixel", items.target, method, n_components, "the pixels, in standard deviations"
    )


@declared
@checked_by(_check)
def compute_eigenimages(
    samples: SampleCollection,
    method: ComponentMethod = "pca",
    n_components: ComponentCount = None,
    size: Annotated[Size, sides_between(2, 256)] = USUAL_SIDE,
    *,
    patches_field: PatchesField = None,
    independent: Independence = "auto",
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> EigenimageRun:
    """Find the main ways in which the images' pixels differ, and score each image on them.

    Args:
        samples: A dataset or view.
        method: PCA finds the largest differences. ICA finds rarer and more local ones.
        n_components: How many components to find. By default 15, or fewer if the images give fewer.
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
    with new_run(compute_eigenimages, locals()) as draft:
        items = list_items(samples, patches_field)
        reader = ImageReader(items.sources)
        pixels = read_thumbnails(reader, height_and_width(size), report=draft.report)
        items, skipped = readable(items, reader)
        basis = fit_components(pixels, n_components, method, seed, draft.report, independent)
        notes = [*reader.notes, *basis.notes, *_too_few_images(pixels.shape)]
        body = Body(
            {"feature_shape": pixels.shape[1:]}, basis.to_arrays(), skipped, notes, scale=reader.scale
        )
        return fitted(draft, basis).save_columns(EigenimageRun, body, items, basis.transform(pixels).T)


def _too_few_images(shape: tuple[int, ...]) -> list[str]:
    """Doubt a size that the user raised. At any size, `explain` tests each component's stability."""
    count, height, width, channels = shape
    if count >= height * width * channels or height * width <= USUAL_SIDE**2:
        return []
    side = max(math.isqrt(count // channels), USUAL_SIDE)
    return [
        f"{count:,} images are too few for stable components at {height}×{width}, which has "
        f"{height * width * channels:,} values. The later components may be noise. Use more images, or "
        f"size={side} or less."
    ]
