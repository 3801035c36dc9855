import json

import pytest

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.setup import mongod

# Stands in for conda: it logs the call and puts a server in the folder after --prefix.
CONDA = """echo "$@" >> {0}/calls
while [ "$1" != --prefix ]; do shift; done
/bin/mkdir -p "$2/bin" && /bin/ln -s {1} "$2/bin/mongod"
"""


@pytest.fixture
def real_mongod():
    return mongod.fiftyone_mongod().resolve()


@pytest.fixture
def link(real_mongod, tmp_path, monkeypatch):
    """Where FiftyOne looks for its server, on a machine that has none and nothing on PATH."""
    monkeypatch.setattr(mongod, "fiftyone_mongod", lambda: tmp_path / "db/mongod")
    monkeypatch.delenv("FIFTYONE_DATABASE_URI")
    monkeypatch.setenv("FIFTYONE_CONFIG_PATH", str(tmp_path / "config.json"))
    for name in ("PATH", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path / "db/mongod"


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}")
    path.chmod(0o755)


def test_a_server_on_path_replaces_a_broken_link(link, real_mongod, tmp_path):
    (tmp_path / "mongod").symlink_to(real_mongod)
    link.parent.mkdir()
    link.symlink_to(tmp_path / "gone")

    mongod.install_mongod()

    assert link.resolve() == real_mongod


@pytest.mark.parametrize("conda", ["micromamba", "mamba", "conda"])
def test_conda_installs_once_for_all_environments(link, real_mongod, tmp_path, conda):
    write_program(tmp_path / "mongod", "echo db version v4.4.29")  # Too old to use.
    write_program(tmp_path / conda, CONDA.format(tmp_path, real_mongod))

    mongod.install_mongod()
    link.unlink()
    mongod.install_mongod()

    assert link.resolve() == real_mongod
    [call] = (tmp_path / "calls").read_text().splitlines()
    assert call.endswith("--override-channels --channel conda-forge mongodb=7.0")


def test_without_any_source_it_says_what_to_install(link):
    with pytest.raises(InputError, match=r"(?s)MongoDB Community Server.*micromamba.*FIFTYONE_DATABASE_URI"):
        mongod.install_mongod()


def test_a_failed_installation_shows_its_reason(link, tmp_path):
    write_program(tmp_path / "conda", "echo no network >&2; exit 1")

    with pytest.raises(InputError, match="no network"):
        mongod.install_mongod()
    assert not link.is_symlink()


def test_an_outside_server_needs_nothing_installed(link, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"database_uri": "mongodb://example.invalid"}))

    mongod.install_mongod()

    assert not link.parent.exists()
