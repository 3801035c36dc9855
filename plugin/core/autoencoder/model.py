"""A trained autoencoder: images to codes, codes to images, and itself to plain arrays."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import torch

from ..errors import InputError
from ..runtime.cluster import on_workers
from ..runtime.devices import (
    choose_device,
    computing_on,
    fastest_dtype,
    on_this_thread,
    pass_slices,
    precision,
    threads_for,
    to_device,
    to_tensor,
)
from ..runtime.progress import Report, silent
from ..runtime.rows import RowFile, Rows
from .networks import Network
from .presets import Architecture


class Autoencoder:
    """A trained network, with NumPy arrays in and out."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network = to_device(network, device)
        self.device = device
        self._exponent = network.architecture.exponent
        # In float32, a stored model gives the same scores on every kind of CPU.
        self._dtype = torch.float32 if device.type == "cpu" else fastest_dtype(device)

    @property
    def image_shape(self) -> tuple[int, ...]:
        """(height, width, channels)."""
        return self._network.architecture.image_shape

    @property
    def code_size(self) -> int:
        return math.prod(self._network.architecture.code_shape)

    def encode(self, images: Rows, report: Report = silent) -> tuple[Rows, np.ndarray]:
        """Encode images, each independently of the others.

        Args:
            images: uint8, shape (n, *image_shape).
            report: Told of progress.

        Returns:
            The codes, shape (n, code_size), and each image's mean squared reconstruction error, shape (n,),
            for pixels in [0, 1].
        """
        if images.shape[1:] != self.image_shape:
            raise InputError(
                f"The images have shape {images.shape[1:]}, but this autoencoder was trained on "
                f"{self.image_shape}. Resize them, or train another."
            )
        codes = RowFile((self.code_size,), np.float32)
        errors = np.empty(len(images), np.float32)
        report("Encoding images", 0.0)
        passes = (images[batch] for batch in pass_slices(images, self.device))
        with on_workers(self.encode_pass, threads_for(self.device)) as encode:
            for pass_codes, pass_errors in encode(passes):
                errors[len(codes) : len(codes) + len(pass_errors)] = pass_errors
                codes.append(pass_codes)
                report("Encoding images", len(codes) / len(images))
        return codes, errors

    @torch.inference_mode()
    def encode_pass(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Do as `encode` does for a few images, here and in one pass through the network."""
        with computing_on(self.device), on_this_thread(), precision(self.device, self._dtype):
            pixels = to_tensor(images, self.device)
            code = self._network.encode(pixels**self._exponent)
            errors = (self._draw(code) - pixels).square().mean((1, 2, 3))
        return code.flatten(1).float().cpu().numpy(), errors.cpu().numpy()

    @torch.inference_mode()
    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Draw codes of shape (m, code_size) as uint8 images of shape (m, *image_shape)."""
        images = np.empty((len(codes), *self.image_shape), np.uint8)
        with computing_on(self.device):
            for batch in pass_slices(images, self.device):
                code = torch.from_numpy(np.array(codes[batch], np.float32)).to(self.device)
                pixels = self._draw(code.unflatten(1, self._network.architecture.code_shape))
                images[batch] = (pixels * 255).round().permute(0, 2, 3, 1).cpu().numpy()
        return images

    def _draw(self, codes: torch.Tensor) -> torch.Tensor:
        return self._network.decode(codes).clamp(0, 1) ** (1 / self._exponent)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give the weights, and under "architecture" the bytes of a JSON description of the layers."""
        description = json.dumps(asdict(self._network.architecture)).encode()
        weights = {name: value.cpu().numpy().copy() for name, value in self._network.state_dict().items()}
        return {"architecture": np.frombuffer(description, np.uint8), **weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], device: str | None = None) -> Autoencoder:
        """Rebuild a model from `to_arrays`, whatever the presets are today. Other arrays are ignored."""
        fields = json.loads(arrays["architecture"].tobytes())
        fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
        network = Network(Architecture(**fields))
        network.load_arrays(arrays)
        chosen = choose_device(device)
        with computing_on(chosen):
            return cls(network, chosen)
