"""In the untouched MRI collection, the real empty and cut-off slices come out as groups."""

from pathlib import Path

import numpy as np
from PIL import Image

from eigenlens.plugin.core.edge_cases.features import read_features
from eigenlens.plugin.core.edge_cases.model import THRESHOLD, fit_model
from eigenlens.plugin.core.edge_cases.networks import PretrainedNetwork
from eigenlens.plugin.core.edge_cases.reasons import Norms
from eigenlens.plugin.core.images import ImageReader, Source
from eigenlens.plugin.core.runtime.progress import silent

LABELS = Path(__file__).parents[1] / "autoencoder" / "cut_off_slices.txt"


def test_empty_and_cut_off_slices_are_grouped_with_true_reasons(pack):
    paths = np.array(sorted((pack("brain-mri") / "images").glob("*/*.jpg")))
    cut_off = np.isin([path.stem for path in paths], LABELS.read_text().split())
    empty = np.array([np.max(Image.open(path)) == 0 for path in paths])
    no_class = np.full(len(paths), -1)

    reader = ImageReader([Source(str(path)) for path in paths])
    features = read_features(reader, PretrainedNetwork(None, silent))
    model = fit_model(features.rows, features.aspects, no_class)
    scores, groups, _ = model.judge(features.rows, no_class)
    norms = Norms.fit(features.traits[scores <= THRESHOLD], no_class[scores <= THRESHOLD])
    members = [groups == group for group in range(model.group_count)]
    by_reason = [(norms.explain(features.traits[group], no_class[group]), group) for group in members]

    reason, group = max(by_reason, key=lambda pair: empty[pair[1]].sum())
    assert group[empty].all()
    assert "mostly blank" in reason
    assert max(np.mean(Image.open(path)) for path in paths[group]) <= 1

    of_cut_slices = [(reason, group) for reason, group in by_reason if cut_off[group].mean() >= 0.9]
    assert sum(cut_off[group].sum() for _, group in of_cut_slices) >= 0.6 * cut_off.sum()
    for side, rows in (("top", slice(None, 64)), ("bottom", slice(-64, None))):
        [group] = [group for reason, group in of_cut_slices if reason.startswith(f"Black at the {side}")]
        assert group.sum() >= 15
        assert np.median([np.asarray(Image.open(path))[rows].mean() for path in paths[group]]) < 1
