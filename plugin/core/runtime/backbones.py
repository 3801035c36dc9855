"""Pretrained networks from timm. Importing this loads torch."""

from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch

from ..errors import InputError
from .devices import to_tensor
from .hub import fetch_weights
from .progress import Report, silent


def is_timm_name(name: str) -> bool:
    """Tell whether timm knows a model such as "resnet18" or "timm/resnet18.a1_in1k"."""
    return timm.is_model(name.removeprefix("timm/"))


def load_timm(
    name: str, report: Report = silent, remedy: str = "", revision: str | None = None, **options: Any
) -> torch.nn.Module:
    """Load a pretrained model for inference. The network is used only if the weights are not on disk yet.

    Args:
        name: Such as "resnet18" or "timm/resnet18.a1_in1k".
        report: Told of a download.
        remedy: What else the user can do if the download fails.
        revision: The commit of the weights, as `revision_of` gave it for an earlier run.
        **options: For `timm.create_model`.
    """
    name = name.removeprefix("timm/")
    try:
        repository = getattr(timm.get_pretrained_cfg(name, allow_unregistered=False), "hf_hub_id", None)
    except RuntimeError as error:
        raise InputError(f"timm has no pretrained model '{name}'. See timm.list_pretrained().") from error
    if not repository:
        raise InputError(f"timm has no weights for '{name}' on Hugging Face. See timm.list_pretrained().")
    weights = fetch_weights(repository, revision, report, remedy)
    # Without custom_load=False, timm before 1.0.31 reads the file in the format of the model's first release.
    source = {"file": str(weights), "custom_load": False}
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options).eval()


def revision_of(model: Any) -> str:
    """Give the commit of the weights of a model from `load_timm`."""
    return Path(model.pretrained_cfg["file"]).parent.name


def input_size(model: Any) -> tuple[int, int]:
    """Give the height and width that a timm model was trained at."""
    return tuple(model.pretrained_cfg["input_size"][1:])


def normalised(model: Any, images: np.ndarray, device: torch.device) -> torch.Tensor:
    """Turn uint8 images of shape (n, height, width, 1 or 3) into a timm model's input."""
    config = model.pretrained_cfg
    mean, spread = (torch.tensor(config[name], device=device)[:, None, None] for name in ("mean", "std"))
    return (to_tensor(images, device) - mean) / spread
