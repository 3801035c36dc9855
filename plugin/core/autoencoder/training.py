"""Training, from images to a model that is known to have learnt something."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..errors import InputError
from ..runtime.devices import choose_device, computing_on, network_threads
from ..runtime.progress import Report, silent
from ..runtime.rows import Rows
from .checkpoints import Checkpoint
from .model import Autoencoder
from .presets import PRESETS
from .trainer import Trainer

STAGE = "Training the autoencoder"
FEWEST_IMAGES = 3  # Two to differ from each other and one to hold out.
CHECKPOINT_SECONDS = 60.0
NOTHING_LEARNT = 0.999  # As shares of the mean image's loss.
DIVERGED = 1.5
TELLING_HELD_OUT = 10  # The loss on fewer images is mostly chance.
OVERFITTED = 1.1  # As a share of the lowest held-out loss.


@dataclass(frozen=True)
class Training:
    """A trained model and how it got there.

    Losses are mean squared errors of pixels in [0, 1], raised to the architecture's exponent.

    Attributes:
        model: The autoencoder.
        epochs: Where the losses were measured, in passes over the training images, shape (points,).
        training_loss: Shape (points,). The first point is the untrained network's: the mean image's.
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
    """Train an autoencoder on 80% of the images and watch the loss on the rest.

    The schedule is counted in steps. So on one machine a seed gives one model, even across a resume,
    unless the time budget cuts training short.

    Args:
        images: uint8, shape (n, height, width, channels).
        preset: A key of `PRESETS`.
        max_seconds: The time budget of this call. By default the preset's.
        seed: Chooses the held-out images, the first weights and the batches.
        device: Such as "cpu", "cuda:1" or "mps". By default a GPU if there is one.
        checkpoint_dir: Where training is saved until its schedule is complete: every minute, on a cancel
            and at the time budget. A call with the same images, preset and seed goes on from there.
        report: Told of progress.

    Raises:
        InputError: If training diverges or ends no better than the mean image, or memory runs out.
    """
    _check(images, preset, max_seconds, seed)
    budget = max_seconds or PRESETS[preset].max_seconds
    chosen = choose_device(device)
    report(STAGE, 0.0)
    # Leaving inference mode also switches gradients on, which a notebook may have switched off.
    with computing_on(chosen), torch.inference_mode(False), network_threads(chosen) as pool:
        trainer = Trainer(images, PRESETS[preset], seed, chosen, pool)
        checkpoint = None
        if checkpoint_dir is not None:
            options = f"{preset} {trainer.architecture} {trainer.steps} {seed}"
            checkpoint = Checkpoint(checkpoint_dir, images, options, report)
            if saved := checkpoint.load():
                trainer.restore(saved)
        unexplained = _follow_schedule(trainer, budget, checkpoint, report)

    unfinished = trainer.step < trainer.steps
    diverged = not unexplained < DIVERGED
    if checkpoint and 0 < trainer.step < trainer.steps and not diverged:
        checkpoint.save(trainer.to_arrays())
    elif checkpoint:
        checkpoint.delete()
    if diverged:
        raise InputError(
            f"Training diverged by step {trainer.step:,}, so there are no scores. Try another seed."
        )
    if unexplained > NOTHING_LEARNT:
        raise InputError(
            f"After {trainer.step:,} steps the autoencoder is no better than the mean image, so there are no "
            f"scores. {'Raise max_seconds' if unfinished else 'Try another seed'}, or use eigen-images."
        )

    steps, training_loss, held_out_loss = np.array(trainer.curve).T
    notes = _held_out_notes(held_out_loss) if len(trainer.held_out) >= TELLING_HELD_OUT else []
    if unfinished:
        notes.append(
            f"Training stopped at the time budget of {budget:g} s, after {trainer.step:,} of "
            f"{trainer.steps:,} steps, so the components may not have settled. "
            + ("Run it again to train on from there." if checkpoint else "Raise max_seconds to train longer.")
        )
    report(STAGE, 1.0)
    epochs = steps / trainer.batches_per_epoch
    return Training(trainer.model, epochs, training_loss, held_out_loss, np.sort(trainer.held_out), notes)


def _follow_schedule(trainer: Trainer, budget: float, checkpoint: Checkpoint | None, report: Report) -> float:
    """Train until the schedule or the budget ends. Give the loss as a share of the mean image's."""
    started = saved = time.monotonic()

    def on_pass() -> None:
        nonlocal started
        before = time.monotonic()
        report(STAGE, min(1.0, max(trainer.step / trainer.steps, (before - started) / budget)))
        started += time.monotonic() - before  # A report may pause the work, which then uses no budget.

    try:
        while trainer.step < trainer.steps and time.monotonic() - started < budget:
            if _point_is_due(trainer):
                trainer.measure(on_pass)
                if not math.isfinite(trainer.curve[-1][1]):
                    return math.nan
            trainer.take_step(on_pass)
            if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                checkpoint.save(trainer.to_arrays())
                saved = time.monotonic()
        unexplained = trainer.share_unexplained(on_pass)
        if not trainer.curve or trainer.curve[-1][0] < trainer.step:
            trainer.measure(on_pass)
    except BaseException:  # A cancel, Ctrl-C or a failure: none should cost the training so far.
        if checkpoint and trainer.step:
            checkpoint.save(trainer.to_arrays())
        raise
    return unexplained


def _point_is_due(trainer: Trainer) -> bool:
    """Space the curve's points ever wider, so that it has some wherever the time budget cuts it."""
    if not trainer.curve:
        return True
    last = trainer.curve[-1][0]
    return trainer.step - last >= min(max(10, last / 3), trainer.steps / 15)


def _held_out_notes(loss: np.ndarray) -> list[str]:
    if loss[-1] < loss[0] and loss[-1] <= OVERFITTED * loss.min():
        return []
    return [
        "The loss on the held-out images did not keep falling, so they may look more unusual than they are. "
        "More images would help."
    ]


def _check(images: Rows, preset: str, max_seconds: float | None, seed: int) -> None:
    if preset not in PRESETS:
        raise InputError(f"preset={preset!r} is unknown. Choose {' or '.join(map(repr, PRESETS))}.")
    if max_seconds is not None and not max_seconds > 0:
        raise InputError(f"max_seconds={max_seconds} leaves no time to train. Give a positive number.")
    if not 0 <= seed < 2**64:
        raise InputError(f"seed={seed} is out of range. Give a whole number from 0 to 2**64 - 1.")
    if len(images) < FEWEST_IMAGES:
        raise InputError(
            f"An autoencoder needs {FEWEST_IMAGES} images or more, not {len(images)}. Select more samples."
        )
    dtype = images[:1].dtype
    if len(images.shape) != 4 or 0 in images.shape or dtype != np.uint8:
        raise InputError(
            f"The images are {dtype} of shape {images.shape}. Give uint8, (n, height, width, channels)."
        )
