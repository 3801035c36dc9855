"""The fast preset from end to end, and the paper's network beside the same layers in plain PyTorch."""

from collections.abc import Iterator

import torch
from torch import nn

import eigenlens as el
from eigenlens.plugin.core.autoencoder.networks import Network
from eigenlens.plugin.core.autoencoder.presets import PRESETS
from eigenlens.plugin.core.autoencoder.trainer import Trainer
from eigenlens.plugin.core.images import Source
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


def run() -> Iterator[str]:
    """Time the default call, and then one step of each trainer after a step to warm up."""
    paths = images_in(pack("brain-mri") / "images")
    dataset = dataset_of(paths)
    yield f"The defaults on 3,929 MRI slices: {measure(lambda: el.compute_autoencoder_components(dataset))}"

    images = read_thumbnails([Source(str(path)) for path in paths[::20]], (256, 256)).pixels[:]
    trainer = Trainer(images, PRESETS["paper"], 0, torch.device("cpu"))
    network, batch = plain_network(), torch.from_numpy(images[:64]).movedim(3, 1).contiguous() / 255
    optimizer = torch.optim.Adam(network.parameters(), 5e-4)

    def plain_step() -> None:
        optimizer.zero_grad()
        (network(batch) - batch).square().mean().backward()
        optimizer.step()

    ours, theirs = (
        [measure(step) for _ in range(2)][1] for step in (lambda: trainer.take_step(lambda: None), plain_step)
    )
    yield against("The paper's network, a step of 64 images at 256 px", ours, "plain PyTorch", theirs)
