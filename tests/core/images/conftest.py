import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def photo():
    """NASA's public-domain portrait of Eileen Collins, RGB, 128 × 96."""
    return np.ascontiguousarray(data.astronaut()[::4, :384:4])


@pytest.fixture(scope="session")
def grey(photo):
    return np.ascontiguousarray(photo[..., 1])
