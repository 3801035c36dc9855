import html
import json

import pytest

import eigenlens as el
from eigenlens.panels.overview import OverviewPage
from eigenlens.plugin.cli.main import main
from support.datasets import repeating_dataset
from support.pages import Panel


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    dataset = repeating_dataset(tmp_path_factory.mktemp("repeating"))
    el.check(dataset)
    el.compute_eigenimages(dataset)
    return dataset


def titles(panel):
    return [section["title"] for section in panel.all("section")]


def test_the_tab_the_command_and_the_report_give_the_same_findings(checked, tmp_path, capsys):
    findings = el.check(checked).findings
    assert findings[0].kind == "leak"

    panel = Panel(OverviewPage, checked)
    shown = [f"{each['title']} {panel.all('text', each)[0]['text']}" for each in panel.all("section")]
    assert shown == [finding.text for finding in findings]

    with pytest.raises(SystemExit) as stop:
        main(["check", checked.name, "--json"])
    printed = json.loads(capsys.readouterr().out)["findings"]
    assert stop.value.code == 3
    assert printed == [
        {"kind": f.kind, "severity": f.severity, "text": f.text, "count": f.count, "files": f.files}
        for f in findings
    ]

    page = html.unescape(el.report(checked, tmp_path / "report.html").read_text())
    first_section = page.split("<section")[1]
    places = [first_section.index(part) for f in findings for part in (f.summary, f.advice)]
    assert places == sorted(places)


def test_it_counts_by_split_and_class_and_shows_eigen_images(checked):
    panel = Panel(OverviewPage, checked)
    [table] = panel.all("table")
    assert [table["columns"], *(row["cells"] for row in table["rows"])] == [
        ["Class", "train", "test"],
        ["All images", "23", "1"],
        ["cat", "22", "1"],
        ["dog", "1", "0"],
    ]
    panel.use("picture", "PC 1")
    assert panel.effects["tab"] == {"name": "components", "run": "pixel_pc"}


def test_a_click_shows_the_samples_and_the_evidence(checked):
    panel = Panel(OverviewPage, checked)
    panel.use("section", "2 images are copies of each other in different splits")
    assert panel.grid.values("tags") == [["train"], ["test"]]
    assert panel.effects["tab"] == {"name": "review", "run": "copy"}
    assert "event" not in panel.find("button", "Tag for removal")  # That would take both sides.


def test_a_finding_leaves_when_it_is_dismissed_or_its_samples_are_tagged(checked):
    panel = Panel(OverviewPage, checked.clone())
    leak, *others = titles(panel)

    panel.use("button", "Dismiss")
    assert titles(panel) == others
    panel.use("button", "List the 1 dismissed")
    panel.use("button", "Restore")
    assert titles(panel)[0] == leak

    panel.use("section", "3 images repeat")
    panel.use("button", "Tag for removal")
    panel.use("button", "Tag 3 samples")
    assert not any("repeat" in title for title in titles(panel))


def test_before_any_run_it_says_what_is_missing(dataset):
    panel = Panel(OverviewPage, dataset)
    assert "Not computed yet: mean images, signals, copies, edge cases." in panel.text
    assert "so far" in panel.text
    panel.use("button", "Check the dataset")
    assert panel.effects["operator"]["name"] == "check"
