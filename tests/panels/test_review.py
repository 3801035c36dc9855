import fiftyone as fo
import pytest

import eigenlens as el
from eigenlens.panels.review import ReviewPage
from support.datasets import dataset_of, two_boxes
from support.pages import Panel


@pytest.fixture
def dataset(spoiled):
    return spoiled


def kinds_of(dataset):
    """The ids in the first rows."""
    return [kind.ranked[: kind.count] for kind in el.load_run(dataset, "edge").kinds]


def rows_of(panel):
    return panel.all("section")[1:]


def batch_of(panel):
    pictures = panel.all("picture", panel.find("section", "Next to review"))
    return [picture for picture in pictures if "marked" in picture]


def ids_of(pictures):
    return [picture["event"]["arguments"]["id_"] for picture in pictures]


def test_each_fault_is_one_row_in_plain_words_with_its_figures_second(dataset):
    panel = Panel(ReviewPage, dataset)
    cut, noisy = rows_of(panel)[:2]
    assert [(row["title"], row["caption"]) for row in (cut, noisy)] == [
        ("Partly cut off", "8 samples"),
        ("Noisy", "8 samples"),
    ]
    assert "Noisier (noise 0.1" in panel.all("text", noisy)[0]["text"]
    panel.send(noisy["event"])
    assert panel.grid.count_values("fault") == {"noisy": 8}
    assert "nearest ordinary" in panel.text


def test_the_threshold_moves_both_ways(dataset):
    ranked = el.load_run(dataset, "edge").kinds[0].ranked
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Next group")
    for count in (2, 30):
        panel.use("slider", "Take", count)
        assert panel.grid.values("id") == ranked[:count]
        assert len(panel.grid) == count


def test_one_key_removes_the_marked_keeps_the_rest_and_one_undoes_it(dataset):
    panel = Panel(ReviewPage, dataset)
    shown = ids_of(batch_of(panel))
    assert shown == el.next_to_review(dataset).values("id")
    for at in (0, 3, 5, 5):
        panel.send(batch_of(panel)[at]["event"])
    assert not dataset.count_sample_tags()

    decide = panel.find("button", "Remove 2, keep 8")["event"]
    panel.send(decide)
    panel.send(decide)  # A double click.

    assert set(dataset.match_tags("remove").values("id")) == {shown[0], shown[3]}
    assert dataset.count_sample_tags() == {"remove": 2, "keep": 8}
    assert dataset[shown[0]].remove_reason == dataset[shown[0]].edge_reason
    assert len(set(ids_of(batch_of(panel))) - set(shown)) == 10

    panel.use("button", "Undo the last batch")
    assert not dataset.count_sample_tags()
    assert ids_of(batch_of(panel)) == shown
    assert ids_of(picture for picture in batch_of(panel) if picture["marked"]) == [shown[0], shown[3]]


def test_a_batch_is_one_decision_in_python_and_in_another_panel(dataset):
    for undo in (
        el.undo_decision,
        lambda _: Panel(ReviewPage, dataset).use("button", "Undo tagging 1 and keeping 9"),
    ):
        panel = Panel(ReviewPage, dataset)
        panel.send(batch_of(panel)[0]["event"])
        panel.use("button", "Remove 1, keep 9")
        undo(dataset)
        assert not dataset.count_sample_tags()


def test_an_unflagged_image_gets_a_hint_only_if_it_is_halfway_to_a_flag(dataset):
    el.tag_to_keep(dataset.exists("edge_reason"))
    pictures = batch_of(Panel(ReviewPage, dataset))
    scores = dataset.select(ids_of(pictures), ordered=True).values("edge_score")
    words = [picture["caption"].partition(":")[0] for picture in pictures]
    assert words == ["Perhaps" if score > 2 else "Not flagged" for score in scores]
    assert "Perhaps" in words


def test_a_batch_of_objects_names_their_classes_and_tags_them(blob_paths):
    dataset = dataset_of(blob_paths[:12], objects=list(map(two_boxes, range(12))))
    el.find_edge_cases(dataset, patches_field="objects")
    panel = Panel(ReviewPage, dataset)
    pictures = batch_of(panel)
    labels = dataset.to_patches("objects").select(ids_of(pictures), ordered=True).values("objects.label")
    assert [picture["caption"].partition(".")[0] for picture in pictures] == labels
    panel.send(pictures[0]["event"])
    panel.use("button", "Remove 1, keep 9")
    assert dataset.count_label_tags() == {"remove": 1, "keep": 9}


def test_it_says_when_finds_have_dried_up_until_there_is_another(dataset):
    panel = Panel(ReviewPage, dataset)
    for _ in range(3):
        assert "dried up" not in panel.text
        panel.use("button", "Keep all 10")
    assert "you kept the last 30 samples" in panel.text

    panel.send(batch_of(panel)[0]["event"])
    panel.use("button", "Remove 1, keep 9")
    assert "dried up" not in panel.text


def test_decisions_advance_survive_a_rerun_and_can_be_undone(dataset):
    first, second = map(sorted, kinds_of(dataset)[:2])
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
    captions = [row["caption"] for row in rows_of(panel)]
    assert captions[0].endswith(f"{len(first)} removed")
    assert captions[1].endswith(f"{len(second)} kept")

    panel.send(rows_of(panel)[1]["event"])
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
    assert rows_of(panel)[0]["selected"]


def test_the_queue_can_list_only_the_undecided_or_the_new(dataset):
    panel = Panel(ReviewPage, dataset)
    rows = len(rows_of(panel))
    el.tag_to_keep(dataset.match({"fault": "cut off"}))
    panel.use("toggle", "Show", "undecided")
    assert len(rows_of(panel)) == rows - 1

    added = dataset.add_sample(fo.Sample(dataset.match({"fault": "noisy"}).first().filepath))
    Panel(ReviewPage, dataset)  # A visit while it has no score.
    el.apply_run(dataset, "edge", only_unscored=True)
    next_visit = Panel(ReviewPage, dataset)
    next_visit.use("toggle", "Show", "new")
    next_visit.use("button", "Next group")
    assert next_visit.grid.values("id") == [added]
    assert not rows_of(Panel(ReviewPage, dataset, {"only": "new"}))


def test_an_image_that_the_slider_took_in_does_not_get_the_groups_reason(dataset):
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Next group")
    panel.use("slider", "Take", 8 + 5)
    panel.use("button", "Keep")

    kept = dataset.match_tags("keep")
    assert kept.exists("edge_reason").values("keep_reason") == kept.exists("edge_reason").values(
        "edge_reason"
    )
    assert kept.count_values("keep_reason")["Taken with the group 'Partly cut off'"] == 5
