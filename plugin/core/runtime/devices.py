"""Where torch computes, and in what precision."""

import math
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ..errors import InputError, ResultWarning
from .rows import Rows
from .threads import core_count


def choose_device(name: str | None = None) -> torch.device:
    """Give the named device, or else the best one that works, with a warning for each GPU that does not."""
    if name is not None:
        return _named_device(name)
    for gpu in list_gpus():
        if not (fault := gpu_fault(gpu)):
            return gpu
        warnings.warn(f"{fault} Until then networks run without it.", ResultWarning, stacklevel=1)
    return torch.device("cpu")


def _named_device(name: str) -> torch.device:
    present = [*map(str, list_gpus()), "cpu"]
    if name not in present and f"{name}:0" not in present:
        raise InputError(
            f"device={name!r} is not available: torch finds {', '.join(present)}. "
            "Choose one of those, or leave device unset."
        )
    device = torch.device(name)
    if device.type != "cpu" and (fault := gpu_fault(device)):
        raise InputError(f"{fault} Or leave device unset.")
    return device


def list_gpus() -> list[torch.device]:
    """List the GPUs that torch sees. It also sees those that it cannot compute on."""
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available() and torch.backends.mps.is_macos_or_newer(14, 0):
        gpus.append(torch.device("mps", 0))
    return gpus


def gpu_fault(gpu: torch.device) -> str | None:
    """Run one convolution. If that fails, as on a driver or card that does not suit torch, say why."""
    try:
        ones = torch.ones(1, 1, 3, 3, dtype=fastest_dtype(gpu), device=gpu)
        torch.nn.functional.conv2d(ones, ones).item()  # Kernels are queued, and fail only when read.
    except Exception as error:  # The driver, the runtime, cuDNN and torch itself each have their own.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if "out of memory" in cause:
            return f"The GPU {gpu} has no free memory. Stop another program that uses it."
        return (
            f"torch {torch.__version__} cannot compute on the GPU {gpu} ({cause}). Update its driver, or "
            "install a build of torch that suits it: https://pytorch.org/get-started/locally/."
        )
    return None


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Give the fastest precision that is safe on `device`. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16
    if device.type == "mps":
        # Half-precision input to a float32 BatchNorm aborts the process (pytorch/pytorch#154887).
        return torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32  # noqa: SLF001


def fastest_layout(device: torch.device) -> torch.memory_format:
    """Give the fastest order in memory that is safe on `device`."""
    # On MPS, BatchNorm and average pooling get channels-last gradients wrong (pytorch/pytorch#175189).
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def to_device[Module: torch.nn.Module](module: Module, device: torch.device) -> Module:
    """Move a network to `device`, in the layout that `to_tensor` gives its input there."""
    return module.to(device, memory_format=fastest_layout(device))  # type: ignore[call-overload]


def precision(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[object]:
    """Run convolutions in `dtype`."""
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


def pass_length(images: Rows, device: torch.device) -> int:
    """Count the images of a pass through the network that fits a CPU's cache, or keeps a GPU busy."""
    return max(1, (1 << 18 if device.type == "cpu" else 1 << 22) // math.prod(images.shape[1:-1]))


def pass_slices(images: Rows, device: torch.device) -> Iterator[slice]:
    """Cut images into passes."""
    length = pass_length(images, device)
    return (slice(start, start + length) for start in range(0, len(images), length))


@contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    """Keep torch within the container's CPU limit, and explain running out of memory."""
    try:
        with _within_cpu_limit():
            yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has a class for it; the CPU and MPS allocators raise a plain RuntimeError.
        signs = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise InputError(
            f"The network ran out of memory on {device}. "
            "Lower size, choose a smaller model or preset, free some memory or choose another device."
        ) from error


@contextmanager
def _within_cpu_limit() -> Iterator[None]:
    threads = torch.get_num_threads()
    with ExitStack() as stack:
        if threads > core_count():
            torch.set_num_threads(core_count())
            stack.callback(torch.set_num_threads, threads)
        yield


def on_this_thread() -> AbstractContextManager[object]:
    """Inside `computing_on`, have torch use the calling thread alone, and leave other threads as they are.

    Torch's own threads wait for each other after every layer, so one that another program holds up stalls
    them all. Threads of ours that each take a whole batch do not.
    """
    return _openmp().limit(limits=1)


def threads_for(device: torch.device) -> int:
    """Count the threads of ours that should run a network at once, each `on_this_thread`."""
    return core_count() if device.type == "cpu" else 1


@contextmanager
def network_threads(device: torch.device) -> Iterator[Executor | None]:
    """Lend `threads_for` threads, if those are several. Torch starts none beside them or the calling one."""
    if (threads := threads_for(device)) == 1:
        yield None
        return

    def keep_to_one_thread() -> None:
        torch.get_num_threads()  # On its first use in a thread, torch would set the count again.
        on_this_thread()

    with on_this_thread(), ThreadPoolExecutor(threads, "eigenlens", keep_to_one_thread) as pool:
        yield pool


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def to_tensor(images: np.ndarray, device: torch.device) -> torch.Tensor:
    """Turn uint8 (n, height, width, channels) into floats in [0, 1], (n, channels, height, width)."""
    pixels = torch.from_numpy(np.array(images))
    if device.type == "cuda":
        # From pinned memory the copy is queued, so the next batch is read while the GPU works on this one.
        pixels = pixels.pin_memory().to(device, non_blocking=True)
    return pixels.to(device).permute(0, 3, 1, 2).contiguous(memory_format=fastest_layout(device)) / 255
