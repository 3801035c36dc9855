"""Pretrained networks from timm. Importing this loads torch."""

import logging
from typing import Any

import huggingface_hub
import numpy as np
import timm
import torch

from .devices import to_tensor
from .errors import DownloadError, InputError
from .progress import Report, silent

logger = logging.getLogger("eigenlens")

WEIGHTS = "model.safetensors"


def is_timm_name(name: str) -> bool:
    """Tell whether timm knows a model such as "resnet18" or "timm/resnet18.a1_in1k"."""
    return timm.is_model(name.removeprefix("timm/"))


def load_timm(name: str, report: Report = silent, remedy: str = "", **options: Any) -> torch.nn.Module:
    """Load a pretrained model for inference. The network is used only if the weights are not on disk yet.

    Args:
        name: Such as "resnet18" or "timm/resnet18.a1_in1k".
        report: Told of a download.
        remedy: What else the user can do if the download fails.
        **options: For `timm.create_model`.
    """
    name = name.removeprefix("timm/")
    try:
        repository = getattr(timm.get_pretrained_cfg(name, allow_unregistered=False), "hf_hub_id", None)
    except RuntimeError as error:
        raise InputError(f"timm has no pretrained model '{name}'. See timm.list_pretrained().") from error
    if not repository:
        raise InputError(f"timm has no weights for '{name}' on Hugging Face. See timm.list_pretrained().")
    weights = huggingface_hub.try_to_load_from_cache(repository, WEIGHTS)
    if not isinstance(weights, str):
        logger.warning("Downloading %s from huggingface.co, once. None of your data is sent.", repository)
        report(f"Downloading {repository}, once", 0.0)
        try:
            weights = huggingface_hub.hf_hub_download(repository, WEIGHTS)
        except Exception as error:  # Each layer between here and the hub has errors of its own.
            raise DownloadError(
                f"{repository} could not be downloaded from huggingface.co ({type(error).__name__}). "
                f"Check the connection. {remedy}".strip()
            ) from error
    return timm.create_model(
        name, pretrained=True, pretrained_cfg_overlay={"file": weights}, **options
    ).eval()


def input_size(model: Any) -> tuple[int, int]:
    """Give the height and width that a timm model was trained at."""
    return tuple(model.pretrained_cfg["input_size"][1:])


def normalised(model: Any, images: np.ndarray, device: torch.device) -> torch.Tensor:
    """Turn uint8 images of shape (n, height, width, 1 or 3) into a timm model's input."""
    config = model.pretrained_cfg
    mean, spread = (torch.tensor(config[name], device=device)[:, None, None] for name in ("mean", "std"))
    return (to_tensor(images, device) - mean) / spread
