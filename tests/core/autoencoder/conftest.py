import numpy as np
import pytest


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
