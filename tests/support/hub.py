"""A Hugging Face cache of a test's own, with models of random weights."""

from pathlib import Path

import timm
import torch
from huggingface_hub import constants
from safetensors.torch import save_file


def use_empty_cache(monkeypatch, folder):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder))


def publish(name, commit):
    """Leave in the cache what a download of a new commit would, and give its model."""
    with torch.random.fork_rng():
        torch.manual_seed(int(commit[:8], 16))
        model = timm.create_model(name).eval()
    repository = Path(constants.HF_HUB_CACHE, f"models--timm--{name}")
    (repository / "snapshots" / commit).mkdir(parents=True)
    save_file(model.state_dict(), repository / "snapshots" / commit / "model.safetensors")
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / "main").write_text(commit)
    return model
