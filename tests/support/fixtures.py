"""Fixtures for every test that has a database. FiftyOne is imported late, once that has started."""

import sys
from dataclasses import replace

import pytest

from eigenlens.plugin.core.autoencoder.presets import PRESETS


@pytest.fixture(scope="session")
def blob_paths(tmp_path_factory):
    from support.datasets import blobs, write_images

    return write_images(tmp_path_factory.mktemp("blobs"), blobs(80))


@pytest.fixture
def dataset(blob_paths):
    """Eighty grey images, each with a `number`, a `parity` of "even" or "odd", and two boxes in `objects`."""
    import fiftyone as fo

    from support.datasets import dataset_of, two_boxes

    numbers = range(len(blob_paths))
    dataset = dataset_of(
        blob_paths,
        number=numbers,
        parity=[fo.Classification(label=("even", "odd")[number % 2]) for number in numbers],
        objects=[two_boxes(number) for number in numbers],
    )
    yield dataset
    if not dataset.deleted:
        dataset.delete()


@pytest.fixture(scope="session")
def spoiled_original(tmp_path_factory):
    import eigenlens as el
    from support.datasets import spoiled_dataset

    return el.find_edge_cases(spoiled_dataset(tmp_path_factory.mktemp("spoiled"))).dataset


@pytest.fixture
def spoiled(spoiled_original):
    """A `spoiled_dataset` whose edge cases have been found."""
    return spoiled_original.clone()


@pytest.fixture
def schedule(monkeypatch):
    """Shorten every preset to a number of steps, and change any other of its settings."""

    def shorten(steps, **changes):
        for name, preset in PRESETS.items():
            monkeypatch.setitem(PRESETS, name, replace(preset, steps=lambda batches: steps, **changes))

    return shorten


@pytest.fixture
def brief_training(schedule):
    """For tests that need an autoencoder, but not a good one."""
    schedule(10)


@pytest.fixture(autouse=True)
def idle_panels():
    """Let no page's background work run on into the next test."""
    yield
    if page := sys.modules.get("eigenlens.panels.kit.page"):
        page.BACKGROUND.submit(int).result()


@pytest.fixture
def delete_new_datasets():
    import fiftyone as fo

    before = set(fo.list_datasets())
    yield
    for name in set(fo.list_datasets()) - before:
        fo.delete_dataset(name)


@pytest.fixture
def folder(tmp_path, delete_new_datasets):
    """An empty `Folder` called "photos"."""
    from support.folders import Folder

    return Folder(tmp_path / "photos")


@pytest.fixture
def plugins_dir(tmp_path, monkeypatch):
    """An empty plugins folder, for this process and its children."""
    import fiftyone as fo

    folder = tmp_path / "plugins"
    monkeypatch.setattr(fo.config, "plugins_dir", str(folder))
    monkeypatch.setenv("FIFTYONE_PLUGINS_DIR", str(folder))
    yield folder
    # FiftyOne keeps a plugin's modules, which would go on pointing into this folder.
    for name in [name for name in sys.modules if name.startswith("fiftyone.plugins.orgs.eigenlens")]:
        del sys.modules[name]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache folder that does not exist yet, for this process and its children."""
    monkeypatch.setenv("EIGENLENS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
