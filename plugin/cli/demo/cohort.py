"""Generate the demo's synthetic scans, and spoil a few slices in the ways real scans get spoiled."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from .phantom import SIZE, Finding, Scan, draw

N_PATIENTS = 170  # More slices than a 40×40 eigen-image has pixels, so that the components are stable.
SLICES_PER_PATIENT = 10
SHARE_PER_FAULT = 0.006


def _cut_off(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return image * (np.arange(SIZE) > rng.uniform(0.35, 0.5) * SIZE)[:, None]


def _stamp(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    text = np.zeros(image.shape, np.uint8)
    origin = rng.integers((6, 26), (16, 34)).tolist()
    cv2.putText(text, "PREVIEW", origin, cv2.FONT_HERSHEY_DUPLEX, 1.0, 255, 2, cv2.LINE_AA)
    return np.maximum(image, text / 255)


FAULTS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "cut off": _cut_off,
    "noisy": lambda image, rng: abs(image + rng.normal(0, rng.uniform(0.16, 0.24), image.shape)),
    "dark": lambda image, rng: image * rng.uniform(0.2, 0.35),
    "overexposed": lambda image, rng: image * rng.uniform(2, 2.6),
    "blurred": lambda image, rng: cv2.GaussianBlur(image, (0, 0), rng.uniform(3.5, 5)),
    "stamped": _stamp,
}


@dataclass(frozen=True)
class Case:
    """One image of the demo, with everything that is known about it."""

    name: str
    patient: str
    split: str
    diagnosis: str
    fault: str | None
    scan: Scan

    def picture(self) -> np.ndarray:
        """Draw the slice with its fault, as uint8, shape (SIZE, SIZE)."""
        image = draw(self.scan)
        if self.fault:
            image = FAULTS[self.fault](image, np.random.default_rng([self.scan.seed, 1]))
        return (255 * image.clip(0, 1)).round().astype(np.uint8)


def generate_cases(n_patients: int = N_PATIENTS, seed: int = 0) -> list[Case]:
    """Decide every slice, in shuffled order. All slices of a patient are in one split."""
    rng = np.random.default_rng(seed)
    count = n_patients * SLICES_PER_PATIENT
    planted = list(FAULTS) * max(1, round(SHARE_PER_FAULT * count))
    faults = dict(zip(rng.permutation(count).tolist(), planted, strict=False))

    cases: list[Case] = []
    for number in range(n_patients):
        patient = f"P{number + 1:03}"
        split = {3: "val", 4: "test"}.get(number % 5, "train")
        diagnosis = ("healthy", "tumour", "lesions")[number % 3]
        for position, scan in enumerate(_scan_patient(diagnosis, rng)):
            cases.append(
                Case(f"{patient}_{position:02}", patient, split, diagnosis, faults.get(len(cases)), scan)
            )
    return [cases[index] for index in rng.permutation(count)]


def _scan_patient(diagnosis: str, rng: np.random.Generator) -> list[Scan]:
    length = rng.uniform(0.39, 0.45)
    width = length * rng.uniform(0.76, 0.88)
    centre_x, centre_y = rng.normal(0.5, 0.012, size=2)
    tilt, ventricles, gain = rng.normal(0, 0.09), rng.uniform(0.6, 1.35), rng.uniform(0.9, 1.15)
    scans = []
    for level in (np.arange(SLICES_PER_PATIENT) + rng.random()) / SLICES_PER_PATIENT:
        shrink = np.sqrt(1 - 0.55 * level**2)
        radii = (width * shrink, length * shrink)
        seed, findings = int(rng.integers(2**32)), _findings(diagnosis, rng)
        scans.append(Scan(seed, level, (centre_x, centre_y), radii, tilt, ventricles, gain, findings))
    return scans


def _findings(diagnosis: str, rng: np.random.Generator) -> tuple[Finding, ...]:
    """Put tumours at the front on one side, and lesions at the back on both."""
    if diagnosis == "tumour":
        centre = (rng.uniform(0.2, 0.45), rng.uniform(-0.45, -0.1))
        return (Finding("tumour", centre, rng.uniform(0.11, 0.2), brightness=0.82),)
    if diagnosis == "lesions":
        sides = rng.permutation([-1, 1])[: rng.integers(1, 3)]
        centres = [(side * rng.uniform(0.3, 0.48), rng.uniform(0.1, 0.5)) for side in sides]
        return tuple(Finding("lesion", centre, rng.uniform(0.05, 0.08), brightness=0.9) for centre in centres)
    return ()
