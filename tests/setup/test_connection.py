import os
import shutil
import time

import fiftyone as fo
import pytest
from fiftyone.core.odm import database

import eigenlens as el
from eigenlens.plugin.setup.mongod import ensure_mongod
from support.databases import dead_database


@pytest.fixture
def unconnected(monkeypatch):
    """FiftyOne as it is before its first query."""
    for name, value in {"_client": None, "_db_service": None, "_connection_kwargs": {}}.items():
        monkeypatch.setattr(database, name, value)


@pytest.fixture
def own_database(unconnected, tmp_path, monkeypatch):
    """The folder of a server that FiftyOne is to run itself, without joining one of the user's."""
    monkeypatch.delenv("FIFTYONE_DATABASE_URI")
    monkeypatch.setenv("FIFTYONE_DATABASE_DIR", str(tmp_path))
    monkeypatch.setattr(fo.config, "database_uri", None)
    monkeypatch.setattr(fo.config, "database_dir", str(tmp_path))
    monkeypatch.setattr("fiftyone.service.util.find_processes_by_args", lambda _: [])
    return tmp_path


def test_load_folder_says_that_the_database_is_dead(folder, monkeypatch):
    with dead_database(monkeypatch), pytest.raises(el.InputError, match=r"does not answer\. Start it"):
        el.load_folder(folder.add("a.png").root)


@pytest.mark.parametrize(
    ("uri", "words"),
    [("mongodb://me:secret@{}", "refuses the user name"), ("mongo://me:secret@{}", "malformed")],
)
def test_a_wrong_uri_is_explained_without_its_password(monkeypatch, uri, words):
    address = os.environ["FIFTYONE_DATABASE_URI"].removeprefix("mongodb://")
    monkeypatch.setenv("FIFTYONE_DATABASE_URI", uri.format(address))

    with pytest.raises(el.InputError, match=words) as refusal:
        ensure_mongod()
    assert "secret" not in str(refusal.value)


@pytest.mark.usefixtures("unconnected")
def test_later_queries_wait_only_seconds_for_a_server_that_has_died():
    ensure_mongod()

    assert database._connection_kwargs["serverSelectionTimeoutMS"] <= 5000


def test_a_damaged_database_is_reported_with_its_own_reason(own_database):
    for name in ("WiredTiger", "WiredTiger.turtle", "WiredTiger.wt"):
        (own_database / name).write_text("damaged\n")
    started = time.monotonic()

    with pytest.raises(el.InputError, match=r"did not start: .*corruption.*FIFTYONE_DATABASE_DIR"):
        ensure_mongod()
    assert time.monotonic() - started < 45  # FiftyOne alone waits for 60.


def test_no_database_is_started_on_a_full_disk(own_database, monkeypatch):
    full = shutil.disk_usage(own_database)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)

    with pytest.raises(el.InputError, match=r"is full\. Free some space"):
        ensure_mongod()
    assert not any(own_database.iterdir())
