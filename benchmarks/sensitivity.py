"""Sensitivity, from the call to indexed fields, beside one `apply_model` for each perturbation."""

from collections.abc import Iterator

import fiftyone as fo
import numpy as np
import timm
from fiftyone.utils.torch import ClassifierOutputProcessor, TorchImageModel, TorchImageModelConfig
from PIL import Image

import eigenlens as el
from eigenlens.plugin.core.model.perturbations import PERTURBATIONS
from eigenlens.plugin.core.runtime.backbones import load_timm

from ._harness import against, dataset_of, images_in, measure, pack

MODEL = "resnet18.a1_in1k"
COUNT = 100


def plain_script(dataset: fo.Dataset, batch_size: int | None = None) -> None:
    """Put each perturbation before timm's own transform. It computes no accuracy, drop or hierarchy."""
    network = load_timm(MODEL)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    for name, perturbation in PERTURBATIONS.items():
        config = {
            "model": network,
            "transforms": lambda image, change=perturbation.apply: transform(
                Image.fromarray(change(np.asarray(image)))
            ),
            "ragged_batches": False,
            "classes": timm.data.ImageNetInfo().label_names(),
            "output_processor_cls": ClassifierOutputProcessor,
        }
        dataset.apply_model(
            TorchImageModel(TorchImageModelConfig(config)), name, batch_size=batch_size, progress=False
        )


def run() -> Iterator[str]:
    """Time both in float32 on a part of ImageNet."""
    paths = images_in(pack("imagenet"))[:: 1000 // COUNT]
    ours = dataset_of(paths)
    ours.set_values("ground_truth", [fo.Classification(label=path.name[:9]) for path in paths])
    plain, batched = ours.clone(), ours.clone()
    compute = el.compute_sensitivity
    compute(ours.limit(2).clone(), MODEL)  # So that neither pays for the imports or the download.
    work, cost = f"{COUNT} photos, 9 versions of each, ResNet-18", measure(lambda: compute(ours, MODEL))
    yield against(work, cost, "apply_model for each", measure(lambda: plain_script(plain)))
    yield against(work, cost, "the same with batch_size=16", measure(lambda: plain_script(batched, 16)))
