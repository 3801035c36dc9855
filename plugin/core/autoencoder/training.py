"""Training, from images to a model that is known to have learnt something."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..errors import InputError
from ..progress import Report, silent
from ..rows import Rows
from .devices import choose_device, computing_on, mixed_precision, to_tensor
from .model import Autoencoder
from .networks import Network
from .presets import PRESETS

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Training:
    """A trained model and how it got there. Losses are mean squared errors of pixels in [0, 1].

    Attributes:
        model: The autoencoder.
        epochs: Where the losses were measured, in passes over the training images, shape (points,).
        training_loss: Shape (points,).
        held_out_loss: Shape (points,).
        held_out: The sorted positions of the images that were not trained on.
        notes: What to know before trusting the model, as sentences for the user.
    """

    model: Autoencoder
    epochs: np.ndarray
    training_loss: np.ndarray
    held_out_loss: np.ndarray
    held_out: np.ndarray
    notes: list[str]


def train_autoencoder(
    images: Rows,
    preset: str = "fast",
    *,
    max_seconds: float | None = None,
    seed: int = 0,
    device: str | None = None,
    checkpoint_dir: Path | None = None,
    report: Report = silent,
) -> Training:
    """Train an autoencoder on 80% of `images`, uint8 of shape (n, height, width, channels)."""
    recipe = PRESETS[preset]
    where = choose_device(device)
    rng = np.random.default_rng(seed)
    held_out, trained = np.split(rng.permutation(len(images)), [max(1, round(HELD_OUT_SHARE * len(images)))])
    steps = recipe.steps(math.ceil(len(trained) / recipe.batch_size))
    batch_size = min(recipe.batch_size, len(trained))
    deadline = time.monotonic() + (max_seconds or recipe.max_seconds)
    curve, notes = [], []
    with computing_on(where):
        probes = [to_tensor(images[part[:256]], where) for part in (trained, held_out)]
        mean = probes[0].mean(0)
        spread = max(float((probes[0] - mean).square().mean().sqrt()), 1e-3)
        network = Network(recipe.architecture(images.shape[1:]))
        network.initialize(mean, spread, seed)
        model = Autoencoder(network, where)
        optimizer = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
        for step in range(1, steps + 1):
            report("Training", step / steps)
            pixels = to_tensor(images[rng.choice(trained, batch_size, replace=False)], where)
            with mixed_precision(where):
                loss = (network(pixels) - pixels).square().mean() / spread**2
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            late = time.monotonic() > deadline
            if late or step % (steps // 20) == 0:
                with torch.no_grad():
                    losses = [float((network(probe) - probe).square().mean()) for probe in probes]
                curve.append((step * batch_size / len(trained), *losses))
            if late:
                notes.append("Training stopped at the time budget, before the components settled.")
                break
    if not curve[-1][1] < spread**2:
        raise InputError("Training diverged, so there are no scores. Try another seed.")
    epochs, training_loss, held_out_loss = np.array(curve).T
    return Training(model, epochs, training_loss, held_out_loss, np.sort(held_out), notes)
