"""A real local Dask cluster, of separate processes that have no database."""

import os
import signal

import dask
import fiftyone.operators as foo
import numpy as np
import pytest
from distributed import Client, LocalCluster

import eigenlens as el
from eigenlens.plugin.setup.install import install_plugin
from support.datasets import blobs, dataset_of, write_images


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """Enough for several tasks, with deep files that turn up late, a missing file and a tiny one."""
    folder, images = tmp_path_factory.mktemp("scans"), blobs(600)
    shallow, deep = (
        write_images(folder / "8", images[:300]),
        write_images(folder / "12", images[300:].astype(np.uint16) * 16),
    )
    tiny = write_images(folder / "tiny", blobs(1, side=8))
    return dataset_of([*shallow, folder / "gone.png", *deep, *tiny], half=["a", "b"] * 301)


def results(dataset, run):
    return dataset.values(run.header.paths), run.skipped, run.notes


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "compute",
    [
        el.compute_eigenimages,
        el.compute_patch_components,
        el.compute_signals,
        lambda samples: el.compute_mean_images(samples, "half"),
    ],
)
def test_results_equal_those_of_one_machine(client, scans, compute):
    expected = results(scans, compute(scans))
    before = tasks_done(client)
    with el.on_cluster(client.scheduler.address):
        assert results(scans, compute(scans)) == expected
    assert tasks_done(client) >= before + 5
    assert not any(client.run(lambda: "fiftyone" in __import__("sys").modules).values())


@pytest.mark.parametrize(
    "compute",
    [lambda few: el.compute_autoencoder_components(few, size=16, max_seconds=2), el.find_edge_cases],
)
def test_networks_give_the_same_scores_on_workers(client, scans, compute):
    few = scans.limit(48)
    run = compute(few)
    run.apply(few)
    expected = few.values(run.fields[0])
    with el.on_cluster(client):
        run.apply(few)
    np.testing.assert_allclose(few.values(run.fields[0]), expected, atol=0.02)
    assert any(client.run(lambda: "torch" in __import__("sys").modules).values())


def test_a_killed_worker_changes_nothing(client, scans):
    expected = results(scans, el.compute_eigenimages(scans))
    victims = list(client.run(os.getpid).values())[:1]

    def kill_one(stage, done):
        if done > 0 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with el.on_cluster(client):
        assert results(scans, el.compute_eigenimages(scans, progress=kill_one)) == expected
    assert not victims


def test_an_address_that_is_not_one_is_refused():
    with (
        pytest.raises(el.InputError, match="No Dask scheduler answers"),
        el.on_cluster("nonsense://127.0.0.1"),
    ):
        pass


@pytest.mark.usefixtures("plugins_dir")
def test_operators_use_a_scheduler_that_is_configured(client, scans):
    install_plugin()
    expected = results(scans, el.compute_signals(scans))
    el.delete_run(scans, "signal")
    before = tasks_done(client)

    with dask.config.set({"scheduler-address": client.scheduler.address}):
        foo.execute_operator("@eigenlens/eigenlens/compute_signals", {"dataset": scans})

    scans.reload()
    assert results(scans, el.load_run(scans, "signal")) == expected
    assert tasks_done(client) >= before + 3


def test_a_cluster_that_loses_its_last_worker_says_so(scans, monkeypatch):
    monkeypatch.setattr("eigenlens.plugin.core.runtime.cluster.WORKER_GRACE_SECONDS", 1)
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:

        def lose_it(stage, done):
            if done > 0 and client.nthreads():
                cluster.scale(0)
                cluster.sync(cluster._correct_state)

        with el.on_cluster(client), pytest.raises(el.InputError, match="lost its last worker"):
            el.compute_patch_components(scans, key="lost", progress=lose_it)
    assert "lost" not in el.list_runs(scans)
