"""The fast preset from end to end, and the paper's network beside the same layers in plain PyTorch."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

import eigenlens as el
from eigenlens.plugin.core.autoencoder.networks import Network
from eigenlens.plugin.core.autoencoder.presets import PRESETS
from eigenlens.plugin.core.autoencoder.trainer import Trainer
from eigenlens.plugin.core.images import Source
from eigenlens.plugin.core.runtime.devices import network_threads
from support.decoding import read_thumbnails

from ._harness import against, dataset_of, images_in, measure, pack


def plain_network() -> nn.Module:
    """Build the paper's layers with InstanceNorm2d, in PyTorch's default layout and precision."""
    network = Network(PRESETS["paper"].architecture((256, 256, 1)))
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.GroupNorm):
                setattr(parent, name, nn.InstanceNorm2d(child.num_channels, affine=True))
    return nn.Sequential(network.encoder, network.decoder)


@contextmanager
def busy_programs(count: int) -> Iterator[None]:
    """Keep some cores busy."""
    programs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def run() -> Iterator[str]:
    """Time the default call, and then one step of each trainer after a step to warm up."""
    paths = images_in(pack("brain-mri") / "images")
    dataset = dataset_of(paths)
    el.compute_autoencoder_components(dataset.limit(20), key="first")  # Loads torch.
    idle = measure(lambda: el.compute_autoencoder_components(dataset))
    with busy_programs(2):
        busy = measure(lambda: el.compute_autoencoder_components(dataset))
    yield against("The defaults on 3,929 MRI slices", idle, "beside two busy programs", busy)

    images = read_thumbnails([Source(str(path)) for path in paths[::20]], (256, 256)).pixels[:]
    network, batch = plain_network(), torch.from_numpy(images[:64]).movedim(3, 1).contiguous() / 255
    optimizer = torch.optim.Adam(network.parameters(), 5e-4)

    def plain_step() -> None:
        optimizer.zero_grad()
        (network(batch) - batch).square().mean().backward()
        optimizer.step()

    with network_threads(cpu := torch.device("cpu")) as pool:
        trainer = Trainer(images, PRESETS["paper"], 0, cpu, pool)
        _, ours = (measure(lambda: trainer.take_step(lambda: None)) for _ in range(2))
    _, theirs = (measure(plain_step) for _ in range(2))
    yield against("The paper's network, a step of 64 images at 256 px", ours, "plain PyTorch", theirs)
