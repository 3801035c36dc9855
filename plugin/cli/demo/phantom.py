"""Draw synthetic head scans. They only look like MRI: no person's data is behind them."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE = 192


@dataclass(frozen=True)
class Finding:
    """A round spot. Its centre and radius are in head units, where the scalp is at a distance of 1."""

    label: str
    centre_xy: tuple[float, float]
    radius: float
    brightness: float


@dataclass(frozen=True)
class Scan:
    """One axial slice.

    Attributes:
        seed: Decides the texture.
        level: Height in the head, from 0 at the ventricles to 1 near the crown.
        centre_xy: The head's centre, in shares of the image.
        radii_xy: The head's half width and half length, in shares of the image.
        tilt: Rotation of the head, in radians.
        ventricles: Their size, 1 being typical.
        gain: The scanner's brightness, 1 being typical.
        findings: The spots in this slice.
    """

    seed: int
    level: float
    centre_xy: tuple[float, float]
    radii_xy: tuple[float, float]
    tilt: float
    ventricles: float
    gain: float
    findings: tuple[Finding, ...] = ()

    @property
    def head_to_image(self) -> np.ndarray:
        """The linear map from head units to offsets from the centre, shape (2, 2)."""
        cos, sin = np.cos(self.tilt), np.sin(self.tilt)
        return np.array([[cos, -sin], [sin, cos]]) * self.radii_xy

    def box_xywh(self, finding: Finding) -> list[float]:
        """Return the box around a finding, in shares of the image."""
        centre = self.centre_xy + self.head_to_image @ finding.centre_xy
        half = 1.15 * finding.radius * np.linalg.norm(self.head_to_image, axis=1)
        return [*(centre - half).tolist(), *(2 * half).tolist()]


def draw(scan: Scan) -> np.ndarray:
    """Draw a slice as float32 in [0, 1], shape (SIZE, SIZE)."""
    rng = np.random.default_rng(scan.seed)
    offsets = (np.indices((SIZE, SIZE))[::-1] + 0.5) / SIZE - np.reshape(scan.centre_xy, (2, 1, 1))
    x, y = np.tensordot(np.linalg.inv(scan.head_to_image), offsets, 1).astype(np.float32)
    # A head is narrower at the forehead.
    distance = np.hypot(x * (1 - 0.09 * y), y)
    folds, patches, grain = _texture(rng, 2.9), _texture(rng, 7), _texture(rng, 0.7)
    image = np.zeros((SIZE, SIZE), np.float32)

    def paint(depth: np.ndarray, brightness: float | np.ndarray, softness: float = 0.02) -> None:
        """Cover the image wherever depth is positive."""
        image[:] += (depth / softness + 0.5).clip(0, 1) * (brightness - image)

    paint(1 - distance, 0.74 + 0.06 * patches)  # Scalp.
    paint(0.955 - distance, 0.08)  # Skull, with its marrow.
    paint(0.009 - abs(distance - 0.915), 0.3 + 0.07 * folds)

    # The cortex folds along the zero lines of the texture, less deeply far from the surface.
    depth = np.minimum(0.865 - distance, abs(x) * 1.5 + (0.42 - abs(y) - scan.level).clip(min=0))
    paint(0.865 - distance, 0.41 + 0.012 * patches)
    brain = distance < 0.865
    paint(np.where(brain, np.maximum(0.95 - abs(folds) - 2.4 * depth, 0.45 - 9 * depth), -1), 0.56, 0.35)
    paint(np.where(brain, 0.24 - abs(folds) - 0.95 * depth, -1), 0.14, 0.25)
    paint(np.where(brain, 0.012 - depth, -1), 0.12, 0.03)  # The fissure between the halves.

    # Two crescents, back to back, that fade out towards the crown.
    width = scan.ventricles * 0.085 * (1 - (scan.level / 0.7) ** 2)
    if width > 0.015:
        across = (abs(x) - 0.012 - width - 1.15 * (y + 0.05) ** 2) / width
        reach = np.hypot(across, y / (0.24 + 1.9 * width)) + 0.05 * patches
        paint(1.25 - reach, 0.56, 0.5)
        paint(1 - reach, 0.09, 0.25)

    for finding in scan.findings:
        reach = np.hypot(x - finding.centre_xy[0], y - finding.centre_xy[1]) / finding.radius
        paint(1 - reach + 0.06 * folds, finding.brightness * (1 + 0.04 * folds), 0.35)

    return abs(scan.gain * image + 0.012 * grain).clip(0, 1)


def _texture(rng: np.random.Generator, scale_px: float) -> np.ndarray:
    """Make smooth noise with zero mean and unit variance."""
    side = round(SIZE / max(1, scale_px))
    coarse = cv2.GaussianBlur(rng.standard_normal((side, side), np.float32), (0, 0), min(scale_px, 1.1))
    noise = cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    return (noise - noise.mean()) / noise.std()
