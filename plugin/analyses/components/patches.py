"""PCA and ICA of small patches at full resolution (Alsallakh et al., sections 2.1.2 and 2.1.3)."""

from typing import Annotated

import numpy as np
from fiftyone.core.collections import SampleCollection
from pydantic import Field

from ...core.components.patches import PatchReader, fit_patch_components
from ...core.errors import InputError
from ...core.runtime.progress import Report
from ...figures.pictures import split_poles
from ...runs.declaration import Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import ComponentCount, ComponentMethod, Key, PatchesField, Seed
from ...runs.run import Scoring, readable, reasons_by_id
from ...store.items import Items, first_items, list_items
from ...store.records import Body
from .run import ComponentRun, component_outputs, fitted

SHOWN_SIDE = 48


class PatchRun(ComponentRun):
    """Components of patches. A score is an energy: 0 where the pattern is absent, and 1 on average."""

    def pictures(self) -> np.ndarray:
        # Enlarged here, as a browser would blur so few pixels.
        zoom = SHOWN_SIDE // self.options["patch_size"]
        poles = np.array([split_poles(component) for component in self.components])
        return poles.repeat(zoom, axis=2).repeat(zoom, axis=3)

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        side, per_image, seed = (self.options[name] for name in ("patch_size", "patches_per_image", "seed"))
        reader = PatchReader(items.sources, side, per_image, seed, self.scale)
        energies = reader.energies(self.basis, report=report)
        items, skipped = readable(items, reader)
        return self._scoring(items, energies.T, skipped, reader.scale)


def _check(
    samples: SampleCollection,
    method: str,
    n_components: int | None,
    patch_size: int,
    patches_field: str | None,
) -> Outputs:
    if n_components and n_components > 3 * patch_size**2:
        raise InputError(
            f"n_components={n_components} is too many: a patch of {patch_size}×{patch_size} has at most "
            f"{3 * patch_size**2} values. Lower n_components or raise patch_size."
        )
    meaning = f"{patch_size}×{patch_size} patches: its mean energy, 1 on average"
    return component_outputs(
        "patch", first_items(samples, patches_field).target, method, n_components, meaning
    )


@declared
@checked_by(_check)
def compute_patch_components(
    samples: SampleCollection,
    method: ComponentMethod = "pca",
    n_components: ComponentCount = None,
    patch_size: Annotated[int, Field(ge=2, le=32), Prominent()] = 11,
    *,
    patches_per_image: Annotated[int, Field(ge=16, le=10_000)] = 512,
    fit_images: Annotated[int, Field(ge=1)] = 1000,
    patches_field: PatchesField = None,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> PatchRun:
    """Find the small patterns that the images are made of, and how much of each an image has.

    Args:
        samples: A dataset or view.
        method: PCA finds brightness, colour axes and smooth waves. ICA finds local, oriented edges.
        n_components: How many components to find. By default 15, or fewer if the images give fewer.
        patch_size: The side of a patch in pixels. Match it to the first filters of your model.
        patches_per_image: How many patches to take from each image. More give steadier scores.
        fit_images: The components are found in at most so many images, drawn at random. All are scored.
        patches_field: A field of detections or polylines, to take patches from the objects' crops.
        seed: Chooses the patches, and where ICA starts.
        key: The prefix of the fields. By default patch_pc, or patch_ic for ICA.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold each image's mean squared response, which is 1 on average.
    """
    with new_run(compute_patch_components, locals()) as draft:
        items = list_items(samples, patches_field)
        reader = PatchReader(items.sources, patch_size, patches_per_image, seed)
        held = reader.hold(fit_images, draft.report)
        reasons_by_id(items, reader.skipped)  # Refuses to go on without any.
        basis = fit_patch_components(held.patches, n_components, method, seed, draft.report)
        energies = reader.energies(basis, held, draft.report)
        items, skipped = readable(items, reader)
        details = {"feature_shape": held.patches.shape[1:], "n_patches": len(held.patches)}
        body = Body(details, basis.to_arrays(), skipped, [*reader.notes, *basis.notes], scale=reader.scale)
        return fitted(draft, basis).save_columns(PatchRun, body, items, energies.T)
