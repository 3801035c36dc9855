"""The wheel works on its own, far from the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import fiftyone as fo
import pytest
import yaml

from eigenlens.plugin.cli.installation import PLUGIN_NAME, SOURCE
from support.commands import ask_app, serving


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


@pytest.mark.usefixtures("plugins_dir")
def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    pip("--python", python, "install", wheel)
    # A plain path lends the dependencies without running the hook that finds the editable checkout.
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = [python, "-c", "import eigenlens; print(eigenlens.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(environment))

    with serving("demo", program=environment / "bin/eigenlens", cwd=tmp_path) as (_, port, printed):
        plugins = json.loads(ask_app(port, "/plugins"))["plugins"]
        [plugin] = [plugin for plugin in plugins if plugin["name"] == PLUGIN_NAME]
        bundle = ask_app(port, plugin["js_bundle_server_path"])
        registry = json.loads(ask_app(port, "/operators", {"dataset_name": "eigenlens-synthetic-scans"}))

    manifest = yaml.safe_load((SOURCE / "fiftyone.yml").read_text())
    served = {operator["uri"] for operator in registry["operators"]}
    assert registry["errors"] == []
    assert served >= {f"{PLUGIN_NAME}/{name}" for name in manifest["operators"] + manifest["panels"]}
    assert bundle == (SOURCE / "panels/dist/index.umd.js").read_bytes()
    assert "1,700 images" in printed

    dataset = fo.load_dataset("eigenlens-synthetic-scans")
    assert dataset.count("pixel_pc_01") == dataset.count("ae_pc_01") == 1700
