"""A network's weights among the other arrays of a run."""

from collections.abc import Mapping

import numpy as np

PREFIX = "network."


def pack_weights(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Name weights so that they clash with no other array."""
    return {PREFIX + name: array for name, array in weights.items()}


def unpack_weights(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Pick the weights out of a run's arrays."""
    return {name.removeprefix(PREFIX): array for name, array in arrays.items() if name.startswith(PREFIX)}
