from dataclasses import replace

import numpy as np
import pytest

from eigenlens.plugin.core.autoencoder.presets import PRESETS


@pytest.fixture
def schedule(monkeypatch):
    """Shorten every preset to a number of steps, and change any other of its settings."""

    def shorten(steps, **changes):
        for name, preset in PRESETS.items():
            monkeypatch.setitem(PRESETS, name, replace(preset, steps=lambda batches: steps, **changes))

    return shorten


@pytest.fixture(scope="session")
def discs():
    """Draw noisy discs of varied size and brightness, as uint8 (count, height, width, channels)."""

    def draw(count, height=32, width=32, channels=1):
        rng = np.random.default_rng(0)
        distance = np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
        inside = distance[..., None] < rng.uniform(0.4, 0.9, (count, 1, 1, 1))
        images = 20 + inside * rng.uniform(120, 180, (count, 1, 1, channels))
        return (images + rng.normal(0, 3, images.shape)).clip(0, 255).astype(np.uint8)

    return draw
