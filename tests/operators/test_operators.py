import inspect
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
from eigenlens.operators.registry import OPERATORS
from eigenlens.panels.components.page import ComponentsPage
from eigenlens.panels.kit.focus import Focus
from eigenlens.panels.panel import EigenlensPanel
from eigenlens.plugin.core.runtime.progress import silent
from eigenlens.plugin.runs.catalog import ANALYSES, TOOLS
from eigenlens.plugin.setup.install import install_plugin
from support.datasets import dataset_of
from support.pages import Panel


def form(name, dataset, **params):
    ctx = ExecutionContext({"dataset_name": dataset.name, "params": params})
    return Form((ANALYSES | TOOLS)[name], ctx, is_shown=True).to_property().type.properties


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
    untouched = form(name, dataset, **{option: inputs[option].default for option in inputs})
    assert not any(isinstance(each.view, foo.types.Error) for each in untouched.values())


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


def test_an_unfinished_form_cannot_run_and_a_wrong_one_names_its_labels(dataset):
    unfinished = form("report", dataset, thumbnails=False)["problem"]
    assert (type(unfinished.view), unfinished.invalid) == (foo.types.Notice, True)
    wrong = form("compute_eigenimages", dataset, n_components=90)["problem"]
    assert isinstance(wrong.view, foo.types.Error)
    assert wrong.error_message.startswith("'Components' = 90")
    assert "n_components" not in wrong.error_message


def test_the_difficulty_form_offers_predictions_and_evaluations(dataset):
    for field in ("ground_truth", "guess"):
        dataset.clone_sample_field("parity", field)
    dataset.evaluate_classifications("guess", eval_key="judged", progress=False)
    inputs = form("compute_difficulty", dataset, predictions=["guess"])
    assert [choice.value for choice in inputs["predictions"].view.choices] == ["parity", "guess", "judged"]
    assert isinstance(inputs["problem"].view, foo.types.Notice)
    assert "problem" not in form("compute_difficulty", dataset, predictions=["guess", "judged"])


def test_a_form_does_not_judge_a_large_dataset_by_its_first_samples(dataset, monkeypatch, tmp_path):
    monkeypatch.setattr("eigenlens.plugin.store.items.CHECKED_ITEMS", 20)
    el.tag_for_removal(dataset.limit(10))
    dataset.skip(40).tag_samples("val")
    assert "problem" not in form("export_cleaned", dataset, folder=str(tmp_path / "out"))
    assert "problem" not in form("compare", dataset, view_b="val")
    assert "problem" not in form("compute_eigenimages", dataset, n_components=15)
    assert "problem" in form("compare", dataset, view_b="no such tag")


def test_a_form_says_what_it_replaces_and_starts_from_that_run(dataset):
    el.compute_mean_images(dataset, "parity", size=(8, 4), n_clusters=2)
    inputs = form("compute_mean_images", dataset, more_options=True)
    assert [inputs[name].default for name in ("group_by", "size", "n_clusters")] == ["parity", "8x4", 2]
    assert "replaces the run 'mean'" in inputs["outcome"].view.label

    other = form("compute_mean_images", dataset, start_from="mean", group_by="number")
    assert "new run 'mean_number'" in other["outcome"].view.label


def test_in_a_view_of_patches_the_panels_menu_computes_on_the_objects(dataset):
    el.compute_eigenimages(dataset, n_components=2, size=8)
    panel = Panel(ComponentsPage, dataset, view=dataset.to_patches("objects").limit(5)._serialize())
    panel.send(panel.find("menu", "Actions")["items"][0]["event"])
    request = panel.request | {"params": panel.effects["operator"]["params"]}

    run = Form(ANALYSES["compute_eigenimages"], ExecutionContext(request)).call(silent)

    assert (run.key, dataset.count(run.fields[0])) == ("objects_pixel_pc", 160)


def test_only_decisions_take_the_panels_focus(dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("PWD", str(tmp_path))
    request = {"extended": Focus("a few", {"number": {"$lt": 6}}).to_stages(), "operator_uri": "from the App"}

    def call(name, **params):
        ctx = ExecutionContext({"dataset_name": dataset.name, "params": params, **request})
        return str(Form(TOOLS[name], ctx).call(silent))

    assert call("export_cleaned", folder="out", format="images").startswith(
        f"Exported 80 samples to {tmp_path / 'out'}"
    )
    assert call("tag_for_removal") == "Gave 6 the tag 'remove'."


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


def unfinished(service, dataset):
    jobs = service.list_operations(dataset_name=dataset.name)
    return [job for job in jobs if job.run_state not in ("completed", "failed")]


def test_a_real_worker_runs_every_long_operator_and_records_its_progress(dataset, tmp_path):
    dataset.persistent = True
    dataset.delete_samples(dataset.skip(20))
    for field in ("ground_truth", "guess"):
        dataset.set_values(field, [fo.Classification(label=("tench", "goldfish")[n % 2]) for n in range(20)])
    dataset.clone_sample_field("objects", "found")
    dataset.evaluate_classifications("guess", eval_key="judged", progress=False)
    dataset.evaluate_detections("found", gt_field="objects", eval_key="matched", progress=False)
    el.compute_eigenimages(dataset, n_components=2, size=8, key="earlier")
    model = {"model": "resnet18.a1_in1k", "size": 32}
    options = {
        "compute_autoencoder_components": {"n_components": 2, "size": 16},
        "compute_density_maps": {"label_field": "objects"},
        "compare": {"view_b": "parity=odd"},
        "compute_sensitivity": model,
        "compute_saliency": model,
        "compute_error_profile": {"eval_key": "judged"},
        "compute_position_bias": {"label_field": "objects", "eval_key": "matched"},
        "compute_difficulty": {"predictions": "guess,judged"},
        "apply_run": {"key": "earlier"},
        "map_components": {"key": "earlier"},
        "export_cleaned": {"folder": str(tmp_path / "out")},
        "report": {"path": str(tmp_path / "report.html")},
    }
    install_plugin()
    service, entries = DelegatedOperationService(), (ANALYSES | TOOLS).values()
    jobs = {
        entry.name: service.queue_operation(
            f"@eigenlens/eigenlens/{entry.name}",
            context={"request_params": {"dataset_name": dataset.name, "params": options.get(entry.name, {})}},
        ).id
        for entry in entries
        if "progress" in inspect.signature(entry.load()).parameters
    }

    command = [sys.executable, "-c", "from fiftyone.core.cli import main; main()", "delegated", "launch"]
    environment, stages = os.environ | {"FIFTYONE_ALLOW_LEGACY_ORCHESTRATORS": "true"}, set()
    with subprocess.Popen(command, env=environment) as worker:
        while worker.poll() is None and (waiting := unfinished(service, dataset)):
            stages |= {job.status and job.status.label for job in waiting}
            time.sleep(0.2)
        worker.terminate()

    now = {name: service.get(id_) for name, id_ in jobs.items()}
    ended = {
        name: (job.status and job.status.progress, job.result and job.result.error)
        for name, job in now.items()
    }
    assert ended == dict.fromkeys(jobs, (1, None))
    assert any(stage and stage.startswith("Training") for stage in stages)
    dataset.reload()
    assert {el.load_run(dataset, key).header.analysis for key in el.list_runs(dataset)} == set(ANALYSES)
    assert dataset.count("ae_pc_02") == 20
    assert (tmp_path / "report.html").exists()
