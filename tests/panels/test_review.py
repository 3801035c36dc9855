import fiftyone as fo
import pytest

import eigenlens as el
from eigenlens.panels.review import ReviewPage
from support.datasets import spoiled_dataset
from support.pages import Panel


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    dataset = spoiled_dataset(tmp_path_factory.mktemp("spoiled"))
    el.find_edge_cases(dataset)
    return dataset


@pytest.fixture
def dataset(reviewed):
    return reviewed.clone()


def test_each_group_is_a_row_with_its_reason_and_count(dataset):
    groups = el.load_run(dataset, "edge").groups
    panel = Panel(ReviewPage, dataset)
    rows = panel.all("section")[: len(groups)]
    assert [(row["title"], row["caption"]) for row in rows] == [
        (g.reason, f"{g.count} samples") for g in groups
    ]
    panel.send(rows[1]["event"])
    assert set(panel.grid.values("edge_group")) == {2}
    assert len(panel.grid) == groups[1].count


def test_the_threshold_moves_both_ways(dataset):
    candidates = [id_ for id_, _ in el.load_run(dataset, "edge").candidates(1)]
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Next group")
    for count in (2, 30):
        panel.use("slider", "Take", count)
        assert panel.grid.values("id") == candidates[:count]


def test_decisions_advance_survive_a_rerun_and_can_be_undone(dataset):
    first, second = (dataset.match({"edge_group": group}).values("id") for group in (1, 2))
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Next group")
    panel.use("button", "Tag for removal")
    confirm = panel.find("button", f"Tag {len(first)} ")["event"]
    panel.send(confirm)
    panel.send(confirm)  # A double click.
    panel.use("button", "Keep")
    assert [dataset.match_tags(tag).values("id") for tag in ("remove", "keep")] == [first, second]

    el.find_edge_cases(dataset)
    panel.send(None)
    captions = [row["caption"] for row in panel.all("section")]
    assert captions[0].endswith(f"{len(first)} removed")
    assert captions[1].endswith(f"{len(second)} kept")

    panel.send(panel.all("section")[1]["event"])
    panel.use("button", "Tag for removal")
    assert f"You chose to keep {len(second)} of them" in panel.text

    panel.use("button", "Undo keeping")
    assert dataset.count_sample_tags() == {"remove": len(first)}


def test_more_like_these_extends_a_selection(dataset):
    noisy = dataset.match({"fault": "noisy"}).values("id")
    panel = Panel(ReviewPage, dataset, selected=noisy[:2])
    panel.use("button", "More like these")
    assert set(panel.grid.values("id")[: len(noisy)]) == set(noisy)


def test_only_what_the_grid_shows_of_a_selection_is_tagged(dataset):
    shown, hidden = dataset.values("id")[:2]
    panel = Panel(ReviewPage, dataset, selected=[shown, hidden], view=dataset.limit(1)._serialize())
    assert "1 selected, and 1 out of sight" in panel.text

    panel.use("button", "Tag for removal")
    panel.use("button", "Tag 1 sample")

    assert dataset.match_tags("remove").values("id") == [shown]
    assert panel.request["selected"] == []


def test_a_click_that_was_meant_for_the_group_before_decides_nothing(dataset):
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Next group")
    first, keep = panel.grid.values("id"), panel.find("button", "Keep")["event"]
    panel.send(keep)
    panel.send(keep)
    assert set(dataset.match_tags("keep").values("id")) == set(first)

    panel.use("button", "Undo")
    assert panel.grid.values("id") == first
    assert panel.all("section")[0]["selected"]


def test_the_queue_can_list_only_the_undecided_or_the_new(dataset):
    panel = Panel(ReviewPage, dataset)
    rows = len(panel.all("section"))
    el.tag_to_keep(dataset.match({"edge_group": 1}))
    panel.use("toggle", "Show", "undecided")
    assert len(panel.all("section")) == rows - 1

    added = dataset.add_sample(fo.Sample(dataset.match({"edge_group": 2}).first().filepath))
    Panel(ReviewPage, dataset)  # A visit while it has no score.
    el.apply_run(dataset, "edge", only_unscored=True)
    next_visit = Panel(ReviewPage, dataset)
    next_visit.use("toggle", "Show", "new")
    next_visit.use("button", "Next group")
    assert next_visit.grid.values("id") == [added]
    assert not Panel(ReviewPage, dataset, {"only": "new"}).all("section")


def test_an_image_that_the_slider_took_in_does_not_get_the_groups_reason(dataset):
    group = el.load_run(dataset, "edge").groups[0]
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Next group")
    panel.use("slider", "Take", group.count + 5)
    panel.use("button", "Keep")

    reasons = dataset.match_tags("keep").count_values("keep_reason")
    assert (reasons[group.reason], sum(reasons.values())) == (group.count, group.count + 5)
