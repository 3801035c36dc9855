"""The default preset finds the paper's three MRI components in the paper's own collection."""

from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import spearmanr

from eigenlens.plugin.core.autoencoder.presets import PRESETS
from eigenlens.plugin.core.autoencoder.training import train_autoencoder
from eigenlens.plugin.core.components.basis import fit_components
from eigenlens.plugin.core.images import Source
from support.decoding import read_thumbnails


def test_components_follow_head_size_and_slice_position_and_gather_cut_off_slices(pack):
    paths = sorted((pack("brain-mri") / "images").glob("*/*.jpg"))
    slice_counts = Counter(path.parent for path in paths)
    position = [(int(path.stem.split("_")[-1]) - 1) / (slice_counts[path.parent] - 1) for path in paths]
    bright_area = [(np.asarray(Image.open(path)) > 30).mean() for path in paths]
    labelled = Path(__file__).with_name("cut_off_slices.txt").read_text().splitlines()
    cut_off = np.isin([path.stem for path in paths], labelled)
    images = read_thumbnails([Source(str(path)) for path in paths], PRESETS["fast"].size).pixels

    training = train_autoencoder(images, max_seconds=900)
    codes, _ = training.model.encode(images)
    principal, independent = (fit_components(codes, 15, method).transform(codes) for method in ("pca", "ica"))

    def correlations(truth):
        return np.array([abs(spearmanr(scores, truth).statistic) for scores in principal.T[:3]])

    order = np.hstack([principal, independent]).argsort(axis=0)
    with_size = correlations(bright_area)
    assert training.notes == []
    assert with_size.max() >= 0.8
    assert np.delete(correlations(position), with_size.argmax()).max() >= 0.35
    assert max(cut_off[order[:10]].sum(axis=0).max(), cut_off[order[-10:]].sum(axis=0).max()) >= 9
