"""What is kept of each image in order to find its copies: a grey thumbnail and a few keypoints."""

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..images import Encoder, ImageReader, Picture, resize, with_channels
from ..runtime.progress import Report

VERSION = 2
"""Raise it when the same pixels come to give another fingerprint, as those are cached."""

LARGEST_SIDE = 128  # Fine enough to tell neighbouring slices of a scan apart.
SMALLEST_SIDE = 16
KEYPOINT_SIDES = (48, 64)  # SIFT's cost grows with the area, and coarse keypoints survive edits best.
MOST_KEYPOINTS = 24
BLANK_SPREAD = 2  # In levels. An image that varies less has nothing to recognise it by.
LOSSY_FORMATS = {"JPEG", "WEBP", "AVIF", "HEIC", "GIF"}

KEYPOINT = np.dtype([("place", np.complex64), ("frame", np.complex64), ("code", np.uint64, (2, 2))])
"""Its place and its size and direction, as x + iy in the unit square, and its binary descriptor.

A descriptor has two halves, which swap places in a mirror image.
"""

_HEADER = struct.Struct(f"<{MOST_KEYPOINTS * KEYPOINT.itemsize}s3q")
_BIT_ORDER = np.random.RandomState(0).permutation(128)  # So that each byte samples the whole patch.


class Quality(NamedTuple):
    """Of two copies, the greater is the better."""

    pixel_count: int
    is_lossless: int
    file_size: int


class Fingerprint(NamedTuple):
    """A row of `KEYPOINT`s, padded with zeros, and the image stretched to a square of uint8."""

    keypoints: np.ndarray
    quality: Quality
    thumbnail: np.ndarray

    def to_bytes(self) -> bytes:
        return _HEADER.pack(self.keypoints.tobytes(), *self.quality) + self.thumbnail.tobytes()

    @classmethod
    def from_bytes(cls, record: bytes) -> Fingerprint:
        keypoints, *quality = _HEADER.unpack_from(record)
        levels = np.frombuffer(record, np.uint8, offset=_HEADER.size)
        thumbnail = levels.reshape(math.isqrt(len(levels)), -1)
        return cls(np.frombuffer(keypoints, KEYPOINT), Quality(*quality), thumbnail)


def read_fingerprints(reader: ImageReader, report: Report) -> Iterator[bytes]:
    """Yield the bytes of each readable image's fingerprint."""
    encoder = Encoder(f"fingerprint {VERSION}", _to_bytes, "pixels")
    return reader.encode(take_fingerprint, encoder, (LARGEST_SIDE, LARGEST_SIDE), report)


def take_fingerprint(picture: Picture) -> Fingerprint:
    """The thumbnail has about the picture's own area, within limits."""
    picture = without_letterbox(picture)
    pixel_count = math.prod(picture.full_size)
    side = min(max(round(math.sqrt(pixel_count)), SMALLEST_SIDE), LARGEST_SIDE)
    thumbnail = _grey(resize(picture.pixels, (side, side)))
    quality = Quality(pixel_count, picture.file.format not in LOSSY_FORMATS, picture.file.file_size)
    return Fingerprint(_keypoints(thumbnail), quality, thumbnail)


def without_letterbox(picture: Picture) -> Picture:
    """Cut off two equal bars on opposite sides, which were added to give an image another shape."""
    side = min(LARGEST_SIDE, *picture.pixels.shape[:2])
    grey = with_channels(resize(picture.pixels, (side, side)), 1)[..., 0]
    is_filled = cv2.absdiff(grey, np.full_like(grey, grey[0, 0])) <= 1
    top, left = (
        _bar_width(lines) * length // side
        for lines, length in zip((is_filled, is_filled.T), picture.pixels.shape, strict=False)
    )
    if not (top or left) and grey[0, 0] == 0:
        top, left = _black_beyond_square(picture.pixels)
    if bool(top) == bool(left):
        return picture
    pixels = picture.pixels[top : -top or None, left : -left or None]
    height, width = (np.multiply(picture.full_size, pixels.shape[:2]) // picture.pixels.shape[:2]).tolist()
    return picture._replace(pixels=pixels, full_size=(height, width))


def code_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Count the bits in which descriptors differ. Their arrays are broadcast."""
    counts = [np.bitwise_count(first[..., *word] ^ second[..., *word]) for word in np.ndindex(2, 2)]
    return np.add(counts[0] + counts[1], counts[2] + counts[3], dtype=np.int16)


def _grey(pixels: np.ndarray) -> np.ndarray:
    """Weigh the channels alike. By luma, a change of hue would move the edges between colours."""
    return cv2.transform(pixels, np.full((1, pixels.shape[2]), 1 / pixels.shape[2]))


def _bar_width(is_filled: np.ndarray) -> int:
    """Count the filled lines at each end, if they are as many and end in straight edges."""
    shares = is_filled.mean(axis=1)
    first, last = (int(np.argmax(each < 0.5)) for each in (shares, shares[::-1]))
    bars = np.append(shares[: max(first - 1, 0)], shares[len(shares) - last + 1 :])
    is_letterbox = abs(first - last) <= 1 and 1 < first < 0.4 * len(shares) and bars.mean() > 0.97
    return max(first, last) + 1 if is_letterbox else 0


def _black_beyond_square(pixels: np.ndarray) -> tuple[int, int]:
    """On a scan's black ground a bar has no edge, so take for one what lies outside a square."""
    top, left = ((length - min(pixels.shape[:2])) // 2 for length in pixels.shape[:2])
    bars = [pixels[:top], pixels[::-1][:top]] if top else [pixels[:, :left], pixels[:, ::-1][:, :left]]
    return (top, left) if np.size(bars) and np.mean(np.greater(bars, 1)) < 0.03 else (0, 0)


def _keypoints(thumbnail: np.ndarray) -> np.ndarray:
    """Find the strongest SIFT keypoints (Lowe, 2004)."""
    keypoints = np.zeros(MOST_KEYPOINTS, KEYPOINT)
    if is_blank(thumbnail):
        return keypoints
    side = min(max(len(thumbnail), KEYPOINT_SIDES[0]), KEYPOINT_SIDES[1])
    small = resize(thumbnail[..., None], (side, side))[..., 0]
    # At full contrast, a dark copy has the keypoints of its original.
    small = cv2.normalize(small, np.empty_like(small), 0, 255, cv2.NORM_MINMAX)
    sift = cv2.SIFT.create(
        2 * MOST_KEYPOINTS, contrastThreshold=0.01, edgeThreshold=15, enable_precise_upscale=True
    )
    found, descriptors = sift.detectAndCompute(small, None)
    if found:
        x, y, size, angle, response = np.array([(*at.pt, at.size, at.angle, at.response) for at in found]).T
        # By strength alone, a caption's letters would take every place.
        chosen = np.argsort(-response * size, kind="stable")[:MOST_KEYPOINTS]
        filled = keypoints[: len(chosen)]
        filled["place"] = (x + 0.5 + 1j * (y + 0.5))[chosen] / side
        filled["frame"] = (size * np.exp(1j * np.radians(angle)))[chosen] / side
        filled["code"] = _binary(descriptors[chosen])
    return keypoints


def _binary(descriptors: np.ndarray) -> np.ndarray:
    """Keep two bits of each value: whether it is above its descriptor's median, and its upper quartile."""
    cuts = np.sort(descriptors, axis=1)[:, [63, 95]]
    cells = descriptors.reshape(-1, 4, 4, 8)  # By row, column and direction.
    mirrored = cells[:, ::-1, :, -np.arange(8)]
    halves = np.stack([cells[:, :2], mirrored[:, :2]], axis=1).reshape(-1, 2, 1, 64)
    bits = (halves > cuts[:, None, :, None]).reshape(-1, 2, 128)
    return np.packbits(bits.take(_BIT_ORDER, axis=2), axis=2).view(np.uint64)


def is_blank(thumbnail: np.ndarray) -> bool:
    """Tell whether an image is all of one colour, or nearly."""
    return bool(cv2.meanStdDev(thumbnail)[1].max() < BLANK_SPREAD)


def _to_bytes(fingerprints: list[Fingerprint]) -> list[bytes]:
    return [each.to_bytes() for each in fingerprints]
