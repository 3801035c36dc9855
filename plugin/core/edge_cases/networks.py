"""The networks that describe how images look: a pretrained one, or the dataset's own. This loads torch."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from ..autoencoder.model import Autoencoder
from ..autoencoder.presets import PRESETS
from ..autoencoder.training import train_autoencoder
from ..images import resize, with_channels
from ..runtime.backbones import load_timm, normalised, revision_of
from ..runtime.devices import choose_device, fastest_dtype, to_device
from ..runtime.progress import Report
from ..runtime.rows import Rows
from .passes import in_passes, runtime_of

BACKBONE = "resnet18.a1_in1k"
CELLS_A_CODE = 4  # The fast autoencoder describes each quarter of an image.
OFFLINE = "Or pass features='autoencoder', which trains on your own images and downloads nothing."


class PretrainedNetwork:
    """The stem and first three stages of ResNet-18. Its last stage tells of the subject, not of the image."""

    def __init__(self, device: str | None, report: Report, revision: str | None = None) -> None:
        self._device = choose_device(device)
        self._dtype = fastest_dtype(self._device)
        model = load_timm(BACKBONE, report, OFFLINE, revision, features_only=True, out_indices=(0, 1, 2, 3))
        self.revision = revision_of(model)
        self.name = f"{BACKBONE} {self.revision} {self._dtype} {runtime_of(self._device)}"
        self._model = to_device(model, self._device)
        for layer in model.modules():
            if isinstance(layer, torch.nn.Conv2d):
                # Rounded alike on every device, so that a stored model scores alike on all.
                layer.bfloat16().to(self._dtype)

    def describe(self, thumbnails: np.ndarray) -> dict[str, np.ndarray]:
        """Give the mean and the peak response of each channel, for uint8 of shape (n, height, width, 3)."""
        return in_passes(self._pool, thumbnails, self._device)

    @torch.inference_mode()
    def _pool(self, thumbnails: np.ndarray) -> dict[str, np.ndarray]:
        stages = self._model(normalised(self._model, thumbnails, self._device).bfloat16().to(self._dtype))
        # Averaging in two steps spares a float32 copy of each stage, and loses next to no precision.
        stem, edges, textures, parts = (
            adaptive_avg_pool2d(stage, 8).float().mean((2, 3)) for stage in stages
        )
        peaks = [stage.amax((2, 3)).float() for stage in stages]
        pooled = {"edges": edges, "textures": textures, "other": torch.cat([stem, parts, *peaks], dim=1)}
        return {name: responses.sqrt().cpu().numpy() for name, responses in pooled.items()}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give nothing: the weights stay in the download cache."""
        return {}


class OwnNetwork:
    """An autoencoder that was trained on the dataset."""

    SIZE = PRESETS["fast"].size
    revision = None  # Its weights are stored with the run.

    def __init__(self, model: Autoencoder) -> None:
        self._model = model
        weights = hashlib.sha256(b"".join(array.tobytes() for array in model.to_arrays().values()))
        self.name = f"autoencoder {weights.hexdigest()} {runtime_of(model.device)}"

    @classmethod
    def train(
        cls, images: Rows, seed: int, device: str | None, checkpoint_dir: Path | None, report: Report
    ) -> tuple[OwnNetwork, Sequence[str]]:
        """Train on uint8 images of `SIZE`. Give the network, and what to know before trusting it."""
        training = train_autoencoder(
            images, seed=seed, device=device, checkpoint_dir=checkpoint_dir, report=report
        )
        return cls(training.model), training.notes

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> OwnNetwork:
        return cls(Autoencoder.from_arrays(arrays))

    def describe(self, thumbnails: np.ndarray) -> dict[str, np.ndarray]:
        """Give each image's code and reconstruction error, for uint8 of shape (n, height, width, 3)."""
        return in_passes(self._pool, thumbnails, self._model.device)

    def _pool(self, thumbnails: np.ndarray) -> dict[str, np.ndarray]:
        small = np.array([resize(thumbnail, self.SIZE) for thumbnail in thumbnails])
        codes, errors = self._model.encode_pass(with_channels(small, self._model.image_shape[2]))
        cells = np.sqrt(codes.reshape(len(small), -1, CELLS_A_CODE))
        return {"textures": cells.mean(axis=2), "other": np.log(errors + 1e-6)[:, None]}

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self._model.to_arrays()
