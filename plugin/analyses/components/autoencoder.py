"""Components of an autoencoder's codes ("Push it to the Limit", arXiv 1910.02713)."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import plotly.graph_objects as go
from fiftyone.core.collections import SampleCollection
from pydantic import Field as Limits

from ...core.autoencoder.presets import PRESETS
from ...core.components.basis import Basis, check_enough_rows, fit_components
from ...core.images import ImageReader, in_batches, read_thumbnails
from ...core.images.heatmaps import to_heatmap
from ...core.runtime.cache import cache_folder
from ...core.runtime.progress import Report
from ...core.runtime.rows import Rows
from ...figures.components import loss_figure
from ...runs.declaration import Progress, Prominent, checked_by, declared
from ...runs.drafts import Outputs, new_run
from ...runs.options import (
    ComponentMethod,
    Device,
    Key,
    PatchesField,
    Seed,
    Size,
    height_and_width,
    sides_between,
)
from ...runs.run import Scoring, readable
from ...runs.weights import pack_weights, unpack_weights
from ...store.fields import Field
from ...store.heatmaps import MOST_MAPS, heatmap_field, stored_heatmap
from ...store.items import Items, first_items, list_items
from ...store.records import Body
from ...store.tables import Column
from .run import ComponentRun, component_outputs, fitted

if TYPE_CHECKING:
    from ...core.autoencoder.model import Autoencoder

RECONSTRUCTIONS = 8
MAPPED_SHARE = 0.02
MAP_SIDE = 64
MAPS_A_BATCH = 64
END_PERCENTILES = (0.5, 99.5)  # Far enough out to show what a tail looks like, yet among real images.


class AutoencoderRun(ComponentRun):
    """Components of an autoencoder's codes, and each image's reconstruction error."""

    ends = ("the decoded low end", "the decoded high end")

    @property
    def reconstructions(self) -> np.ndarray:
        """Held-out images beside their reconstructions, uint8 of shape (n, 2, height, width, channels)."""
        return self.body.arrays["reconstructions"]

    def pictures(self) -> np.ndarray:
        return self.body.arrays["ends"]

    def loss_figure(self) -> go.Figure:
        """Draw the loss on the training images and on the held-out ones (the paper's Figure A.1)."""
        return loss_figure(*self.body.arrays["losses"])

    def figures(self) -> dict[str, go.Figure]:
        # A decoder can recall a single image, so its pictures do not count as blends.
        return {"Components": self.figure(), **self._score_figures(), "Training": self.loss_figure()}

    def _score(self, samples: SampleCollection, items: Items, report: Report) -> Scoring:
        from ...core.autoencoder.model import Autoencoder  # Loads torch.

        model = Autoencoder.from_arrays(unpack_weights(self.body.arrays))
        height, width, channels = model.image_shape
        reader = ImageReader(items.sources, self.scale)
        pixels = read_thumbnails(reader, (height, width), channels, report=report)
        items, skipped = readable(items, reader)
        codes, errors = model.encode(pixels, report)
        columns: list[Column] = [*self.basis.transform(codes).T, errors]
        if (least := self.body.details.get("mapped_error")) is not None:
            columns.append(_error_maps(model, pixels, codes, errors > least))
        return self._scoring(items, columns, skipped, reader.scale)


def _check(
    samples: SampleCollection, method: str, n_components: int | None, patches_field: str | None
) -> Outputs:
    items = first_items(samples, patches_field)
    check_enough_rows(len(items), n_components)
    meaning = "the autoencoder's codes, in standard deviations"
    error = Field("error", "The autoencoder's mean squared reconstruction error, for pixels from 0 to 1")
    maps = (
        [] if items.target.labels else [heatmap_field("error_map", "Where a high reconstruction error lies")]
    )
    return component_outputs("ae", items.target, method, n_components, meaning, error, *maps)


@declared
@checked_by(_check)
def compute_autoencoder_components(
    samples: SampleCollection,
    method: ComponentMethod = "pca",
    preset: Annotated[Literal["fast", "paper"], Prominent()] = "fast",
    *,
    n_components: Annotated[int | None, Limits(ge=1, le=200)] = None,
    size: Annotated[Size | None, sides_between(8, 2048)] = None,
    max_seconds: Annotated[float | None, Limits(gt=0, allow_inf_nan=False)] = None,
    patches_field: PatchesField = None,
    device: Device = None,
    seed: Seed = 0,
    key: Key = None,
    progress: Progress = None,
) -> AutoencoderRun:
    """Train an autoencoder on the images, and score each on the main directions of its code.

    Args:
        samples: A dataset or view.
        method: PCA finds the largest differences. ICA isolates rare groups.
        preset: Fast takes under a minute on a laptop. Paper is the published network, and wants a GPU.
        n_components: How many components to find. By default 15, or fewer if the images give fewer.
        size: The side, or the height and width, that images are resized to. By default the preset's.
        max_seconds: The time budget for training. By default the preset's.
        patches_field: A field of detections or polylines, to analyse the objects' crops.
        device: Such as cpu or cuda:1. By default a GPU, when there is one.
        seed: Chooses the held-out images, the first weights and the order of training.
        key: The prefix of the fields. By default ae_pc, or ae_ic for ICA.
        progress: Whether to show a progress bar, or a function to report to.

    Returns:
        The saved run. Its fields hold the scores, in standard deviations, and the reconstruction error.
    """
    with new_run(compute_autoencoder_components, locals()) as draft:
        items, report = list_items(samples, patches_field), draft.report
        reader = ImageReader(items.sources)
        pixels = read_thumbnails(reader, height_and_width(size or PRESETS[preset].size), report=report)
        items, skipped = readable(items, reader)
        check_enough_rows(len(items), n_components)

        from ...core.autoencoder.training import train_autoencoder  # Loads torch.

        training = train_autoencoder(
            pixels,
            preset,
            max_seconds=max_seconds,
            seed=seed,
            device=device,
            checkpoint_dir=cache_folder("checkpoints"),
            report=report,
        )
        codes, errors = training.model.encode(pixels, report)
        basis = fit_components(codes, n_components, method, seed, report)
        scores = basis.transform(codes)
        arrays = {
            **basis.to_arrays(),
            **pack_weights(training.model.to_arrays()),
            "ends": _decode_ends(training.model, basis, scores),
            "reconstructions": _reconstruct(training.model, pixels, codes, training.held_out),
            "losses": np.array([training.epochs, training.training_loss, training.held_out_loss]),
        }
        notes = [*reader.notes, *training.notes, *basis.notes]
        body = Body({"feature_shape": codes.shape[1:]}, arrays, skipped, notes, scale=reader.scale)
        columns: list[Column] = [*scores.T, errors]
        if not items.target.labels:
            least = float(np.quantile(errors, 1 - min(MAPPED_SHARE, MOST_MAPS / len(errors))))
            body.details["mapped_error"] = least
            columns.append(_error_maps(training.model, pixels, codes, errors > least))
        return fitted(draft, basis).save_columns(AutoencoderRun, body, items, columns)


def _error_maps(model: Autoencoder, images: Rows, codes: Rows, is_wanted: np.ndarray) -> list[Any]:
    """Give a heatmap of the squared error for some images, and None for the others."""
    maps: list[Any] = [None] * len(images)
    for batch in in_batches(np.flatnonzero(is_wanted).tolist(), MAPS_A_BATCH):
        differences = model.decode(codes[np.array(batch)]).astype(np.float32) - images[np.array(batch)]
        for position, squares in zip(batch, np.square(differences).mean(axis=3), strict=True):
            maps[position] = stored_heatmap(to_heatmap(squares, MAP_SIDE))
    return maps


def _decode_ends(model: Autoencoder, basis: Basis, scores: np.ndarray) -> np.ndarray:
    """Decode the mean code, moved along each component to its low and its high end."""
    ends = np.percentile(scores, END_PERCENTILES, axis=0).T
    codes = basis.mean + ends[:, :, None] * basis.patterns[:, None]
    return model.decode(codes.reshape(ends.size, -1)).reshape(*ends.shape, *model.image_shape)


def _reconstruct(model: Autoencoder, images: Rows, codes: Rows, held_out: np.ndarray) -> np.ndarray:
    shown = held_out[:: max(1, len(held_out) // RECONSTRUCTIONS)][:RECONSTRUCTIONS]
    return np.stack([images[shown], model.decode(codes[shown])], axis=1)
