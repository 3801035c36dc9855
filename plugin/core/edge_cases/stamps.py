"""Banners, watermarks and other text that sits in the same place on different pictures.

Text is drawn on a few of the dataset's images, to learn the direction in which it moves a patch. A patch also
tells where it lies and in what style it is written, so images whose text patches are alike share a stamp.
"""

import string
import zlib
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from sklearn.cluster import DBSCAN

from ..images import Encoder, ImageReader, Picture, resize
from ..runtime.progress import Report, silent
from .contents import CELLS, SIDE, VERSION, WIDTH, Describer, framed

EXAMPLES = 48
LEAST_TEXT = 0.45  # Where ordinary patches are at 0, and those with drawn text at 1.
NO_TEXT = 0.3
SAME_STAMP = 0.65
FEWEST_STAMPED = 4
LARGEST_SHARE = 0.5  # A stamp on more images than this is how the dataset looks.
MOST_STAMPS = 10

_CANVAS = 3 * SIDE
_LETTERS = list(string.ascii_letters + 2 * string.digits + ".:-      ")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)


@dataclass(frozen=True)
class StampModel:
    """Finds text among the whitened patches of a `SpotModel`, and tells which stamp it is.

    Attributes:
        direction: Its product with a whitened patch is about 1 for text. Shape (width,).
        examples: The text of clear members, as unit vectors of shape (m, width).
        stamps: The stamp of each example, counted from 0.
    """

    direction: np.ndarray
    examples: np.ndarray
    stamps: np.ndarray

    @classmethod
    def fit(cls, text: np.ndarray, white: np.ndarray, subjects: np.ndarray) -> StampModel:
        """Find a sample's stamps, from the whitened `text_patch`, its whitened patches and its subjects."""
        model = cls(text / (text @ text + 1e-6), np.empty((0, len(text)), np.float32), np.empty(0, int))
        written, texts = model._texts(white)
        if len(written) < FEWEST_STAMPED:
            return model
        distances = (1 - texts @ texts.T).clip(0)
        # Copies, and frames of one scene, share their text without being stamped.
        is_one_scene = subjects[written] @ subjects[written].T > _scene_likeness(subjects)
        distances[is_one_scene & ~np.eye(len(written), dtype=bool)] = 1
        found = DBSCAN(1 - SAME_STAMP, min_samples=FEWEST_STAMPED, metric="precomputed").fit(distances)
        counts = np.bincount(found.labels_[found.labels_ >= 0])
        kept = [
            each for each in np.argsort(-counts, stable=True) if counts[each] <= LARGEST_SHARE * len(white)
        ]
        cores = [core for core in found.core_sample_indices_ if found.labels_[core] in kept[:MOST_STAMPS]]
        stamps = np.array([kept.index(label) for label in found.labels_[cores]], int)
        return replace(model, examples=texts[cores], stamps=stamps)

    def __call__(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each image's stamp or -1, and its likeness to the nearest, from its whitened patches."""
        stamps, likeness = np.full(len(white), -1), np.zeros(len(white), np.float32)
        if len(self.stamps):
            written, texts = self._texts(white)
            cosines = texts @ self.examples.T
            stamps[written], likeness[written] = self.stamps[cosines.argmax(axis=1)], cosines.max(axis=1)
        return np.where(likeness >= SAME_STAMP, stamps, -1), likeness

    def text_in(self, white: np.ndarray) -> np.ndarray:
        """Tell how clearly each whitened patch shows text, from 0."""
        return (white @ self.direction - NO_TEXT).clip(0)

    def _texts(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the images that have text, and give the mean of their patches with text, of length 1."""
        weights = self.text_in(white)
        written = np.flatnonzero(weights.max(axis=1) > LEAST_TEXT - NO_TEXT)
        sums = np.vecmat(weights[written], white[written])
        return written, sums / np.linalg.norm(sums, axis=1, keepdims=True)


def text_patch(reader: ImageReader, embedder: Describer, report: Report = silent) -> np.ndarray:
    """Write on some images, and give the mean of the patches that the text fills."""
    encoder = Encoder(f"written on {VERSION} {embedder.name}", partial(_encode, embedder))
    encoded = b"".join(reader.encode(_write_on, encoder, (SIDE, SIDE), report))
    return np.frombuffer(encoded, np.float32).reshape(-1, WIDTH).mean(axis=0)


def _encode(embedder: Describer, written: list[tuple[np.ndarray, np.ndarray]]) -> list[bytes]:
    images, is_filled = map(np.array, zip(*written, strict=True))
    patches = embedder.describe(images)["patches"]
    return [each[where].mean(axis=0).tobytes() for each, where in zip(patches, is_filled, strict=True)]


def _write_on(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """Put random text along the top or bottom, at times on a bar. Tell too which patches it fills."""
    image = framed(SIDE, picture)
    rng = np.random.default_rng(zlib.crc32(image.tobytes()))
    canvas = cv2.resize(image, (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
    text, font = "".join(rng.choice(_LETTERS, rng.integers(6, 22))), int(rng.choice(_FONTS))
    height, margin = int(rng.integers(10, 34)), int(rng.integers(4, 20))
    thickness = height // 9
    scale = cv2.getFontScaleFromHeight(font, height, thickness)
    width = cv2.getTextSize(text, font, scale, thickness)[0][0]
    left, is_above = int(rng.integers(4, max(5, _CANVAS - width))), rng.random() < 0.5
    base = height + margin if is_above else _CANVAS - margin
    line = np.s_[base - height : base, left : left + width]
    ink = 255 * int(canvas[line].mean() < 170)
    if rng.random() < 0.3:
        ink = 255 * int(rng.integers(2))
        canvas[np.s_[: base + 6] if is_above else np.s_[base - height - 6 :]] = 255 - ink
    cv2.putText(canvas, text, (left, base), font, scale, (ink, ink, ink), thickness, cv2.LINE_AA)
    box = np.zeros((_CANVAS, _CANVAS), np.float32)
    box[line] = 1
    filled = resize(box[..., None], (CELLS, CELLS)).ravel()
    return resize(canvas, (SIDE, SIDE)), filled > filled.max() / 2


def _scene_likeness(subjects: np.ndarray) -> float:
    """Give the likeness beyond which two images of this dataset show one scene."""
    some = subjects[:: len(subjects) // 500 + 1]
    return max(0.85, float(np.quantile(some @ some.T, 0.95)))
