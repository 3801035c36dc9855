"""The changes to an image whose effect on a classifier is measured (Table 1 and Figure 12)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..images import with_channels


class Perturbation(NamedTuple):
    """A change to uint8 pixels of shape (height, width, 3), and its name in figures."""

    title: str
    apply: Callable[[np.ndarray], np.ndarray]


def _replace_channel(pixels: np.ndarray, channel: int, by_mean_of: list[int]) -> np.ndarray:
    changed = pixels.copy()
    total = sum(pixels[..., source].astype(np.float32) for source in by_mean_of)
    changed[..., channel] = np.rint(total / len(by_mean_of))
    return changed


_COLOURS = list(enumerate(["red", "green", "blue"]))

PERTURBATIONS = {
    "baseline": Perturbation("Unchanged", lambda pixels: pixels),
    **{
        f"{colour}_to_others": Perturbation(
            f"{colour.capitalize()} to the other two",
            partial(_replace_channel, channel=channel, by_mean_of=[(channel + 1) % 3, (channel + 2) % 3]),
        )
        for channel, colour in _COLOURS
    },
    **{
        f"{colour}_to_grey": Perturbation(
            f"{colour.capitalize()} to grey", partial(_replace_channel, channel=channel, by_mean_of=[0, 1, 2])
        )
        for channel, colour in _COLOURS
    },
    "greyscale": Perturbation("Greyscale", lambda pixels: with_channels(with_channels(pixels, 1), 3)),
    "rotated": Perturbation("Rotated by 90°", lambda pixels: np.ascontiguousarray(np.rot90(pixels))),
}


def perturb(pixels: np.ndarray) -> tuple[list[np.ndarray], list[int]]:
    """Make every version of an image. Of a grey one, only the rotation differs, which spares 7 passes in 9.

    Returns:
        The distinct versions, and for each of `PERTURBATIONS` the position of its version among them.
    """
    versions, positions = [pixels], []
    for perturbation in PERTURBATIONS.values():
        changed = perturbation.apply(pixels)
        if np.array_equal(changed, pixels):
            positions.append(0)
        else:
            positions.append(len(versions))
            versions.append(changed)
    return versions, positions
