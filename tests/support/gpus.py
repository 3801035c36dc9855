"""NVIDIA cards that torch lists, and that may fail at their first kernel."""

import torch

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040)."
NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "CUDA kernel errors might be asynchronously reported at some other API call."
)


def pretend_gpus(monkeypatch, *faults):
    """Have a card for each of `faults`, which is its error message, or None if it works."""
    real_ones = torch.ones

    def ones(*shape, device=None, **options):
        if str(device).startswith("cuda"):
            if fault := faults[torch.device(device).index or 0]:
                raise RuntimeError(fault)
            device = "cpu"
        return real_ones(*shape, device=device, **options)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 0))
