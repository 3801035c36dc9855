"""A database, plugins folder and cache of the tests' own.

FIFTYONE_DATABASE_DIR is not enough: FiftyOne joins any database that the same user's other FiftyOne
processes are running, whatever its folder. So the tests start a server themselves and name it by URI.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from eigenlens.plugin.setup.mongod import fiftyone_mongod, install_mongod
from support.ports import free_port, wait_for_port


class Sandbox:
    """Points this process and its children away from the user's things. Make it before importing FiftyOne."""

    def __init__(self):
        assert "fiftyone" not in sys.modules, "FiftyOne has already read the user's own settings"
        self.folder = Path(tempfile.mkdtemp(prefix="eigenlens-tests-"))
        self.port = free_port()
        self.server = None
        for name in [name for name in os.environ if name.startswith("FIFTYONE_")]:
            del os.environ[name]
        os.environ.update(
            EIGENLENS_CACHE_DIR=str(self.folder / "cache"),
            FIFTYONE_APP_CONFIG_PATH=str(self.folder / "app_config.json"),
            FIFTYONE_CONFIG_PATH=str(self.folder / "config.json"),
            FIFTYONE_DATABASE_DIR=str(self.folder / "database"),
            FIFTYONE_DATABASE_URI=f"mongodb://127.0.0.1:{self.port}",
            FIFTYONE_DEFAULT_DATASET_DIR=str(self.folder / "datasets"),
            FIFTYONE_DO_NOT_TRACK="true",
            FIFTYONE_PLUGINS_DIR=str(self.folder / "plugins"),
            # These libraries' threads spin while they wait, and so hold up the other process of tests.
            OMP_NUM_THREADS="1",
            OPENBLAS_NUM_THREADS="1",
        )

    def start_database(self):
        if self.server is not None:
            return
        with mock.patch.dict(os.environ, FIFTYONE_DATABASE_URI=""):
            install_mongod()
        database = self.folder / "database"
        database.mkdir(exist_ok=True)
        options = ["--dbpath", database, "--bind_ip", "127.0.0.1", "--port", str(self.port), "--nounixsocket"]
        # The data is thrown away, so it needs no checkpoints.
        options += ["--syncdelay", "0", "--setParameter", "diagnosticDataCollectionEnabled=false"]
        self.server = subprocess.Popen([fiftyone_mongod(), *options], stdout=subprocess.DEVNULL)
        wait_for_port(self.port, self.server)

    def close(self):
        if self.server is not None:
            self.server.kill()
            self.server.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
