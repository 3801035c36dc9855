"""Where a classifier looks, through Captum. Importing this loads torch."""

from collections.abc import Callable

import numpy as np
import torch
from captum.attr import LayerGradCam, Occlusion, Saliency

from ..errors import InputError
from ..runtime.devices import to_tensor
from .networks import Network

OCCLUSION_STEPS = 8
OCCLUDED_A_PASS = 16


def pooling_layer(network: Network) -> torch.nn.Module | None:
    """Find the global pooling that ends a convolutional network. Its input is what Grad-CAM weighs."""
    kinds = torch.nn.AdaptiveAvgPool2d | torch.nn.AdaptiveMaxPool2d
    return next((part for part in reversed(list(network.module.modules())) if isinstance(part, kinds)), None)


def grad_cam(network: Network, images: np.ndarray, targets: list[int]) -> np.ndarray:
    """Weigh the last feature maps. Like the next two, it maps each of (n, height, width, 3) images."""
    layer = pooling_layer(network)
    if layer is None:
        raise InputError(
            "Grad-CAM needs a convolutional network with an AdaptiveAvgPool2d, and this one has none. "
            "Use method='gradients' or 'occlusion'."
        )
    inputs = to_tensor(images, network.device).requires_grad_()
    method = LayerGradCam(network.logits, layer)
    return _maps(method.attribute(inputs, targets, attribute_to_layer_input=True, relu_attributions=True))


def gradients(network: Network, images: np.ndarray, targets: list[int]) -> np.ndarray:
    """Measure how much each pixel moves the target's logit."""
    inputs = to_tensor(images, network.device).requires_grad_()
    return _maps(Saliency(network.logits).attribute(inputs, targets))


def occlusion(
    probabilities: Callable[[list[np.ndarray]], np.ndarray], images: np.ndarray, targets: list[int]
) -> np.ndarray:
    """Slide a grey square over each image, and map the loss of confidence. This needs no gradient."""

    def log_odds(inputs: torch.Tensor) -> torch.Tensor:
        # A confident model's probability hardly moves, and its odds do.
        pixels = inputs.permute(0, 2, 3, 1).to(torch.uint8).contiguous().numpy()
        return torch.from_numpy(probabilities(list(pixels))).logit(eps=1e-7)

    stride = [-(-side // OCCLUSION_STEPS) for side in images.shape[1:3]]
    window = [min(2 * step, side) for step, side in zip(stride, images.shape[1:3], strict=True)]
    inputs = torch.from_numpy(images).permute(0, 3, 1, 2).float()
    losses = Occlusion(log_odds).attribute(
        inputs, (3, *window), (3, *stride), 128, targets, perturbations_per_eval=OCCLUDED_A_PASS
    )
    return _maps(losses)


def _maps(attributions: torch.Tensor) -> np.ndarray:
    return attributions.detach().clamp(min=0).mean(dim=1).float().cpu().numpy()
