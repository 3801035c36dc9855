"""General statistics of an image's pixels: its tones, colours, textures and layout.

None is a test for a particular fault. Most amounts are given as logarithms and shares as square roots, so
that having none of something is as far from the usual as having too much of it.
"""

import cv2
import numpy as np

from ..images import resize, with_channels

SIDE = 128
FINEST_SIDE = 256
GRID = 4

_QUANTILES = np.array([0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1])
_TONE_BINS = np.array([0, 2, 4, 8, *range(16, 241, 16), 248, 252, 254])
_STEP_BINS = np.array([0, 1, 2, 3, 5, 8, 12, 20, 32, 50, 80, 128])
_CROSS = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 2
_WINDOW = np.sqrt(np.outer(*[np.hanning(SIDE + 2)[1:-1]] * 2)).astype(np.float32)


def _sectors() -> np.ndarray:
    """Number each frequency of a spectrum by its ring and by the nearest of four directions."""
    down, across = np.meshgrid(np.fft.fftfreq(SIDE, 1 / SIDE), np.arange(SIDE // 2 + 1), indexing="ij")
    ring = np.digitize(np.hypot(down, across), [2, 4, 6, 8, 10, 12, 14, 17, 21, 26, 32, 40, 50, 62])
    return (4 * ring + np.round(np.arctan2(down, across) / (np.pi / 4)).astype(int) % 4).ravel()


_SECTORS = _sectors()
_SECTOR_SIZES = np.bincount(_SECTORS)


def describe_pixels(pixels: np.ndarray, thumbnail: np.ndarray) -> np.ndarray:
    """Give a few hundred statistics of one image, as float32.

    Args:
        pixels: uint8, shape (height, width, 1 or 3).
        thumbnail: The same image, shape (SIDE, SIDE, 3).
    """
    luma_chroma = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2YCrCb)
    levels = np.ascontiguousarray(luma_chroma[..., 0])
    grey = levels.astype(np.float32)
    parts = [
        *_tones(levels),
        *_colours(luma_chroma),
        *_bands(grey),
        *_lines(grey),
        *_layout(grey),
        _spectrum(grey),
        *_grain(pixels),
    ]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def _quantiles(values: np.ndarray) -> np.ndarray:
    return np.sort(values, axis=None)[(_QUANTILES * (values.size - 1)).astype(int)]


def _shares(levels: np.ndarray) -> np.ndarray:
    return cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel() / levels.size


def _cells(values: np.ndarray, count: int) -> np.ndarray:
    return cv2.resize(values, (count, count), interpolation=cv2.INTER_AREA)


def _mean_step(first: np.ndarray, second: np.ndarray) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size


def _tones(levels: np.ndarray) -> list[np.ndarray]:
    shares = _shares(levels)
    quantiles = np.searchsorted(shares.cumsum(), _QUANTILES.clip(5e-4, 1 - 5e-4))
    commonest = np.sort(shares)[::-1].cumsum()[[0, 3]]
    return [
        np.log(quantiles + 4),
        quantiles / 64,
        np.sqrt(np.add.reduceat(shares, _TONE_BINS)),
        np.log(commonest),
        -shares @ np.log(shares + 1e-9),
    ]


def _colours(luma_chroma: np.ndarray) -> list[np.ndarray]:
    _, red, blue = np.moveaxis(_cells(luma_chroma, 32) - np.float32(128), 2, 0)
    return [np.arcsinh(_quantiles(tint)[1::2] / 8) for tint in (red, blue, np.hypot(red, blue))]


def _bands(grey: np.ndarray) -> list[np.ndarray]:
    """Describe each level of a Laplacian pyramid: how much detail, where, which way, and how peaked."""
    parts = []
    for level in range(4):
        coarser = cv2.pyrDown(grey)
        band = grey - cv2.pyrUp(coarser)
        energy = _cells(np.abs(band), 16)
        steps = [
            _mean_step(grey[1:], grey[:-1]),
            _mean_step(grey[:, 1:], grey[:, :-1]),
            _mean_step(grey[1:, 1:], grey[:-1, :-1]),
            _mean_step(grey[1:, :-1], grey[:-1, 1:]),
        ]
        scaled = band.ravel() / (energy.mean() + 0.05)
        squares = scaled * scaled
        second, third, fourth = np.array([scaled @ scaled, squares @ scaled, squares @ squares]) / band.size
        shape = [np.log(second + 0.1), third / (second + 0.1) ** 1.5, np.log(fourth + 0.1)]
        parts += [np.log(np.append(_quantiles(energy), steps) + 0.1), np.append(shape, (band > 1e-3).mean())]
        if level % 2 == 0:
            parts.append(_cells(np.log(energy + 0.05), GRID))
        grey = coarser
    return parts


def _lines(grey: np.ndarray) -> list[np.ndarray]:
    """Describe whole rows and columns, which edges and flat strips run along."""
    return [
        np.log(_quantiles(profile) + 0.2)
        for rows in (grey, grey.T)
        for profile in (np.abs(rows[1:] - rows[:-1]).mean(axis=1), rows.std(axis=1))
    ]


def _layout(grey: np.ndarray) -> list[np.ndarray]:
    cells = _cells(grey, 16)
    return [_cells(np.log(cells + 2), 2 * GRID), _cells(cells, GRID) / 64]


def _spectrum(grey: np.ndarray) -> np.ndarray:
    amplitudes = np.abs(np.fft.rfft2((grey - grey.mean()) * _WINDOW)) / SIDE
    return np.log(np.bincount(_SECTORS, amplitudes.ravel()) / _SECTOR_SIZES.clip(1) + 0.02)


def _grain(pixels: np.ndarray) -> list[np.ndarray]:
    """Describe the steps between neighbouring pixels, which the thumbnail has averaged away."""
    height, width = np.clip(pixels.shape[:2], 4, FINEST_SIDE).tolist()
    levels = np.ascontiguousarray(resize(with_channels(pixels, 1), (height, width))[..., 0])
    residuals = [
        cv2.absdiff(levels[1:], levels[:-1]),
        cv2.absdiff(levels[:, 1:], levels[:, :-1]),
        cv2.convertScaleAbs(cv2.filter2D(levels, cv2.CV_16S, _CROSS)),
        cv2.absdiff(levels, cv2.medianBlur(levels, 3)),
    ]
    shares = np.array([_shares(residual) for residual in residuals])
    by_region = np.array([_quantiles(_cells(residual.astype(np.float32), 8)) for residual in residuals[:3]])
    wider = [_mean_step(levels[2:], levels[:-2]), _mean_step(levels[:, 2:], levels[:, :-2])]
    return [
        np.sqrt(np.add.reduceat(shares, _STEP_BINS, axis=1)),
        np.log(by_region + 0.1),
        by_region / 4,
        np.log(np.append(shares @ np.arange(256), wider) + 0.05),
        np.log(np.abs(np.diff(_shares(levels))).sum() + 1e-3),
    ]
