import sys

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def _delete_new_datasets():
    before = set(fo.list_datasets())
    yield
    for name in set(fo.list_datasets()) - before:
        fo.delete_dataset(name)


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


@pytest.fixture
def make_folder(tmp_path):
    """Write random 40×20 images at the given paths, and `files` as text, in a folder named `name`."""
    rng = np.random.default_rng(0)

    def make(*images, name="photos", files=None):
        root = tmp_path / name
        for path in [*images, *(files or {})]:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
        for path in images:
            Image.fromarray(rng.integers(0, 256, (20, 40, 3), np.uint8)).save(root / path)
        for path, text in (files or {}).items():
            (root / path).write_text(text)
        return root

    return make
