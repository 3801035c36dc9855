import fiftyone as fo
import numpy as np
import pytest

import eigenlens as el
from support.datasets import blobs, dataset_of, snapshot, write_images


def kinds(result):
    return {finding.kind: finding.severity for finding in result.findings}


def spoil(images, count):
    images[:count, 32:] = 0
    return images


def stripes(count):
    waves = np.sin(np.random.default_rng(0).uniform(0.3, 1, (count, 1, 1)) * np.mgrid[:64, :64].sum(axis=0))
    return (128 + 100 * waves).astype(np.uint8)


@pytest.mark.parametrize(
    ("images", "errors"),
    [
        (blobs(30, 64, seed=1), []),
        (spoil(blobs(30, 64, seed=2), 12), ["odd_batch"]),
        (stripes(30), ["foreign_batch", "odd_batch"]),
    ],
    ids=["more of the same", "many faults", "foreign"],
)
def test_a_batch_is_judged_by_the_stored_run_and_neither_changes(spoiled, tmp_path, images, errors):
    batch = dataset_of(write_images(tmp_path, images))
    before = snapshot(batch), snapshot(spoiled)

    result = el.check(batch, against=spoiled.name)

    assert [finding.kind for finding in result.errors] == errors
    assert result.notes == []
    assert (snapshot(batch), snapshot(spoiled)) == before


def test_without_a_run_that_has_not_seen_the_batch_one_is_fitted_and_not_kept(spoiled, tmp_path):
    reference, batch = spoiled.skip(260), spoiled.limit(16)
    before = snapshot(spoiled), fo.list_datasets()

    with pytest.warns(el.ResultWarning, match="one was fitted and not kept"):
        result = el.check(batch, against=reference)

    assert kinds(result)["odd_batch"] == "error"
    assert (snapshot(spoiled), fo.list_datasets()) == before


def test_an_unreadable_file_fails_the_gate(spoiled, tmp_path):
    batch = dataset_of([*write_images(tmp_path, blobs(3, 64, seed=3)), tmp_path / "gone.png"])
    assert [finding.files for finding in el.check(batch, spoiled).errors] == [[str(tmp_path / "gone.png")]]
