"""Torch classifiers and detectors behind plain arrays. Importing this loads torch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import ImageNetInfo, create_transform, infer_imagenet_subset

from ..errors import InputError
from ..images import resize, with_channels
from ..runtime.backbones import input_size, load_timm, revision_of
from ..runtime.devices import choose_device, computing_on, fastest_layout, to_device, to_tensor
from ..runtime.progress import Report
from .classes import Classes

DEFAULT_SIZE = (224, 224)
LONGEST = 16  # Times the shorter side.
PIXELS_A_PASS = {"cpu": 1 << 18}  # Few enough to stay in the cache.
PIXELS_A_GPU_PASS = 1 << 22


def timm_classes(model: str | torch.nn.Module) -> Classes | None:
    """Name the outputs of a timm model, loaded or not, if its configuration tells them."""
    if isinstance(model, str):
        try:
            config = vars(timm.get_pretrained_cfg(model.removeprefix("timm/"), allow_unregistered=False))
        except RuntimeError as error:
            raise InputError(
                f"timm has no pretrained model '{model}'. Give one such as resnet18.a1_in1k: see "
                "timm.list_pretrained(). In Python, a torch module or a FiftyOne model will do too."
            ) from error
    elif hasattr(model, "pretrained_cfg"):
        config = {**vars(model)["pretrained_cfg"], "num_classes": getattr(model, "num_classes", 0)}
    else:
        return None
    if config.get("label_names"):
        return Classes(config["label_names"])
    if subset := infer_imagenet_subset(config):
        imagenet = ImageNetInfo(subset)
        return Classes(list(imagenet.label_descriptions()), imagenet.label_names())
    return None


class Network:
    """A classifier of RGB images from 0 to 1. One from timm gets its own size, crop and normalisation."""

    def __init__(
        self,
        module: torch.nn.Module,
        size: tuple[int, int] | None,
        layout: torch.memory_format,
        revision: str | None,
    ) -> None:
        self.module, self.device, self.revision = module, device_of(module), revision
        self._config: Mapping[str, Any] = getattr(module, "pretrained_cfg", {})
        self.size = size or (input_size(module) if self._config else DEFAULT_SIZE)
        cropping = {name: self._config.get(name) for name in ("crop_pct", "crop_mode", "interpolation")}
        given = {name: value for name, value in cropping.items() if value}
        self._crop = create_transform((3, *self.size), use_prefetcher=True, **given)  # Gives uint8.
        self._layout = layout
        self._mean, self._spread = (
            torch.tensor(self._config.get(name, [default]), device=self.device).reshape(-1, 1, 1)
            for name, default in [("mean", 0.0), ("std", 1.0)]
        )

    def frame(self, pixels: np.ndarray, whole: bool = False) -> np.ndarray:
        """Bring an image to the network's size, by timm's centre crop unless it is wanted `whole`."""
        if whole or not self._config:
            return with_channels(resize(pixels, self.size), 3)
        # timm scales before it crops, which would take gigabytes for a sliver.
        spare_rows, spare_columns = (
            max(side - LONGEST * min(pixels.shape[:2]), 0) // 2 for side in pixels.shape[:2]
        )
        middle = pixels[spare_rows : -spare_rows or None, spare_columns : -spare_columns or None]
        cropped = self._crop(Image.fromarray(with_channels(middle, 3)))
        return np.ascontiguousarray(np.asarray(cropped).transpose(1, 2, 0))

    def logits(self, images: torch.Tensor) -> torch.Tensor:
        """Classify images of shape (n, 3, height, width)."""
        inputs = ((images - self._mean) / self._spread).contiguous(memory_format=self._layout)
        try:
            outputs = self.module(inputs)
        except torch.OutOfMemoryError, MemoryError:
            raise
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"The model failed on float32 RGB images of shape {tuple(inputs.shape)}: {error} "
                "Set size, or wrap the model in one that takes these."
            ) from error
        logits = outputs.get("logits") if isinstance(outputs, Mapping) else outputs
        if not isinstance(logits, torch.Tensor) or logits.ndim != 2:
            raise InputError("The model must return logits of shape (images, classes). Choose a classifier.")
        # A binary classifier may have a single logit, for its second class.
        return torch.nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits

    def probabilities(self, images: list[np.ndarray]) -> np.ndarray:
        """Classify uint8 RGB images, stretching any that are not of the network's size."""
        batch = np.array([resize(image, self.size) for image in images])
        step = max(1, PIXELS_A_PASS.get(self.device.type, PIXELS_A_GPU_PASS) // (self.size[0] * self.size[1]))
        with torch.inference_mode():
            logits = [self.logits(part) for part in to_tensor(batch, self.device).split(step)]
            return torch.cat(logits).float().softmax(dim=1).cpu().numpy()


@contextmanager
def opened(model: str | torch.nn.Module, size: tuple[int, int] | None, report: Report) -> Iterator[Network]:
    """Load a timm model by name, or borrow a module."""
    if isinstance(model, str):
        device = choose_device()
        module, layout = to_device(load_timm(model, report), device), fastest_layout(device)
    else:
        # A user's module is left as it is: one that calls `view` would fail on channels-last.
        module, layout = model, torch.contiguous_format
    with evaluating(module):
        yield Network(module, size, layout, revision_of(module) if isinstance(model, str) else None)


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Switch dropout and batch statistics off, and leave the module as it was found."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with computing_on(device_of(module)):
            yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def device_of(module: torch.nn.Module) -> torch.device:
    """Tell where a module's weights are."""
    return next(module.parameters(), torch.empty(0)).device


def detections(module: torch.nn.Module, image: np.ndarray, outputs: list[int]) -> np.ndarray:
    """Run a detector of torchvision's kind, as a `positions.Detect` for some of its classes."""
    with torch.inference_mode():
        result = module(to_tensor(image[None], device_of(module)).contiguous())
    if not (isinstance(result, list | tuple) and isinstance(result[0], Mapping) and "boxes" in result[0]):
        raise InputError(
            "The module must return what torchvision's detectors do: for each image, a dict of boxes, labels "
            "and scores. Wrap it in one that does, or pass a FiftyOne model."
        )
    boxes, labels, scores = (result[0][name].cpu().numpy() for name in ("boxes", "labels", "scores"))
    found = np.column_stack([boxes.reshape(-1, 4) / np.tile(image.shape[1::-1], 2), scores])
    return found[np.isin(labels, outputs)]
