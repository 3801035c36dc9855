import atexit
import gc
import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from support.packs import find_pack
from support.sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

gc.set_threshold(100_000)  # Each full collection walks all of torch and FiftyOne.

sandbox = Sandbox()
# Registered first, so that it runs after FiftyOne's own exit handlers, which still need the database.
atexit.register(sandbox.close)


def pytest_collectstart(collector):
    needs_no_database = Path(__file__).parent / "core"
    if isinstance(collector, pytest.Module) and not collector.path.is_relative_to(needs_no_database):
        sandbox.start_database()


@pytest.fixture(scope="session")
def pack(tmp_path_factory):
    """Find a real dataset by name in EIGENLENS_TEST_DATA, as a folder or as NAME.tar.xz."""

    if "EIGENLENS_TEST_DATA" not in os.environ:
        pytest.skip("needs real data: set EIGENLENS_TEST_DATA to the folder of data packs")
    return partial(find_pack, scratch=tmp_path_factory.mktemp("packs"))
