"""The two ways to train, and the network that each makes for a given image shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass

PAPER_CODE_SIZE = 8192
WARM_UP_STEPS = 30


@dataclass(frozen=True)
class Architecture:
    """All that is needed to rebuild a network. It is stored with the weights.

    Attributes:
        image_shape: (height, width, channels).
        exponent: The network sees and predicts pixel values to this power.
        patch: The side of the squares of pixels that are folded into channels before the first convolution.
        widths: The channels at each level. Every level after the first halves the height and the width.
        blocks: The residual blocks after each change of level.
        instance_norm: Whether instance norm follows each convolution.
        pool: The side of the squares of features that are averaged into one cell of the code.
    """

    image_shape: tuple[int, ...]
    exponent: float
    patch: int
    widths: tuple[int, ...]
    blocks: int
    instance_norm: bool
    pool: int

    @property
    def stride(self) -> int:
        """The side, in pixels, of one cell of the code."""
        return self.patch * 2 ** (len(self.widths) - 1) * self.pool

    @property
    def code_shape(self) -> tuple[int, int, int]:
        """(channels, rows, columns)."""
        fewest = 2 if self.instance_norm else 1  # One cell has no variance to divide by.
        rows, columns = (max(fewest, math.ceil(side / self.stride)) for side in self.image_shape[:2])
        return self.widths[-1], rows, columns


@dataclass(frozen=True)
class Preset:
    """A network and its schedule.

    Attributes:
        size: The default (height, width) of the images.
        max_seconds: The default time budget for training.
        architecture: Makes the network for a (height, width, channels).
        batch_size: Images a step.
        learning_rate: Adam's.
        anneal: Whether the learning rate warms up and then falls to zero, or stays constant.
        steps: Gives the length of the schedule for a number of batches an epoch.
    """

    size: tuple[int, int]
    max_seconds: float
    architecture: Callable[[tuple[int, ...]], Architecture]
    batch_size: int
    learning_rate: float
    anneal: bool
    steps: Callable[[int], int]

    def learning_rate_at(self, step: int, steps: int) -> float:
        """Give the rate for `step`, counted from 0, in a schedule of `steps`."""
        share = min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - step / steps)) if self.anneal else 1
        return share * self.learning_rate


def _fast_architecture(image_shape: tuple[int, ...]) -> Architecture:
    return Architecture(
        image_shape,
        # Near a square root, losing part of a subject counts for more than its being brighter or darker.
        # Much lower, and outlines crowd texture out of the first components.
        exponent=0.55,
        patch=4,
        widths=(32, 64, 128),
        blocks=0,
        # Instance norm would take exposure out of the code.
        instance_norm=False,
        # Averaged features say what a region holds. Unaveraged ones mostly repeat the pixel components.
        pool=2,
    )


def _paper_architecture(image_shape: tuple[int, ...]) -> Architecture:
    pixels = image_shape[0] * image_shape[1]
    first_width = 4 if pixels <= 256 * 256 else 2
    # Each level halves the code. Images below the paper's sizes keep its five levels and so its compression.
    levels = max(5, round(math.log2(first_width * pixels / PAPER_CODE_SIZE)))
    widths = tuple(first_width << level for level in range(levels + 1))
    return Architecture(image_shape, exponent=1, patch=1, widths=widths, blocks=2, instance_norm=True, pool=1)


PRESETS = {
    "fast": Preset(
        size=(64, 64),
        max_seconds=120,
        architecture=_fast_architecture,
        batch_size=32,
        learning_rate=2e-3,
        anneal=True,
        steps=lambda batches: min(max(50 * batches, 300), 1500),
    ),
    "paper": Preset(
        size=(256, 256),
        max_seconds=3600,
        architecture=_paper_architecture,
        batch_size=64,
        learning_rate=5e-4,
        anneal=False,
        steps=lambda batches: 1450 * batches,
    ),
}
