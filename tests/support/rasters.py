"""Slow, plain rasterisation, to check density maps against."""

import numpy as np


def overlaps(start, length, parts, cells):
    """The share of each of `cells` that each of `parts` equal pieces of a span covers: (cells, parts)."""
    edges = (start + length * np.arange(parts + 1) / parts) * cells
    cell = np.arange(cells)[:, None]
    return (np.minimum(edges[1:], cell + 1) - np.maximum(edges[:-1], cell)).clip(min=0)


def mask_coverage(mask, box, size):
    x, y, width, height = box
    return overlaps(y, height, mask.shape[0], size[0]) @ mask @ overlaps(x, width, mask.shape[1], size[1]).T


def box_coverage(box, size):
    return mask_coverage(np.ones((1, 1)), box, size)
