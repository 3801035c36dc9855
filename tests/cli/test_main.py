import errno
import json
import os
import re
import socket
import subprocess
import sys
from unittest.mock import Mock

import fiftyone as fo
import psutil
import pymongo
import pytest

import eigenlens as el
from eigenlens.plugin.cli.main import main
from eigenlens.plugin.core.runtime.cache import Cache
from eigenlens.plugin.runs.catalog import ANALYSES
from eigenlens.plugin.setup import install, launch
from eigenlens.plugin.store.surveys import SurveyStore
from support.commands import EIGENLENS, ask_app, serving, wait_until
from support.databases import dead_database
from support.gpus import OLD_DRIVER, pretend_gpus

pytestmark = pytest.mark.usefixtures("plugins_dir")


@pytest.fixture
def run(capsys):
    """Run a command in this process, and give its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def photos(folder):
    return folder.add(*(f"train/cats/{number}.png" for number in range(8))).load()


@pytest.mark.parametrize("arguments", [["--help"], ["compute", "--help"], ["open", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", EIGENLENS, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "cyclopts" in imported
    assert imported.isdisjoint({"fiftyone", "numpy", "pymongo", "torch"})


@pytest.mark.parametrize(
    "command", [["export"], *(["compute", entry.command] for entry in ANALYSES.values())]
)
def test_every_derived_command_has_help(run, command):
    status, printed = run(*command, "--help")

    assert status == 0
    assert "--view" in printed


def test_compute_writes_the_fields(run, photos):
    status, _ = run("compute", "eigenimages", "photos", "--n-components", 2, "--size", "8x4", "--key", "mine")

    assert status == 0
    assert [photos.count(field) for field in el.load_run(photos, "mine").fields] == [8, 8]
    assert el.load_run(photos, "mine").components.shape == (2, 8, 4, 3)


def test_export_leaves_out_removed_samples_and_does_not_overwrite(run, photos, tmp_path):
    el.tag_for_removal(photos.limit(3), reason="blurred")

    assert run("export", "photos", tmp_path / "clean")[0] == 0
    assert sorted(path.stem for path in (tmp_path / "clean").rglob("*.png")) == list("34567")
    assert run("export", "photos", tmp_path / "clean")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["open", "no/such/folder"], "is not a folder"),
        (["open", ""], "is not a folder"),
        (["open", "photos", "--port", 70000], "65535"),
        (["compute", "eigenimages", "photo"], "'photos'"),
        (["compute", "eigenimages", "photos", "--n-components", 0], "n_components=0 is not allowed"),
    ],
)
@pytest.mark.usefixtures("photos")
def test_a_mistake_gets_a_message_and_no_traceback(run, arguments, words):
    status, printed = run(*arguments)

    assert status != 0
    assert words in printed
    assert "Traceback" not in printed


def test_a_busy_port_is_refused_before_any_work_or_else_passed_over(run, folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        monkeypatch.setattr(fo.config, "default_app_port", port)

        status, printed = run("open", folder.add("a.png").root, "--port", port)

        assert launch.choose_port(None) > port
    assert (status, fo.dataset_exists("photos")) == (1, False)
    assert f"Port {port} is in use" in printed


def test_doctor_fails_until_the_plugin_is_installed(run):
    status, printed = run("doctor")
    assert (status, printed.count("PROBLEM")) == (1, 1)
    assert "eigenlens install" in printed

    assert run("install")[0] == 0
    status, printed = run("doctor")
    assert status == 0, printed

    assert run("uninstall")[0] == 0
    assert run("doctor")[0] == 1


def test_doctor_goes_on_past_a_silent_database_and_hides_its_password(run, monkeypatch):
    with dead_database(monkeypatch):
        status, printed = run("doctor")

    assert status == 1
    assert "does not answer" in printed
    assert "CPU cores" in printed
    assert "secret" not in printed


@pytest.mark.parametrize("command", [["open", "photos"], ["compute", "signals", "photos"]])
def test_a_dead_database_gets_one_line(run, monkeypatch, command):
    with dead_database(monkeypatch):
        status, printed = run(*command)

    [line] = printed.splitlines()
    assert status == 1
    assert "does not answer. Start it" in line


def test_installing_needs_no_running_database(run, monkeypatch):
    with dead_database(monkeypatch):
        assert run("install")[0] == 0


def wrapped(cause):
    error = ValueError("FiftyOne's own error")
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device", "/data/a.png"), "The disk is full at /data/a.png"),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), "The disk is full. Free"),
        (FileNotFoundError(errno.ENOENT, "No usable temporary directory found in ['/tmp']"), "set TMPDIR"),
        (pymongo.errors.AutoReconnect("connection closed"), "The database stopped answering"),
        (wrapped(pymongo.errors.ServerSelectionTimeoutError("refused")), "The database stopped answering"),
        (wrapped(pymongo.errors.OperationFailure("no space", 14031)), "The database's disk is full"),
    ],
)
def test_a_disk_or_database_that_fails_midway_gets_one_line(run, monkeypatch, error, words):
    monkeypatch.setattr(install, "set_up", Mock(side_effect=error))

    status, printed = run("install")

    [line] = printed.splitlines()
    assert status == 1
    assert words in line


def test_an_unforeseen_error_keeps_its_traceback(run, monkeypatch):
    monkeypatch.setattr(install, "set_up", Mock(side_effect=OSError(errno.EIO, "Input/output error")))

    with pytest.raises(OSError, match="Input/output error"):
        run("install")


def test_doctor_reports_a_gpu_that_torch_cannot_use(run, monkeypatch):
    pretend_gpus(monkeypatch, OLD_DRIVER)

    [line] = [line for line in run("doctor")[1].splitlines() if "too old" in line]

    assert line.split()[:2] == ["PROBLEM", "Device"]
    assert "networks run on cpu" in line


def test_the_app_opens_on_localhost_without_tracking_and_names_a_scheduler_that_does_not_answer(folder):
    careless = {**os.environ, "FIFTYONE_DEFAULT_APP_ADDRESS": "0.0.0.0", "FIFTYONE_DO_NOT_TRACK": "false"}
    careless["DASK_SCHEDULER_ADDRESS"] = "nonsense://127.0.0.1"

    with serving("open", folder.add("only.png").root, env=careless) as (process, port, _):
        children = psutil.Process(process.pid).children(recursive=True)
        sockets = [link for child in children for link in child.net_connections() if link.status == "LISTEN"]
        settings = json.loads(ask_app(port, "/graphql", {"query": "{ doNotTrack }"}))
        store = SurveyStore(fo.load_dataset("photos"))
        wait_until(lambda: not store.status().is_running)

    assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
    assert settings["data"] == {"doNotTrack": True}
    assert "No Dask scheduler answers at nonsense://127.0.0.1" in store.status().text
    assert psutil.wait_procs(children, timeout=30)[1] == []


def test_the_cache_is_shown_and_cleared(run, empty_cache):
    with Cache("pixels") as cache:
        cache.put(b"key", bytes(3_000_000))

    assert re.search(r"pixels +3\.\d MB", run("cache")[1])
    assert run("cache", "--clear") == (0, f"Cleared 3 MB from {empty_cache}.\n")
    assert re.search(r"pixels +0\.0 MB", run("cache")[1])
