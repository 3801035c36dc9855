"""Unfinished training on disk, where the same call finds it again."""

import hashlib
import time
import uuid
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import ResultWarning
from ..runtime.progress import Report
from ..runtime.rows import Rows, batch_slices

PREFIX = "autoencoder-"
FORMAT = 1
KEEP_SECONDS = 30 * 24 * 3600


class Checkpoint:
    """One file of arrays, named by a fingerprint of the images and the options."""

    def __init__(self, folder: Path, images: Rows, options: str, report: Report) -> None:
        fingerprint = hashlib.sha256(f"{FORMAT} {images.shape} {options}".encode())
        for batch in batch_slices(images):
            report("Looking for earlier training", batch.start / len(images))
            fingerprint.update(images[batch].tobytes())
        self._path = folder / f"{PREFIX}{fingerprint.hexdigest()[:32]}.npz"
        # What a killed run left, and what nobody came back for, would otherwise stay for ever.
        for path in folder.glob(f"{PREFIX}{'[0-9a-f]' * 32}.*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                    path.unlink()

    def load(self) -> dict[str, np.ndarray] | None:
        """Give the saved arrays, or None if there are none or the file is damaged."""
        try:
            with self._path.open("rb") as file:
                return dict(np.load(file, allow_pickle=False))
        except OSError, EOFError, ValueError, zipfile.BadZipFile:
            return None

    def save(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Replace the file in one step. A full disk costs the checkpoint, but not the training."""
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}.part")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(0o600)  # A network can recall the images that it was trained on.
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            draft.replace(self._path)
        except OSError as error:
            message = (
                f"No checkpoint can be saved in {draft.parent} ({error.strerror}), so training cannot resume."
            )
            warnings.warn(message, ResultWarning, stacklevel=2)
        finally:
            with suppress(OSError):
                draft.unlink()

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()
