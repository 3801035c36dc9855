import pytest

import eigenlens as el
from support.datasets import snapshot


def test_extremes_never_hold_an_unscored_sample(dataset):
    dataset.set_values("score", [None, float("nan"), *map(float, range(78))])
    assert el.extremes(dataset, "score", "low", 3).values("score") == [0, 1, 2]
    assert el.extremes(dataset.limit(5), "score", "high", 10).values("score") == [2, 1, 0]
    assert "score" not in dataset.list_indexes()


@pytest.mark.parametrize(("field", "message"), [("nothing", "does not exist"), ("filepath", "not numeric")])
def test_extremes_need_a_numeric_field(dataset, field, message):
    with pytest.raises(el.InputError, match=message):
        el.extremes(dataset, field)


def test_undo_takes_back_the_latest_tagging_only(dataset):
    dataset.set_values("tags", [["remove"], ["train"], None, *[[]] * 77])
    loaded = dataset.skip(1).first()
    assert el.tag_for_removal(dataset.limit(3), "first").tagged == 2
    assert el.tag_for_removal(dataset.limit(5), "second").tagged == 2

    assert dataset.values("remove_reason")[:6] == [None, "first", "first", "second", "second", None]
    assert dataset[loaded.id].tags == ["train", "remove"]
    assert el.without_removed(dataset).values("number") == list(range(5, 80))

    el.undo_removal(dataset)
    assert dataset.match_tags("remove").values("number") == [0, 1, 2]
    el.undo_removal(dataset)
    assert dataset.values("tags")[:3] == [["remove"], ["train"], []]
    with pytest.raises(el.InputError, match="nothing to undo"):
        el.undo_removal(dataset)


def test_a_sample_that_was_loaded_before_tagging_keeps_the_tag_when_saved(dataset):
    sample = dataset.first()
    el.tag_for_removal(dataset.limit(1))
    sample.tags.append("seen")
    sample.save()
    assert dataset.values("tags")[0] == ["remove", "seen"]


def test_tagging_nothing_changes_nothing(dataset):
    before = snapshot(dataset)
    assert el.tag_for_removal(dataset.limit(0)).tagged == 0
    assert snapshot(dataset) == before


def test_tagging_respects_a_users_field_and_read_only_tags(dataset):
    dataset.set_values("remove_reason", ["mine"] * 80)
    with pytest.raises(el.InputError, match="'remove_reason' already exists"):
        el.tag_for_removal(dataset)
    dataset.delete_sample_field("remove_reason")
    tags = dataset.get_field("tags")
    tags.read_only = True
    tags.save()
    with pytest.raises(el.InputError, match="read-only"):
        el.tag_for_removal(dataset)
    assert dataset.count_sample_tags() == {}
