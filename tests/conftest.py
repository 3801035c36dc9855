import atexit
import os
import tarfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from support.sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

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

    @cache
    def find(name):
        if "EIGENLENS_TEST_DATA" not in os.environ:
            pytest.skip("needs real data: set EIGENLENS_TEST_DATA to the folder of data packs")
        packs = Path(os.environ["EIGENLENS_TEST_DATA"])
        if (packs / name).is_dir():
            return packs / name
        unpacked = tmp_path_factory.mktemp("pack")
        with tarfile.open(packs / f"{name}.tar.xz") as archive:
            archive.extractall(unpacked, filter="data")
        return unpacked / name

    return find
