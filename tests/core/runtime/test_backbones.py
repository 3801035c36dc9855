import errno
import socket
import time

import huggingface_hub
import pytest
import timm
import torch

from eigenlens.plugin.core.errors import DownloadError
from eigenlens.plugin.core.runtime.backbones import load_timm
from support.hub import publish, use_empty_cache

DEFAULT = "resnet18.a1_in1k"


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    use_empty_cache(monkeypatch, tmp_path)


def test_a_hub_that_never_answers_is_given_up_on(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        endpoint = f"http://127.0.0.1:{silent_hub.getsockname()[1]}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 0.2)
        started = time.monotonic()

        with pytest.raises(DownloadError, match=r"Check the connection.* Or do without."):
            load_timm(DEFAULT, remedy="Or do without.")

    assert time.monotonic() - started < 10


def test_a_full_disk_is_not_blamed_on_the_connection(monkeypatch, tmp_path):
    def fill_the_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fill_the_disk)

    with pytest.raises(DownloadError, match=f"Free some space in {tmp_path}"):
        load_timm(DEFAULT)


def test_newer_weights_on_the_hub_do_not_change_the_default_network():
    released = publish(DEFAULT, "491b427b45c94c7fb0e78b5474cc919aff584bbf")
    publish(DEFAULT, "b" * 40)

    assert torch.equal(load_timm(DEFAULT).conv1.weight, released.conv1.weight)


def test_a_model_first_released_in_another_format_loads_in_any_timm(monkeypatch):
    name, create_model = "vit_tiny_patch16_224.augreg_in21k_ft_in1k", timm.create_model
    published = publish(name, "a" * 40)

    def as_before_1_0_31(name, pretrained_cfg_overlay, **options):
        inherited = {"custom_load": timm.get_pretrained_cfg(name).custom_load}
        return create_model(name, pretrained_cfg_overlay=inherited | pretrained_cfg_overlay, **options)

    monkeypatch.setattr(timm, "create_model", as_before_1_0_31)

    assert torch.equal(load_timm(name).head.weight, published.head.weight)
