import sys

import fiftyone as fo
import pytest


@pytest.fixture(autouse=True)
def _clean_up(delete_new_datasets):
    pass


@pytest.fixture
def plugins_dir(tmp_path, monkeypatch):
    """An empty plugins folder, for this process and its children."""
    folder = tmp_path / "plugins"
    monkeypatch.setattr(fo.config, "plugins_dir", str(folder))
    monkeypatch.setenv("FIFTYONE_PLUGINS_DIR", str(folder))
    yield folder
    # FiftyOne keeps a plugin's modules, which would go on pointing into this folder.
    for name in [name for name in sys.modules if name.startswith("fiftyone.plugins.orgs.eigenlens")]:
        del sys.modules[name]
