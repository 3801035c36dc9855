import shutil

import fiftyone.plugins as fop
import pytest

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.setup.install import (
    MARKER,
    PLUGIN_NAME,
    SOURCE,
    install_plugin,
    plugin_problem,
    uninstall_plugin,
)

pytestmark = pytest.mark.usefixtures("plugins_dir")


def test_only_the_plugins_own_files_are_served(plugins_dir):
    folder = install_plugin()

    assert fop.find_plugin(PLUGIN_NAME) == str(folder)
    top = {path.name for path in folder.iterdir()}
    assert top == {MARKER, "__init__.py", "__init__.pyi", "fiftyone.yml", "plugin", "operators", "panels"}
    assert not (folder / "panels/web").exists()
    assert not any(path.is_symlink() for path in plugins_dir.rglob("*"))


def test_an_old_copy_is_replaced_and_a_current_one_is_not(plugins_dir):
    folder = install_plugin()
    inode = folder.stat().st_ino
    assert install_plugin().stat().st_ino == inode

    (folder / "plugin/dropped.py").touch()
    assert "differs" in plugin_problem(folder)
    install_plugin()

    assert not (folder / "plugin/dropped.py").exists()
    assert plugin_problem(folder) is None
    assert list(folder.parent.iterdir()) == [folder]


def test_uninstall_removes_the_copy():
    folder = install_plugin()

    assert uninstall_plugin() == folder
    assert not folder.exists()
    assert uninstall_plugin() is None


def test_the_users_own_copy_is_used_and_never_changed(plugins_dir):
    theirs = plugins_dir / "my-fork"
    theirs.mkdir(parents=True)
    shutil.copy(SOURCE / "fiftyone.yml", theirs)

    assert install_plugin() == theirs
    assert "did not put it there" in plugin_problem(theirs)
    with pytest.raises(InputError, match="did not make"):
        uninstall_plugin()
    assert sorted(plugins_dir.rglob("*")) == [theirs, theirs / "fiftyone.yml"]


def test_something_else_in_the_way_is_refused(plugins_dir):
    notes = plugins_dir / PLUGIN_NAME / "notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")

    with pytest.raises(InputError, match="Move it away"):
        install_plugin()
    assert notes.read_text() == "mine"


def test_a_disabled_plugin_is_reported():
    folder = install_plugin()
    fop.disable_plugin(PLUGIN_NAME)
    try:
        assert "fiftyone plugins enable" in plugin_problem(folder)
    finally:
        fop.enable_plugin(PLUGIN_NAME)
