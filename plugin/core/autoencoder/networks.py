"""The layers of the encoder and the decoder."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from .presets import Architecture


class Network(nn.Module):
    """A convolutional autoencoder for tones: pixels in [0, 1], to the architecture's exponent.

    Tones have shape (n, channels, height, width). The decoder predicts their difference from the mean
    image, in units of the dataset's spread. So one learning rate suits faint scans and vivid photos, and
    an untrained network answers with the mean image.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, architecture: Architecture) -> None:
        """Lay out the layers without weights, which come from `initialize` or `load_arrays`."""
        super().__init__()
        self.architecture = architecture
        height, width, channels = architecture.image_shape
        # Layers on a real device would draw their weights from torch's global generator.
        with torch.device("meta"):
            self.encoder = _encoder(architecture)
            self.decoder = _decoder(architecture)
            self.register_buffer("mean", torch.empty(channels, height, width))
            self.register_buffer("spread", torch.empty(()))
        self.to_empty(device="cpu")

    @torch.no_grad()
    def initialize(self, sample: np.ndarray, seed: int) -> None:
        """Draw the first weights, and take the mean and the spread from a sample of uint8 images."""
        tone_of = (np.arange(256) / 255) ** self.architecture.exponent
        mean = sum(tone_of[image] for image in sample) / len(sample)
        variance = np.mean([np.square(tone_of[image] - mean).mean() for image in sample])
        self.mean.copy_(torch.tensor(mean).permute(2, 0, 1))
        self.spread.fill_(variance**0.5)
        generator = torch.Generator().manual_seed(seed)
        convolutions = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        for layer in convolutions:
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="linear", generator=generator)
            if layer.bias is not None:
                layer.bias.zero_()
        convolutions[-1].weight.zero_()
        for norm in self.modules():
            if isinstance(norm, nn.GroupNorm):
                norm.reset_parameters()

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})

    def encode(self, tones: Tensor) -> Tensor:
        """Give codes of shape (n, *architecture.code_shape)."""
        _, rows, columns = self.architecture.code_shape
        stride = self.architecture.stride
        # One offset and scale for all pixels, so that a feature looks the same anywhere in the image.
        variance, level = torch.var_mean(self.mean, correction=0)
        scale = (variance + self.spread**2).sqrt()
        # Where the images are nearly alike, as from a fixed camera, what they share would drown the rest.
        standard = (self.mean - level) / scale + (tones - self.mean) / scale.minimum(2 * self.spread)
        return self.encoder(_reflect(standard, rows * stride, columns * stride))

    def decode(self, codes: Tensor) -> Tensor:
        height, width, _ = self.architecture.image_shape
        return self.decoder(codes)[..., :height, :width].float() * self.spread + self.mean

    def forward(self, tones: Tensor) -> Tensor:
        return self.decode(self.encode(tones))


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _encoder(architecture: Architecture) -> nn.Sequential:
    patch, widths = architecture.patch, architecture.widths
    folded = architecture.image_shape[2] * patch**2
    layers = [nn.PixelUnshuffle(patch), *_convolution(architecture, folded, widths[0])]
    for narrow, wide in pairwise(widths):
        layers += [*_convolution(architecture, narrow, wide, stride=2), *_blocks(architecture, wide)]
    if architecture.pool > 1:
        layers.append(nn.AvgPool2d(architecture.pool))
    return nn.Sequential(*layers)


def _decoder(architecture: Architecture) -> nn.Sequential:
    patch, widths = architecture.patch, architecture.widths
    layers: list[nn.Module] = []
    if architecture.pool > 1:
        layers += [
            nn.Upsample(scale_factor=architecture.pool),
            *_convolution(architecture, widths[-1], widths[-1]),
        ]
    for wide, narrow in pairwise(reversed(widths)):
        layers.append(nn.Upsample(scale_factor=2, mode="bilinear"))
        layers += [*_convolution(architecture, wide, narrow), *_blocks(architecture, narrow)]
    folded = architecture.image_shape[2] * patch**2
    return nn.Sequential(*layers, nn.Conv2d(widths[0], folded, 3, padding=1), nn.PixelShuffle(patch))


def _convolution(architecture: Architecture, inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    normed = architecture.instance_norm
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=not normed)
    # One group a channel is instance norm, and unlike InstanceNorm2d it keeps tensors channels-last.
    norm = [nn.GroupNorm(outputs, outputs)] if normed else []
    return [convolution, *norm, nn.ReLU(inplace=True)]


def _blocks(architecture: Architecture, width: int) -> list[nn.Module]:
    return [
        _Residual(*_convolution(architecture, width, width), *_convolution(architecture, width, width))
        for _ in range(architecture.blocks)
    ]


def _reflect(images: Tensor, height: int, width: int) -> Tensor:
    """Pad at the bottom and the right by reflection, repeatedly if the image is smaller than its padding."""
    for axis, padded in ((2, height), (3, width)):
        side = images.shape[axis]
        if side < padded:
            positions = np.pad(np.arange(side), (0, padded - side), mode="reflect")
            images = images.index_select(axis, torch.from_numpy(positions).to(images.device))
    return images
