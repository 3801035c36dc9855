from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eigenlens.plugin.cli.demo.cohort import FAULTS, generate_cases
from eigenlens.plugin.cli.demo.dataset import NAME, make_demo
from eigenlens.plugin.cli.demo.phantom import SIZE, draw
from eigenlens.plugin.core.runtime.cache import cache_folder
from eigenlens.plugin.core.runtime.progress import silent


def test_the_seed_decides_everything():
    first, again, other = (generate_cases(3, seed) for seed in (0, 0, 1))

    assert first == again != other
    assert all(np.array_equal(a.picture(), b.picture()) for a, b in zip(first, again, strict=True))


@given(st.integers(0, 2**32))
def test_a_box_fits_its_finding(seed):
    scan = next(case.scan for case in generate_cases(3, seed) if len(case.scan.findings) == 1)
    rows, columns = np.nonzero(abs(draw(scan) - draw(replace(scan, findings=()))) > 0.1)
    x, y, width, height = SIZE * np.array(scan.box_xywh(scan.findings[0]))

    drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert drawn == pytest.approx([x, y, x + width, y + height], abs=1.5 + 0.15 * width)


def test_faults_are_rare_and_all_visible():
    cases = generate_cases()
    faulty = [case for case in cases if case.fault]

    assert {case.fault for case in faulty} == set(FAULTS)
    assert len(faulty) < 0.05 * len(cases)
    for case in faulty:
        change = abs(case.picture().astype(int) - replace(case, fault=None).picture())
        assert (change > 25).mean() > 0.01, case.fault


def test_the_dataset_is_labelled_and_is_made_once():
    dataset = make_demo(silent, n_patients=6)

    assert "synthetic" in dataset.name
    assert dataset.count_values("ground_truth.label") == {"healthy": 20, "tumour": 20, "lesions": 20}
    assert dataset.distinct("findings.detections.label") == ["lesion", "tumour"]
    assert set(dataset.distinct("planted_fault")) == set(FAULTS)
    patients = [dataset.match_tags(split).distinct("patient") for split in ("train", "val", "test")]
    assert list(map(len, patients)) == [4, 1, 1]

    ids, lost = dataset.values("id"), Path(dataset.first().filepath)
    lost.unlink()
    assert make_demo(silent, n_patients=6).values("id") == ids
    assert Image.open(lost).size == (SIZE, SIZE)


def test_a_demo_that_version_0_1_0_kept_in_the_cache_moves_out_with_its_tags():
    dataset = make_demo(silent, n_patients=3)
    paths, former = dataset.values("filepath"), cache_folder("demo", "3", NAME)
    dataset.set_values("filepath", [str(former / Path(path).name) for path in paths])
    dataset.info = {
        "eigenlens_import": {"folder": str(former), "dataset_id": str(dataset._doc.id), "finished": True}
    }
    dataset.save()
    dataset.limit(1).tag_samples("remove")

    assert make_demo(silent, n_patients=3) is dataset
    assert (dataset.values("filepath"), dataset.count_sample_tags()["remove"]) == (paths, 1)
    assert "eigenlens_import" not in dataset.info
