"""GPUs are stood in for, so these show what is asked of one, and not what it answers."""

import numpy as np
import pytest
import torch

from eigenlens.plugin.core.autoencoder.presets import PRESETS
from eigenlens.plugin.core.autoencoder.trainer import Trainer
from eigenlens.plugin.core.edge_cases import networks as edge_networks
from eigenlens.plugin.core.errors import InputError, ResultWarning
from eigenlens.plugin.core.model import attribution, networks
from eigenlens.plugin.core.runtime.devices import choose_device
from eigenlens.plugin.core.runtime.progress import silent
from support.gpus import NO_KERNEL, OLD_DRIVER, pretend_gpus

IMAGES = np.random.default_rng(0).integers(0, 256, (8, 64, 64, 3), np.uint8)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (OLD_DRIVER, r"driver on your system is too old.*Update its driver"),
        (NO_KERNEL, r"no kernel image is available for execution on the device\)\. .*build of torch"),
        ("CUDA error: out of memory", "no free memory"),
    ],
)
def test_a_gpu_that_fails_gives_way_to_the_cpu_unless_it_was_asked_for(monkeypatch, fault, words):
    pretend_gpus(monkeypatch, fault)

    with pytest.warns(ResultWarning, match=words):
        network = edge_networks.PretrainedNetwork(None, silent)

    assert np.isfinite(network.describe(IMAGES)["edges"]).all()
    with pytest.raises(InputError, match=words):
        choose_device("cuda")


@pytest.mark.filterwarnings("error")
def test_the_first_gpu_that_works_is_chosen(monkeypatch):
    pretend_gpus(monkeypatch, NO_KERNEL, None, None)

    with pytest.warns(ResultWarning, match="cuda:0"):
        assert str(choose_device()) == "cuda:1"
    assert [str(choose_device(name)) for name in ("cuda:2", "cpu")] == ["cuda:2", "cpu"]


class PretendMps(str):
    """Torch takes this for the device that it spells, and Eigenlens takes it for MPS."""

    type = "mps"


def find_edge_cases(device):
    edge_networks.PretrainedNetwork(None, silent).describe(IMAGES)


def train(device):
    Trainer(IMAGES, PRESETS["fast"], 0, device).take_step(lambda: None)


def explain(device):
    with networks.opened("resnet18.a1_in1k", (64, 64), silent) as network:
        attribution.gradients(network, IMAGES[:2], [0, 1])


@pytest.mark.parametrize("work", [find_edge_cases, train, explain])
def test_on_mps_no_layer_gets_half_precision_or_channels_last(monkeypatch, work):
    device, seen = PretendMps("cpu"), set()
    for module in (edge_networks, networks):
        monkeypatch.setattr(module, "choose_device", lambda name=None: device)

    def record(layer, inputs):
        if isinstance(layer, torch.nn.BatchNorm2d | torch.nn.AvgPool2d):
            seen.add((inputs[0].dtype, inputs[0].is_contiguous(), torch.is_autocast_enabled("mps")))

    with torch.nn.modules.module.register_module_forward_pre_hook(record):
        work(device)

    assert seen == {(torch.float32, True, False)}
