"""Cancels, failures, kills and rival writers. The last two use real processes."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from fiftyone.core.odm import get_db_conn

import eigenlens as el
from eigenlens.plugin.store import sidebar, tables
from support.datasets import scores_of, snapshot

# Forks a child for each number on its input, which reruns the analysis and is killed at that write.
KILLED_AT_A_WRITE = """
import os, signal, sys, warnings
from pymongo import monitoring

WRITES = ("insert", "update", "delete", "findAndModify", "createIndexes", "dropIndexes")

class Killer(monitoring.CommandListener):
    writes_left = None
    started = failed = lambda self, event: None
    def succeeded(self, event):
        if self.writes_left is not None and event.command_name in WRITES:
            self.writes_left -= 1
            if self.writes_left == 0:
                os.kill(os.getpid(), signal.SIGKILL)

killer = Killer()
monitoring.register(killer)
warnings.simplefilter("ignore")
import fiftyone as fo, eigenlens as el
compute = el.compute_eigenimages
for line in sys.stdin:
    if (child := os.fork()) == 0:
        dataset = fo.load_dataset(sys.argv[1], reload=True)
        killer.writes_left = int(line)
        compute(dataset.skip(20), n_components=2, size=8, key="pixel_pc")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""

RIVAL = """
import sys, warnings
warnings.simplefilter("ignore")
import fiftyone as fo, eigenlens as el
dataset, compute = fo.load_dataset(sys.argv[1]), el.compute_eigenimages
print("ready", flush=True)
input()
for number in range(4):
    compute(dataset, n_components=2, size=8, key=f"{sys.argv[2]}{number}")
    compute(dataset.limit(int(sys.argv[3])), n_components=2, size=8, key="shared")
"""


def python(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


@pytest.mark.parametrize("stage", ["Reading images", "Saving"])
def test_a_cancel_leaves_the_previous_run_intact(dataset, stage):
    def cancel(current, done):
        if current == stage:
            raise KeyboardInterrupt

    run = el.compute_eigenimages(dataset, n_components=3)
    before = snapshot(dataset)
    with pytest.raises(KeyboardInterrupt):
        el.compute_eigenimages(dataset.skip(20), n_components=2, key="pixel_pc", progress=cancel)
    assert snapshot(dataset) == before
    np.testing.assert_array_equal(el.load_run(dataset, run.key).components, run.components)


def test_a_failure_while_saving_leaves_nothing_behind(dataset, monkeypatch):
    before = snapshot(dataset)
    monkeypatch.setattr(sidebar, "add_group", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        el.compute_eigenimages(dataset, n_components=2)
    assert snapshot(dataset) == before


@pytest.mark.parametrize("patches_field", [None, "objects"])
def test_ctrl_c_while_a_rerun_saves_leaves_the_earlier_run_with_its_names(
    dataset, monkeypatch, patches_field
):
    run = el.compute_eigenimages(dataset, n_components=3, size=8, patches_field=patches_field)
    run.name_component(run.fields[0], "mine")
    scores, write = dataset.values(run.fields), tables.write

    def write_and_interrupt(*arguments):
        monkeypatch.undo()
        write(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(tables, "write", write_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        el.compute_eigenimages(dataset, n_components=2, size=4, patches_field=patches_field)

    restored = el.load_run(dataset, run.key)
    assert (restored.names, dataset.values(run.fields)) == (run.names, scores)
    assert not restored.changes().edited
    assert not [
        name
        for name in get_db_conn().list_collection_names()
        if str(dataset._doc.id) in name and "backup" in name
    ]


def test_a_writer_that_was_paused_past_its_lease_stops_and_leaves_the_samples_loadable(dataset, monkeypatch):
    merge = tables._merge_into_documents

    def pause_and_write(*arguments):
        monkeypatch.undo()
        get_db_conn().eigenlens_locks.delete_many({})
        el.compute_signals(dataset)
        merge(*arguments)

    monkeypatch.setattr(tables, "_merge_into_documents", pause_and_write)
    with pytest.raises(el.InputError, match="was paused"):
        el.compute_eigenimages(dataset, n_components=2)

    assert el.list_runs(dataset) == ["signal"]
    assert all(sample.signal_brightness for sample in dataset)


def test_a_kill_after_any_write_leaves_the_earlier_run_or_the_new_one(dataset):
    pristine = snapshot(dataset)
    outcomes = set()
    with python(KILLED_AT_A_WRITE, dataset.name) as victim:
        for writes in range(1, 100):
            earlier = scores_of(dataset, el.compute_eigenimages(dataset, n_components=3, size=8))
            print(writes, file=victim.stdin)
            status = int(victim.stdout.readline())
            get_db_conn().eigenlens_locks.delete_many({})  # Waiting for it to lapse has a test of its own.

            dataset.reload()
            assert len(list(dataset)) == 80
            run = el.load_run(dataset, "pixel_pc")
            scored = np.isfinite(scores_of(dataset, run)).sum(axis=0).tolist()
            assert scored == [60, 60] or np.array_equal(scores_of(dataset, run), earlier)
            outcomes.add(scored[0])
            el.delete_run(dataset, "pixel_pc")
            el.delete_run(dataset, el.compute_eigenimages(dataset, n_components=1, size=8, key="next").key)
            assert snapshot(dataset) == pristine
            if status != -signal.SIGKILL:
                break
    assert status == 0
    assert outcomes == {80, 60}


def test_the_lock_of_a_killed_process_lapses(dataset):
    program = "import fiftyone as fo, sys\nfrom eigenlens.plugin.store.locking import editing\n"
    with python(
        program + "with editing(fo.load_dataset(sys.argv[1])): input('held\\n')", dataset.name
    ) as holder:
        assert holder.stdout.readline() == "held\n"
        holder.kill()
    assert get_db_conn().eigenlens_locks.count_documents({}) == 1
    assert el.compute_eigenimages(dataset, n_components=2).key in el.list_runs(dataset)


def test_two_processes_at_once_lose_nothing(dataset):
    with python(RIVAL, dataset.name, "a", "30") as first, python(RIVAL, dataset.name, "b", "50") as second:
        assert first.stdout.readline() == second.stdout.readline() == "ready\n"
        for rival in (first, second):
            print(file=rival.stdin)
    assert first.returncode == second.returncode == 0

    dataset.reload()
    assert len(list(dataset)) == 80
    assert el.list_runs(dataset) == ["a0", "a1", "a2", "a3", "b0", "b1", "b2", "b3", "shared"]
    for key in el.list_runs(dataset):
        scores = scores_of(dataset.exists(f"{key}_01"), el.load_run(dataset, key))
        np.testing.assert_allclose(np.cov(scores.T), np.eye(2), atol=1e-3)
    assert sum(group.name.startswith("eigenlens") for group in dataset.app_config.sidebar_groups) == 9
