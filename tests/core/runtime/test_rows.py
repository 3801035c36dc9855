import gc
import tempfile
from pathlib import Path

import numpy as np
import pytest

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.runtime.rows import RowFile

FULL_DISK = Path("/dev/full")


@pytest.mark.skipif(not FULL_DISK.exists(), reason="needs /dev/full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_gives_one_error_and_none_when_the_file_is_closed(monkeypatch):
    file = FULL_DISK.open("r+b")
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: file)

    with pytest.raises(InputError, match="No space left on device.*EIGENLENS_CACHE_DIR"):
        RowFile((4,), np.uint8).append(np.zeros((1, 4)))
    gc.collect()

    assert file.closed
