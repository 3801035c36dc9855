import errno
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.runtime.rows import RowFile
from eigenlens.plugin.core.runtime.threads import single_threaded_libraries

LIMITED = """
import cv2, threadpoolctl, torch
from eigenlens.plugin.core.runtime.devices import computing_on
from eigenlens.plugin.core.runtime.threads import core_count, within_cpu_limit
with within_cpu_limit(), computing_on(torch.device("cpu")):
    blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    print({core_count(), cv2.getNumThreads(), torch.get_num_threads(), *blas})
"""


def test_every_library_keeps_to_the_cpu_limit():
    # joblib takes the least of this, the affinity and the container's quota.
    environment = os.environ | {
        "LOKY_MAX_CPU_COUNT": "1",
        "OMP_NUM_THREADS": "2",
        "OPENBLAS_NUM_THREADS": "2",
    }
    assert subprocess.check_output([sys.executable, "-c", LIMITED], env=environment, text=True) == "{1}\n"


def test_limits_that_overlap_leave_the_libraries_as_they_were():
    def counts():
        return [cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())]

    with single_threaded_libraries():
        pass
    before, first, second = counts(), single_threaded_libraries(), single_threaded_libraries()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert cv2.getNumThreads() == 1
    second.__exit__(None, None, None)
    assert counts() == before


def test_a_full_disk_names_the_folder_and_the_remedy(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rows = RowFile((2,), np.uint8)
    monkeypatch.setattr(rows._file, "write", full)
    with pytest.raises(InputError, match=r"cache \(No space left on device\).*EIGENLENS_CACHE_DIR"):
        rows.append(np.zeros((1, 2)))
