"""The wheel works on its own, far from the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import fiftyone as fo
import pytest
import yaml
from playwright.sync_api import expect

import eigenlens as el
from eigenlens.plugin.runs.catalog import TABS
from eigenlens.plugin.setup.install import PLUGIN_NAME, SOURCE
from eigenlens.plugin.store.surveys import SurveyStore
from support.browser import App, chromium
from support.commands import ask_app, serving, wait_until


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps", "--no-index"], check=True
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # Built from a copy, as setuptools would otherwise add stale files from the checkout's build folder.
    folder = tmp_path_factory.mktemp("wheel")
    generated = shutil.ignore_patterns(".*", "node_modules", "build", "*.egg-info", "__pycache__")
    shutil.copytree(SOURCE, folder / "source", ignore=generated)
    pip("wheel", "--no-build-isolation", "--wheel-dir", folder, folder / "source")
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_module_and_the_bundle_and_nothing_else(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}

    modules = [path for part in ("plugin", "operators", "panels") for path in (SOURCE / part).rglob("*.py")]
    expected = {path.relative_to(SOURCE).as_posix() for path in modules if "node_modules" not in path.parts}
    expected |= {"__init__.py", "__init__.pyi", "fiftyone.yml", "py.typed", "panels/dist/index.umd.js"}
    assert names == {f"eigenlens/{name}" for name in expected}


def visit_every_tab(port):
    """Go by keyboard through a narrow pane. Each tab must draw pictures or plots that fit, and no error."""
    with chromium() as browser:
        app = App(None, browser, theme="light", size=(950, 800))
        app.visit(port, panel="overview")
        for tab, label in TABS.items():
            expect(app.page.get_by_role("tab", name=label)).to_be_focused()
            app.page.keyboard.press("Enter")
            app.wait_for_panel(tab)
            expect(app.panel.locator("img, .js-plotly-plot").first).to_be_visible()
            assert app.panel.evaluate(
                "pane => [pane.clientWidth < 400, pane.scrollWidth - pane.clientWidth]"
            ) == [True, 0]
            app.page.keyboard.press("ArrowRight")
        assert app.errors + app.console_errors == []


@pytest.mark.usefixtures("plugins_dir")
def test_the_demo_and_every_tab_run_from_the_wheel(wheel, tmp_path):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    pip("--python", python, "install", wheel)
    # A plain path lends the dependencies without running the hook that finds the editable checkout.
    borrowed, own = Path(sysconfig.get_path("purelib")), next(environment.glob("lib/*/site-packages"))
    (own / "borrowed.pth").write_text(str(borrowed))
    shutil.copy(borrowed / "distutils-precedence.pth", own)  # FiftyOne imports distutils, from setuptools.
    where = [python, "-c", "import eigenlens; print(eigenlens.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(environment))

    with serving("demo", program=environment / "bin/eigenlens", cwd=tmp_path) as (_, port, printed):
        dataset = fo.load_dataset("eigenlens-synthetic-scans")
        wait_until(lambda: "pixel_pc" in el.list_runs(dataset))
        SurveyStore(dataset).set_paused(True)  # The rest takes minutes, and has tests of its own.
        plugins = json.loads(ask_app(port, "/plugins"))["plugins"]
        [plugin] = [plugin for plugin in plugins if plugin["name"] == PLUGIN_NAME]
        bundle = ask_app(port, plugin["js_bundle_server_path"])
        registry = json.loads(ask_app(port, "/operators", {"dataset_name": "eigenlens-synthetic-scans"}))
        dataset.reload()
        few = dataset.take(100, seed=0)
        el.find_edge_cases(few.limit(16))
        el.compute_density_maps(few, "findings")
        el.compute_mean_images(few)
        el.compute_signals(few)
        el.compare(few, "ground_truth=tumour", unit="patient")
        dataset.clone_sample_field("ground_truth", "guess")
        dataset.evaluate_classifications("guess", eval_key="judged", progress=False)
        el.compute_difficulty(dataset, "guess,judged")
        visit_every_tab(port)

    manifest = yaml.safe_load((SOURCE / "fiftyone.yml").read_text())
    served = {operator["uri"] for operator in registry["operators"]}
    assert registry["errors"] == []
    assert served >= {f"{PLUGIN_NAME}/{name}" for name in manifest["operators"] + manifest["panels"]}
    assert bundle == (SOURCE / "panels/dist/index.umd.js").read_bytes()
    assert "1,700 images" in printed

    assert dataset.count("pixel_pc_01") == 1700
