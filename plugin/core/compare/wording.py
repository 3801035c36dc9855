"""A difference as a sentence about side B."""

import numpy as np

from .appearance import EXPOSURE, MEASURES, OF_CONTENT
from .merging import Difference

COMPARATIVES = {
    "dark": "darker",
    "bright": "brighter",
    "low in contrast": "lower in contrast",
    "high in contrast": "higher in contrast",
    "dull": "dimmer in their highlights",
    "glaring": "brighter in their highlights",
    "blurred": "more blurred",
    "sharp": "sharper",
    "smooth": "smoother",
    "noisy": "noisier",
    "poor in tones": "poorer in tones",
    "rich in tones": "richer in tones",
    "colourless": "less colourful",
    "strongly coloured": "more colourful",
    "far to the left": "further left",
    "far to the right": "further right",
    "high in the frame": "higher in the frame",
    "low in the frame": "lower in the frame",
    "small": "smaller",
    "large": "larger",
    "narrow": "narrower",
    "wide": "wider",
    "free of black": "less covered in black",
    "largely black": "more covered in black",
    "free of white": "less covered in white",
    "largely white": "more covered in white",
    "filled to the edges": "less empty",
    "largely empty": "emptier",
    "blue": "bluer",
    "orange": "more orange",
    "violet": "more violet",
    "green": "greener",
    "coarse": "lower in resolution",
    "fine": "higher in resolution",
    "tall": "taller in shape",
    "broad": "wider in shape",
}
DIRECTIONS = [("further left", "further right"), ("higher", "lower")]


def describe(difference: Difference, names: tuple[str, str]) -> str:
    """Say how side B differs from side A, which `names` gives in the order A, B."""
    gap, aspect, (a, b) = difference.gap, difference.gap.aspect, names
    subject, before, after = aspect.subject, *gap.means[:, 0]
    rises = bool(after > before)
    match aspect.kind:
        case "signal":
            measure = MEASURES[subject]
            ends = MEASURES["brightness"] if difference.is_of_brightness and subject == EXPOSURE else measure
            end = ends.high if rises else ends.low
            how = COMPARATIVES.get(end, f"more often {end}")
            if subject in OF_CONTENT:
                return f"The images' content is {how} in {b} than in {a}: {_against(after, before)}."
            return f"Images in {b} are {how} than in {a}: {measure.label} {_against(after, before)}."
        case "component":
            return f"Images in {b} lie further towards one end of {aspect.name} than in {a}."
        case "mean":
            return f"The {aspect.name} in {b} differs from that in {a}."
        case "share":
            shares = _against(100 * after, 100 * before, "%")
            return f"The class {subject} is {'commoner' if rises else 'rarer'} in {b} than in {a}: {shares}."
        case "size":
            areas = _against(100 * 10**after, 100 * 10**before, "%")
            how = "larger" if rises else "smaller"
            return f"The class {subject} is {how} in {b} than in {a}: typically {areas} of the frame."
    shifts = np.abs(gap.change[:2]) / np.maximum(gap.spreads[:2], 1e-6)
    axis = int(shifts.argmax())
    if shifts[axis] < gap.effect / 2:
        return f"The class {subject} is spread differently over the frame in {b} than in {a}."
    where = DIRECTIONS[axis][bool(gap.change[axis] > 0)]
    centres = _against(gap.means[1, axis], gap.means[0, axis])
    return f"The class {subject} lies {where} in {b} than in {a}: {'xy'[axis]} {centres}."


def _against(first: float, second: float, unit: str = "") -> str:
    """Write two numbers with as few digits as keep them apart."""
    for digits in range(2, 6):
        spelled = [
            np.format_float_positional(value, max(digits, len(f"{abs(value):.0f}")), False, False, "-")
            for value in (first, second)
        ]
        if spelled[0] != spelled[1]:
            break
    return f"{spelled[0]}{unit} against {spelled[1]}{unit}"
