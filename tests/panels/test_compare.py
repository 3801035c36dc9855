import pytest
from fiftyone import ViewField as F

import eigenlens as el
from eigenlens.panels.compare import ComparePage
from support.comparing import two_batches
from support.datasets import HOSTILE
from support.pages import Panel


def ids(view):
    return view.values("id")


@pytest.fixture
def batches(tmp_path):
    return two_batches(tmp_path, gain=0.6, shift=0.3, tags=(HOSTILE[0], HOSTILE[2]))


def test_a_finding_leads_to_its_samples_on_either_side_and_to_tagging(batches):
    assert Panel(ComparePage, batches).find("button", "Compare two subsets")["event"]
    run = el.compare(batches, "$a.b", against=HOSTILE[0])
    panel, top = Panel(ComparePage, batches), run.findings[0]

    panel.use("section", top.text)
    assert ids(panel.grid) == run.example_ids(top)
    assert "event" not in panel.find("button", "Tag for removal")
    panel.send(
        [button for button in panel.all("button") if button["label"] == "Show in the grid"][1]["event"]
    )
    assert ids(panel.grid) == run.example_ids(top, "a")

    panel.send(panel.all("strip", panel.find("section", top.text))[0]["children"][2]["event"])
    panel.use("button", "Tag for removal")
    panel.use("button", "Tag 3 samples")
    assert set(ids(batches.match_tags("remove"))) == set(run.example_ids(top)[:3])


def test_every_kind_of_finding_opens_and_keeps_names_as_text(batches):
    batches.limit(9).set_values("kind.label", [HOSTILE[0]] * 9)
    run = el.compare(batches, "$a.b", against=HOSTILE[0])
    panel = Panel(ComparePage, batches)
    panel.use("button", "List the")
    opened = set()
    for position, lead in enumerate(run.findings):
        panel.state["sheet"] = position // 8
        for finding in (lead, *lead.related):
            if finding.kind not in opened:
                opened.add(finding.kind)
                panel.send({"action": "choose", "arguments": {"number": finding.number}})
                assert panel.find("section", lead.text)["selected"]
                assert ids(panel.grid) == run.example_ids(finding)
                assert "<img" not in str([(plot["data"], plot["layout"]) for plot in panel.all("plot")])
                assert panel.size < 500_000
    assert opened == {"signal", "component", "mean", "share", "size", "place"}
    assert "<img" not in str([figure.to_dict() for figure in run.figures().values()])


def test_samples_sort_by_their_likeness_to_the_other_side(batches):
    el.compare(batches, "$a.b")
    panel, new = Panel(ComparePage, batches), batches.match(F("batch") == 1)
    panel.use("toggle", "Show", "samples")
    panel.use("button", "Sort the grid")
    assert ids(panel.grid) == ids(new.sort_by("compare_likeness"))
    panel.send(panel.all("strip")[1]["children"][3]["event"])
    assert ids(panel.grid) == ids(new.sort_by("compare_likeness", reverse=True).limit(4))
    panel.use("toggle", "Show", "eigenimages")
    assert len(panel.all("picture")) == 32


def test_an_eigenimage_leads_to_the_images_at_its_end(batches):
    el.compute_eigenimages(batches.match(F("batch") == 1), n_components=1)
    el.compare(batches, "$a.b")
    by_score, panel = ids(batches.exists("pixel_pc_01").sort_by("pixel_pc_01")), Panel(ComparePage, batches)
    panel.use("toggle", "Show", "eigenimages")
    ends = []
    for end in ("Low", "High"):
        panel.use("picture", f"{end} end of PC 1 of $a.b")
        ends.append(ids(panel.grid)[:5])
    assert sorted(ends) == sorted([by_score[:5], by_score[::-1][:5]])


def test_what_is_on_both_sides_can_be_shown(batches):
    el.compare(batches.limit(70), batches.skip(65), unit="patient")
    panel = Panel(ComparePage, batches)
    panel.use("button", "Show images on both sides")
    assert sorted(ids(panel.grid)) == ids(batches[65:70])
    panel.use("button", "Show patients on both sides")
    assert sorted(ids(panel.grid)) == ids(batches[60:80])
    assert len(panel.grid.distinct("compare_side")) == 2


def test_a_side_of_another_dataset_is_pointed_to(batches):
    first, second = (batches.match(F("batch") == batch).clone() for batch in (0, 1))
    run = el.compare(first, second)
    for dataset, side, other in [(first, "a", second), (second, "b", first)]:
        panel = Panel(ComparePage, dataset)
        panel.use("section", run.findings[0].text)
        assert ids(panel.grid) == run.example_ids(run.findings[0], side)
        assert f"open this tab in the dataset '{other.name}'" in panel.text


def test_it_survives_deleted_samples_and_fields(batches):
    run = el.compare(batches, "$a.b")
    batches.delete_samples(batches.match(F("batch") == 1))
    batches.delete_sample_field("compare_side")
    panel = Panel(ComparePage, batches)
    panel.use("section", run.findings[0].text)
    assert len(panel.grid) == 0
    panel.use("toggle", "Show", "samples")
    assert "has been deleted" in panel.text
