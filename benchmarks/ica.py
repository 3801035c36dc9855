"""ICA of pixels that are already in memory, beside scikit-learn's."""

from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import FastICA

from eigenlens.plugin.core.components.basis import fit_components
from eigenlens.plugin.core.components.ica import non_gaussianity
from eigenlens.plugin.core.images import Source
from support.decoding import read_thumbnails

from ._harness import against, images_in, measure, pack


def run() -> Iterator[str]:
    """Time both, each with its own PCA first, and compare the contrast that they reach."""
    pixels = read_thumbnails([Source(str(path)) for path in images_in(pack("cifar10"))], (32, 32)).pixels[:]
    table, sources = pixels.reshape(len(pixels), -1).astype(np.float32), []
    ours = measure(lambda: sources.append(fit_components(pixels, 64, "ica").transform(pixels)))
    theirs = measure(
        lambda: sources.append(FastICA(64, whiten_solver="eigh", random_state=0).fit_transform(table))
    )
    yield against("64 components of 50,000 images", ours, "FastICA", theirs)
    yield "  contrast: ours {:.5f}, theirs {:.5f}".format(*map(non_gaussianity, sources))
