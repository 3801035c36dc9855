"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import fiftyone as fo
import pytest

import eigenlens as el
from eigenlens.plugin.cli.demo.dataset import make_demo
from eigenlens.plugin.core.runtime.progress import silent
from support.ports import free_port

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def demo():
    return make_demo(silent, n_patients=10)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.usefixtures("brief_training")
def test_the_examples_of_a_page_run_and_leave_a_result(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"dataset": demo.clone(), "el": el}
    for example in examples(page):
        exec(example, names)
    assert el.list_runs(names["dataset"]) or any(tmp_path.iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.usefixtures("brief_training", "delete_new_datasets")
def test_the_notebook_example_runs(demo, tmp_path, monkeypatch):
    [example] = re.findall(r"^```ipython\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)
    (tmp_path / "scans").mkdir()
    for path in demo.limit(20).values("filepath"):
        shutil.copy(path, tmp_path / "scans")
    monkeypatch.setattr(fo.config, "default_app_port", free_port())
    monkeypatch.setattr(fo.Session, "open_tab", lambda _: None)
    monkeypatch.setattr("webbrowser.open", lambda *_, **__: None)
    names = {}
    try:
        exec(example.replace("~/data", str(tmp_path)), names)
        assert names["session"].server_address == "127.0.0.1"
        assert names["session"].spaces.children[1].children[0].type == "eigenlens"
    finally:
        fo.close_app()
    assert len(list((tmp_path / "scans-clean").glob("*.png"))) == names["dataset"].count("edge_score") == 20


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [name for name in el.__all__ if f"`{name}" not in reference] == []
