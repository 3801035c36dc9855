"""Spoiling a few images of a real folder in known ways, and scoring how well they are found again."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from PIL import ImageDraw, ImageFilter, ImageOps
from PIL.Image import Image, Resampling, fromarray
from PIL.Image import open as open_image
from sklearn.metrics import average_precision_score

Fault = Callable[[Image, Generator], Image]

CLEAN = "clean"
OFF_TOPIC = "off_topic"
SHARE_A_KIND = 0.006
FEWEST_A_KIND = 5


def _picture(levels: np.ndarray) -> Image:
    return fromarray(levels.clip(0, 255).astype(np.uint8))


def cut_off(image: Image, rng: Generator) -> Image:
    """Black out the lower 35 to 50%."""
    kept = np.arange(image.height) < int(image.height * rng.uniform(0.5, 0.65))
    return _picture(np.asarray(image) * kept[:, None, None])


def near_zero(image: Image, rng: Generator) -> Image:
    """Keep 1 to 6% of the light."""
    return _picture(rng.uniform(0.01, 0.06) * np.asarray(image))


def overexposed(image: Image, rng: Generator) -> Image:
    """Multiply the light by 3 to 5, and lift the black."""
    return _picture(40 + rng.uniform(3, 5) * np.asarray(image))


def noisy(image: Image, rng: Generator) -> Image:
    """Lower the contrast and add strong grey grain."""
    grain = rng.normal(0, rng.uniform(30, 60), (image.height, image.width, 1))
    return _picture(0.6 * np.asarray(image) + 30 + grain)


def blurred(image: Image, rng: Generator) -> Image:
    """Blur by 1.5 to 3% of the shorter side."""
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(0.015, 0.03) * min(image.size)))


def inverted(image: Image, _: Generator) -> Image:
    """Make the negative."""
    return ImageOps.invert(image)


def shifted(image: Image, rng: Generator) -> Image:
    """Move down by 20 to 30%, on black."""
    return image.rotate(0, translate=(0, int(rng.uniform(0.2, 0.3) * image.height)))


def tilted(image: Image, rng: Generator) -> Image:
    """Turn by 30 to 50 degrees, on black."""
    return image.rotate(rng.uniform(30, 50), Resampling.BILINEAR)


def stamped(image: Image, rng: Generator) -> Image:
    """Write a white number in the top left corner."""
    copy, number = image.copy(), rng.integers(100_000, 1_000_000)
    place, size = (0.04 * image.width, 0.03 * image.height), max(7, min(image.size) // 9)
    ImageDraw.Draw(copy).text(place, f"ID {number}", "white", font_size=size)
    return copy


def pixelated(image: Image, rng: Generator) -> Image:
    """Reduce to 12 to 24 blocks a side."""
    blocks = int(rng.integers(12, 25))
    return image.resize((blocks, blocks), Resampling.BOX).resize(image.size, Resampling.NEAREST)


def banded(image: Image, rng: Generator) -> Image:
    """Add 8 to 20 soft horizontal bands, as interference does."""
    phase = np.linspace(0, 2 * np.pi * rng.uniform(8, 20), image.height)
    return _picture(np.asarray(image) + rng.uniform(15, 35) * np.sin(phase)[:, None, None])


def occluded(image: Image, rng: Generator) -> Image:
    """Cover a quarter to two fifths of each side with a grey box, anywhere."""
    sides = rng.uniform(0.25, 0.4, 2)
    corner = rng.uniform(0.05, 0.95 - sides)
    copy, box = image.copy(), np.concatenate([corner * image.size, (corner + sides) * image.size])
    ImageDraw.Draw(copy).rectangle(box.tolist(), (int(rng.integers(60, 200)),) * 3)
    return copy


def washed_out(image: Image, rng: Generator) -> Image:
    """Keep 25 to 45% of the contrast, under a light haze."""
    kept = rng.uniform(0.25, 0.45)
    return _picture(kept * np.asarray(image) + (1 - kept) * 170)


def ghosted(image: Image, rng: Generator) -> Image:
    """Overlay a copy that has moved sideways by 8 to 15%."""
    levels = np.asarray(image, float)
    return _picture((levels + np.roll(levels, int(rng.uniform(0.08, 0.15) * image.width), axis=1)) / 2)


STANDARD = (cut_off, near_zero, overexposed, noisy, blurred, inverted, shifted, tilted, stamped)
"""With images from another source, these are the ten standard kinds."""
HELD_OUT = (pixelated, banded, occluded, washed_out, ghosted)
"""Never tune on these: they show whether the method carries over."""


def plant(
    paths: Sequence[Path],
    folder: Path,
    faults: Sequence[Fault],
    strangers: Sequence[Path] = (),
    count: int = 2000,
    seed: int = 0,
) -> dict[Path, str]:
    """Copy up to `count` images into `folder`, all encoded alike, and give the kind of each copy.

    Each fault spoils 0.6% of the copies, and at least five. As many are replaced by `strangers`, if given.
    """
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(paths))[:count]
    by_name = {fault.__name__: fault for fault in faults}
    names = [*by_name, OFF_TOPIC] if strangers else list(by_name)
    spoiled = names * max(FEWEST_A_KIND, round(len(chosen) * SHARE_A_KIND))
    kinds = rng.permutation(spoiled + [CLEAN] * (len(chosen) - len(spoiled))).tolist()
    folder.mkdir(parents=True, exist_ok=True)
    copies = [folder / f"{number:06}.jpg" for number in range(len(chosen))]
    for position, kind, copy in zip(chosen, kinds, copies, strict=True):
        image = open_image(paths[position]).convert("RGB")
        if kind == OFF_TOPIC:
            # Among grey images, colour alone would give a stranger away.
            mode = "L" if np.ptp(image, axis=2).max() < 8 else "RGB"
            stranger = open_image(strangers[rng.integers(len(strangers))])
            image = stranger.convert(mode).convert("RGB").resize(image.size)
        elif kind != CLEAN:
            image = by_name[kind](image, rng)
        image.save(copy, quality=92)
    return dict(zip(copies, kinds, strict=True))


def ranking_quality(kinds: Sequence[str], scores: Sequence[float]) -> float:
    """Give the average precision with which high scores find the spoiled images."""
    return float(average_precision_score(np.array(kinds) != CLEAN, scores))


def group_quality(kinds: Sequence[str], groups: Sequence[object]) -> pd.Series:
    """Give, for each planted kind, the F1 of the group that matches it best. None is no group."""
    table = pd.DataFrame({"kind": kinds, "group": groups})
    sizes = table["kind"].value_counts().drop(CLEAN).sort_index()
    shared = pd.crosstab(table["kind"], table["group"]).reindex(sizes.index, fill_value=0)
    totals = np.add.outer(sizes.to_numpy(), table["group"].value_counts()[shared.columns].to_numpy())
    return pd.Series((2 * shared.to_numpy() / totals).max(axis=1, initial=0), sizes.index)
