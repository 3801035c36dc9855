"""DINOv2-small, which describes what an image shows, as a whole and patch by patch. This loads torch."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import linear, normalize

from ..runtime.backbones import load_timm, normalised, revision_of
from ..runtime.devices import choose_device, fastest_dtype
from ..runtime.progress import Report
from .passes import in_passes, runtime_of

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PATCH_BLOCKS = [3, 7, 11]  # Early blocks tell of texture and late ones of parts. Their sum beats any one.


class Embedder:
    """Takes uint8 images of shape (n, side, side, 3), whose side is any multiple of 14."""

    def __init__(self, device: str | None, report: Report, revision: str | None = None) -> None:
        self._device = choose_device(device)
        self._dtype = fastest_dtype(self._device)
        model: Any = load_timm(BACKBONE, report, revision=revision, dynamic_img_size=True, weight_init="skip")
        self.revision = revision_of(model)
        self.name = f"{BACKBONE} {self.revision} {self._dtype} {runtime_of(self._device)}"
        self._model = model.requires_grad_(False).to(self._device, self._dtype)
        if (
            self._dtype == torch.float32
            and self._device.type == "cpu"
            and torch.backends.mkldnn.is_available()
        ):
            _use_onednn(self._model)

    def describe(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """Give each image's "embedding", shape (n, 768), and its "patches" in rows, shape (n, cells, 384).

        The embedding is the class token and then the mean of the last patches, each of length 1.
        """
        return in_passes(self._describe, images, self._device)

    @torch.inference_mode()
    def _describe(self, images: np.ndarray) -> dict[str, np.ndarray]:
        blocks = self._model.forward_intermediates(
            normalised(self._model, images, self._device).to(self._dtype),
            PATCH_BLOCKS,
            return_prefix_tokens=True,
            norm=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        last, tokens = blocks[-1]
        embedding = torch.cat([normalize(tokens[:, 0].float()), normalize(last.float().mean(1))], dim=1)
        patches = torch.stack([patches for patches, _ in blocks]).float().sum(0)
        return {"embedding": embedding.cpu().numpy(), "patches": patches.cpu().numpy()}


class _OneDnnLinear(torch.nn.Module):
    """In float32 torch multiplies matrices with MKL, which on AMD's processors is half as fast as oneDNN."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        self._weight, self._bias = weight.to_mkldnn(), bias.to_mkldnn()

    def __reduce__(self) -> tuple[type, tuple[torch.Tensor, ...]]:
        """Tensors in oneDNN's layout cannot be pickled for a cluster."""
        return type(self), (self._weight.to_dense(), self._bias.to_dense())

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return linear(rows.to_mkldnn(), self._weight, self._bias).to_dense()


def _use_onednn(model: torch.nn.Module) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            model.set_submodule(name, _OneDnnLinear(layer.weight, layer.bias))
