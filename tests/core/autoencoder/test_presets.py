import subprocess
import sys

import pytest

from eigenlens.plugin.core.autoencoder.presets import PRESETS


@pytest.mark.parametrize(
    ("shape", "first_width", "code_shape"),
    [((256, 256, 1), 4, (128, 8, 8)), ((512, 1024, 1), 2, (256, 4, 8)), ((512, 1000, 1), 2, (256, 4, 8))],
)
def test_the_paper_preset_has_the_papers_codes(shape, first_width, code_shape):
    architecture = PRESETS["paper"].architecture(shape)

    assert (architecture.widths[0], architecture.code_shape) == (first_width, code_shape)


def test_the_fast_schedule_does_not_grow_with_the_dataset():
    assert PRESETS["fast"].steps(100) == PRESETS["fast"].steps(100_000)


def test_presets_import_without_torch():
    script = "import sys, eigenlens.plugin.core.autoencoder.presets; print('torch' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
