"""The steps of gradient descent, and the state that they resume from."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from itertools import repeat

import numpy as np
import torch

from ..errors import InputError
from ..images import in_batches
from ..runtime.devices import fastest_dtype, pass_length, precision, threads_for, to_tensor
from ..runtime.rows import Rows
from .model import Autoencoder
from .networks import Network
from .presets import Preset

HELD_OUT_SHARE = 0.2
PROBE_IMAGES = 128  # The same images are measured each time, so a few give smooth curves.
SAMPLE_VALUES = 1 << 22
LEAST_PART = 8  # Images. A smaller part spends more time in Python than a thread gains.
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Trainer:
    """Trains a network one step at a time. A step's images and learning rate depend only on its number.

    Attributes:
        model: The autoencoder as trained so far.
        held_out: The positions of the images that are never trained on, in random order.
        step: How many steps are done.
        steps: The length of the schedule.
        curve: Rows of (step, training loss, held-out loss).
    """

    def __init__(
        self, images: Rows, preset: Preset, seed: int, device: torch.device, pool: Executor | None = None
    ) -> None:
        """With a `pool`, the parts of a batch are shared among its threads."""
        self._map = pool.map if pool else map
        self._images, self._preset, self._seed, self._device = images, preset, seed, device
        shuffled = np.random.default_rng(seed).permutation(len(images))
        self.held_out, self._trained = np.split(shuffled, [round(HELD_OUT_SHARE * len(images))])
        self._sample = self._trained[: max(PROBE_IMAGES, SAMPLE_VALUES // math.prod(images.shape[1:]))]
        self._order = (-1, self._trained)
        self.batches_per_epoch = max(1, len(self._trained) // preset.batch_size)
        self.step, self.steps = 0, preset.steps(self.batches_per_epoch)
        self.curve: list[tuple[float, ...]] = []

        self.architecture = preset.architecture(images.shape[1:])
        self._network = Network(self.architecture)
        self._network.initialize(images[self._sample], seed)
        if self._network.spread < 1e-6:
            raise InputError(
                f"The {len(self._sample):,} images drawn for training look identical, so there is nothing to "
                "learn from them. Select more varied samples."
            )
        self.model = Autoencoder(self._network, device)
        # A CPU loses more on normalising in bfloat16 than it gains on the convolutions.
        slow_norm = self.architecture.instance_norm and device.type == "cpu"
        self._dtype = torch.float32 if slow_norm else fastest_dtype(device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._dtype == torch.float16)
        self._weights = list(self._network.parameters())
        self._optimizer = torch.optim.Adam(self._weights, fused=True)

    def take_step(self, on_pass: Callable[[], None]) -> None:
        """Learn from the next batch. If `on_pass` raises, it is as if the step had not begun."""
        # No layer mixes images, so the gradients of a batch's parts add up to the whole's.
        parts = self._in_parts(self._gradients, self._batch(), on_pass)
        totals = next(parts)
        for gradients in parts:
            for total, gradient in zip(totals, gradients, strict=True):
                total += gradient
        for weight, total in zip(self._weights, totals, strict=True):
            weight.grad = (
                total if total.stride() == weight.stride() else torch.empty_like(weight).copy_(total)
            )
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._weights, max_norm=1.0, foreach=True)
        self._optimizer.param_groups[0]["lr"] = self._preset.learning_rate_at(self.step, self.steps)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.step += 1

    def measure(self, on_pass: Callable[[], None]) -> None:
        """Add a point to the curve."""
        losses = [self._loss(part[:PROBE_IMAGES], on_pass) for part in (self._trained, self.held_out)]
        self.curve.append((self.step, *losses))

    def share_unexplained(self, on_pass: Callable[[], None]) -> float:
        """Give the loss as a share of the mean image's, on the very images that it is the mean of."""
        return self._loss(self._sample, on_pass) / float(self._network.spread**2)

    def to_arrays(self) -> dict[str, np.ndarray]:
        adam = {
            f"adam.{index}.{name}": state[name].cpu().numpy()
            for index, state in self._optimizer.state_dict()["state"].items()
            for name in ADAM_STATE
        }
        return {**self.model.to_arrays(), **adam, "step": np.array(self.step), "curve": np.array(self.curve)}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Go on from `to_arrays`, taken after at least one step."""
        self._network.load_arrays(arrays)
        # Fused Adam walks memory in order, so its moments need the layout of their weights.
        state = {
            index: {
                "step": torch.tensor(arrays[f"adam.{index}.step"]),
                **{
                    name: torch.empty_like(weight).copy_(torch.tensor(arrays[f"adam.{index}.{name}"]))
                    for name in ADAM_STATE[1:]
                },
            }
            for index, weight in enumerate(self._weights)
        }
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": state})
        self.step = int(arrays["step"])
        self.curve = [tuple(point) for point in arrays["curve"]]

    def _batch(self) -> np.ndarray:
        epoch, number = divmod(self.step, self.batches_per_epoch)
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self._seed, epoch + 1]).permutation(self._trained)
        size = self._preset.batch_size
        return self._order[1][number * size : (number + 1) * size]

    def _loss(self, positions: np.ndarray, on_pass: Callable[[], None]) -> float:
        return float(sum(self._in_parts(torch.no_grad()(self._error), positions, on_pass)))

    def _in_parts[Result](
        self, work: Callable[[np.ndarray, int], Result], positions: np.ndarray, on_pass: Callable[[], None]
    ) -> Iterator[Result]:
        """Yield `work(part, size of the whole)` for each pass through the network, in order."""
        images, threads = self._images[positions], threads_for(self._device)
        longest = max(LEAST_PART, math.ceil(len(images) / threads))
        length = min(longest, pass_length(images, self._device))
        parts = (images[start : start + length] for start in range(0, len(images), length))
        for one_each in in_batches(parts, threads):
            on_pass()
            yield from self._map(work, one_each, repeat(images.size))

    def _error(self, images: np.ndarray, total_size: int) -> torch.Tensor:
        """Give some images' part of a mean squared error."""
        tones = to_tensor(images, self._device) ** self.architecture.exponent
        with precision(self._device, self._dtype):
            reconstruction = self._network(tones)
        return (reconstruction - tones).square().sum() / total_size

    def _gradients(self, images: np.ndarray, total_size: int) -> tuple[torch.Tensor, ...]:
        loss = self._error(images, total_size) / self._network.spread**2
        return torch.autograd.grad(self._scaler.scale(loss), self._weights)
