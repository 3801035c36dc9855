"""Where torch computes, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ..errors import InputError
from ..threads import core_count


def choose_device(name: str | None = None) -> torch.device:
    """Give the named device, or else the best one present."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps:0"] * torch.backends.mps.is_available() + ["cpu"]
    if name is None:
        return torch.device(present[0])
    if name not in present and f"{name}:0" not in present:
        raise InputError(
            f"device={name!r} is not available: torch finds {', '.join(present)}. "
            "Choose one of those, or leave device unset."
        )
    return torch.device(name)


def training_dtype(device: torch.device) -> torch.dtype:
    """Give the fastest precision that `device` has natively. Emulated bfloat16 is slower than float32."""
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float16


def mixed_precision(device: torch.device) -> torch.autocast:
    """Run convolutions in the device's `training_dtype`."""
    dtype = training_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


@contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    """Keep torch within the container's CPU limit, and explain running out of memory."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, core_count()))
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has a class for it; the CPU and MPS allocators raise a plain RuntimeError.
        signs = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise InputError(
            f"The autoencoder ran out of memory on {device}. "
            "Lower size, use preset='fast', free some memory or choose another device."
        ) from error
    finally:
        torch.set_num_threads(threads)


def to_tensor(images: np.ndarray, device: torch.device) -> torch.Tensor:
    """Turn uint8 (n, height, width, channels) into floats in [0, 1], (n, channels, height, width)."""
    # They travel as bytes, a quarter of the size.
    return torch.from_numpy(np.array(images)).to(device, non_blocking=True).permute(0, 3, 1, 2) / 255
