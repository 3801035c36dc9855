"""Running a network so that an image's result does not depend on its batch. This loads torch."""

import threading
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch

from ..runtime.devices import computing_on, on_this_thread

IMAGES_A_PASS = {"cpu": 8, "gpu": 64}  # Eight fit a processor's cache.

_GPU = threading.Lock()  # MPS takes one thread at a time.


def in_passes(
    pool: Callable[[np.ndarray], dict[str, np.ndarray]], thumbnails: np.ndarray, device: torch.device
) -> dict[str, np.ndarray]:
    """Fill every pass up to one size. Torch chooses its kernels, and so its rounding, by that size."""
    on_cpu = device.type == "cpu"
    size = IMAGES_A_PASS["cpu" if on_cpu else "gpu"]
    filled = np.pad(thumbnails, [(0, -len(thumbnails) % size), (0, 0), (0, 0), (0, 0)])
    with nullcontext() if on_cpu else _GPU, computing_on(device), on_this_thread():
        passes = [pool(filled[start : start + size]) for start in range(0, len(filled), size)]
    return {name: np.concatenate([each[name] for each in passes])[: len(thumbnails)] for name in passes[0]}


def runtime_of(device: torch.device) -> str:
    """Name what a network's rounding depends on, beside its weights."""
    return f"{torch.__version__} {device} {torch.backends.cpu.get_cpu_capability()}"
