"""Turning items into vectors: from a field, a timm model or a FiftyOne model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection
from fiftyone.core.utils import iter_batches

from ...core.errors import InputError
from ...core.images import ImageReader, IntensityScale, resize, with_channels
from ...core.runtime.progress import Report
from ...core.runtime.rows import RowFile
from ...store.internals import root_dataset
from ...store.items import Items
from ...store.targets import Target
from ...store.vectors import has_attribute, read_vectors, vector_fields
from ..zoo import is_zoo_name, load_zoo_model

IMAGES_A_PASS = 32
NO_VECTOR = "It has no embedding, or one that is not finite. Compute its embedding."


class Embeddings(NamedTuple):
    """The vectors of the items that have one, and why each other item, by position, has none."""

    vectors: RowFile
    skipped: dict[int, str]
    scale: IntensityScale | None = None
    revision: str | None = None
    """The commit of a timm model's weights."""


def source_kind(samples: SampleCollection, target: Target, source: str | fo.Model) -> str:
    """Tell a "field" from a "timm" name, a "zoo" name and a loaded "model", or refuse."""
    if not isinstance(source, str):
        return "model"
    fields = vector_fields(samples, target)
    if source in fields or has_attribute(root_dataset(samples), target, source):
        return "field"

    from ...core.runtime.backbones import is_timm_name  # Loads torch.

    if is_timm_name(source):
        return "timm"
    if is_zoo_name(source):
        return "zoo"
    raise InputError(
        f"'{source}' is not a field of vectors, a timm model or a FiftyOne zoo model. "
        f"Choose one such as: {', '.join([*fields, 'resnet18'])}."
    )


def embed(
    samples: SampleCollection,
    items: Items,
    source: Any,
    kind: str,
    scale: IntensityScale | None,
    report: Report,
    revision: str | None = None,
) -> Embeddings:
    """Give each item its vector. To match an earlier run, pass its `scale` and `revision`."""
    if kind == "field":
        report("Reading embeddings", 0.0)
        return _gather(read_vectors(root_dataset(samples), items, source), len(items), report)
    report("Loading the model", 0.0)
    reader = ImageReader(items.sources, scale)
    model = _timm_model(source, revision, report) if kind == "timm" else _fiftyone_model(source)
    with model as (size, forward, revision):
        images = reader.map(
            lambda picture: with_channels(resize(picture.pixels, size) if size else picture.pixels, 3),
            min_size=size,
            report=lambda _, done: report("Embedding images", done),
        )
        vectors = (
            vector.ravel()
            for batch in iter_batches(images, IMAGES_A_PASS if size else 1)
            for vector in forward(batch)
        )
        gathered = _gather(vectors)
    kept = reader.kept
    skipped = reader.skipped | {int(kept[index]): why for index, why in gathered.skipped.items()}
    return Embeddings(gathered.vectors, skipped, reader.scale, revision)


def _gather(vectors: Iterable[np.ndarray | None], count: int = 0, report: Report | None = None) -> Embeddings:
    rows, skipped = RowFile((0,), np.float32), {}
    for position, vector in enumerate(vectors):
        if vector is None or not vector.size or not np.isfinite(vector).all():
            skipped[position] = NO_VECTOR
            continue
        if not len(rows):
            rows = RowFile(vector.shape, np.float32)
        if vector.shape != rows.shape[1:]:
            raise InputError(
                f"The embeddings differ in length: {rows.shape[1]} and {vector.size}. "
                "Compute them all with one model."
            )
        rows.append(vector[None])
        if report:
            report("Reading embeddings", position / count)
    return Embeddings(rows, skipped)


class Embedder(NamedTuple):
    """A loaded model: the size that it needs, if any, what embeds a batch, and the commit of its weights."""

    size: tuple[int, int] | None
    forward: Callable[[Any], np.ndarray]
    revision: str | None = None


@contextmanager
def _timm_model(name: str, revision: str | None, report: Report) -> Iterator[Embedder]:
    import torch

    from ...core.runtime.backbones import input_size, load_timm, normalised, revision_of
    from ...core.runtime.devices import choose_device, computing_on, fastest_dtype, precision, to_device

    device = choose_device()
    model = to_device(load_timm(name, report, revision=revision, num_classes=0), device)
    with computing_on(device), precision(device, fastest_dtype(device)), torch.inference_mode():
        yield Embedder(
            input_size(model),
            lambda images: model(normalised(model, np.array(images), device)).float().cpu().numpy(),
            revision_of(model),
        )


@contextmanager
def _fiftyone_model(source: Any) -> Iterator[Embedder]:
    model = load_zoo_model(source) if isinstance(source, str) else source
    if not model.has_embeddings:
        raise InputError(f"This {type(model).__name__} gives no embeddings. Choose a model that does.")
    with model:
        yield Embedder(None, lambda images: np.array([model.embed(image) for image in images]))
