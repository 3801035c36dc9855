import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import fiftyone as fo
import fiftyone.operators as foo
import pytest
import yaml
from fiftyone.operators.delegated import DelegatedOperationService
from fiftyone.operators.executor import ExecutionContext

import eigenlens as el
from eigenlens.operators.forms import Form
from eigenlens.operators.jobs import Cancelled, Job
from eigenlens.operators.listing import OPERATORS
from eigenlens.panels.listing import EigenlensPanel
from eigenlens.plugin.analyses.catalog import ANALYSES, TOOLS
from eigenlens.plugin.cli.installation import install_plugin
from support.datasets import dataset_of


def form(name, dataset, **params):
    ctx = ExecutionContext({"dataset_name": dataset.name, "params": params})
    return Form((ANALYSES | TOOLS)[name], ctx).to_property().type.properties


def execute(name, dataset, request=None, **params):
    install_plugin()
    return foo.execute_operator(
        f"@eigenlens/eigenlens/{name}", {"dataset": dataset, "params": params, **(request or {})}
    )


def test_the_manifest_lists_every_operator_and_panel():
    manifest = yaml.safe_load((Path(el.__file__).parent / "fiftyone.yml").read_text())
    assert manifest["operators"] == [operator().name for operator in OPERATORS]
    assert manifest["panels"] == [EigenlensPanel().name]


@pytest.mark.parametrize("name", ANALYSES | TOOLS)
def test_every_operator_is_a_public_function_whose_options_have_help(dataset, name):
    assert getattr(el, name) is (ANALYSES | TOOLS)[name].load()
    inputs = form(name, dataset, more_options=True)
    assert all(inputs[option].view.description for option in set(inputs) - {"more_options", "problem"})


def test_a_form_folds_away_what_few_need(dataset):
    assert list(form("compute_eigenimages", dataset)) == [
        "summary",
        "method",
        "n_components",
        "patches_field",
        "more_options",
    ]
    assert form("compute_eigenimages", dataset, more_options=True)["size"].default == "40"


def test_a_form_says_what_would_go_wrong_and_changes_nothing(dataset, tmp_path):
    dataset.set_values("taken_01", [1] * 80)
    for samples, params, message in [
        (dataset, {"n_components": 90}, "80 images allow at most 79"),
        (dataset, {"size": "huge"}, "such as 64"),
        (dataset, {"key": "taken"}, "already exists"),
        (fo.Dataset(), {}, "no samples"),
        (dataset_of([tmp_path / "a.mp4"]), {}, "to_frames"),
    ]:
        problem = form("compute_eigenimages", samples, **params)["problem"]
        assert problem.invalid
        assert message in problem.error_message
    assert el.list_runs(dataset) == []


def test_a_form_does_not_judge_a_large_dataset_by_its_first_samples(dataset, monkeypatch, tmp_path):
    monkeypatch.setattr("eigenlens.operators.forms.REHEARSED_SAMPLES", 10)
    el.tag_for_removal(dataset.limit(10))
    dataset.skip(40).tag_samples("val")
    assert "problem" not in form("export_cleaned", dataset, folder=str(tmp_path / "out"))
    assert "problem" not in form("compare", dataset, view_b="val")
    assert "problem" not in form("compute_eigenimages", dataset, n_components=15)
    assert "problem" in form("compare", dataset, view_b="no such tag")


def test_operators_run_from_python(dataset):
    execute("compute_eigenimages", dataset, {"view": dataset.limit(40)}, method="ica", n_components=2, size=8)
    dataset.reload()
    assert dataset.count("pixel_ic_02") == 40
    execute("delete_run", dataset, key="pixel_ic")
    assert el.list_runs(dataset) == []


def test_an_operator_on_a_saved_view_keeps_to_the_sidebars_filters(dataset):
    dataset.save_view("half", dataset.limit(40))
    filters = {"number": {"range": [30, 70], "exclude": False}}
    execute("tag_for_removal", dataset, {"view_name": "half", "filters": filters}, reason="why")
    assert dataset.match_tags("remove").values("number") == list(range(30, 40))


def test_a_job_stops_at_its_next_report_once_nobody_watches():
    def work(report):
        for _ in range(2000):
            report("Working", 0.5)
            threading.Event().wait(0.01)

    job = Job(work)
    watching = job.watch()
    assert next(watching) == ("Working", 0.5)
    watching.close()
    with pytest.raises(Cancelled):
        job.result()


def test_a_real_worker_runs_a_delegated_operator_and_records_its_progress(dataset):
    dataset.persistent = True
    request = {"dataset_name": dataset.name, "params": {"n_components": 2, "size": 16}}
    install_plugin()
    service = DelegatedOperationService()
    job = service.queue_operation(
        "@eigenlens/eigenlens/compute_autoencoder_components", context={"request_params": request}
    )

    command = [sys.executable, "-c", "from fiftyone.core.cli import main; main()", "delegated", "launch"]
    with subprocess.Popen(
        command, env=os.environ | {"FIFTYONE_ALLOW_LEGACY_ORCHESTRATORS": "true"}
    ) as worker:
        stages = set()
        while (job := service.get(job.id)).run_state not in ("completed", "failed") and worker.poll() is None:
            stages.add(job.status and job.status.label)
            time.sleep(0.1)
        worker.terminate()

    assert job.run_state == "completed"
    assert any(stage and stage.startswith("Training") for stage in stages)
    dataset.reload()
    assert dataset.count("ae_pc_02") == 80
