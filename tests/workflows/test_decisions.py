import pytest
from fiftyone import ViewField as F

import eigenlens as el


def decisions(rows, prefix=""):
    columns = rows.values(
        [prefix + name for name in ("tags", "remove_reason", "keep_reason")], _allow_missing=True
    )
    return list(zip(*columns, strict=True))


def test_a_sweep_passes_over_the_opposite_decision_and_says_so(dataset):
    dataset.limit(1).tag_samples("keep")
    with pytest.warns(el.ResultWarning, match="Passed over 1 with the tag 'keep'"):
        assert el.tag_for_removal(dataset.limit(3)).tagged == 2
    with pytest.warns(el.ResultWarning, match="Passed over 2 with the tag 'remove'"):
        assert el.tag_to_keep(dataset.limit(4)).tagged == 1

    assert dataset.limit(5).values("tags") == [["keep"], ["remove"], ["remove"], ["keep"], []]


def test_a_ranking_is_a_sweep_even_if_all_of_it_is_kept(dataset):
    lowest = el.extremes(dataset, "number", "low", 2)
    el.tag_to_keep(lowest)

    assert el.tag_for_removal(lowest).tagged == 0
    assert el.tag_for_removal(lowest, overrule=True).reversed == 2


@pytest.mark.parametrize("of_objects", [False, True])
def test_reversals_work_both_ways_and_are_undone_in_turn(dataset, of_objects):
    def rows():
        return dataset.to_patches("objects").limit(3) if of_objects else dataset.limit(3)

    prefix, view, states = "objects." if of_objects else "", rows(), []
    for decide, reason in [
        (el.tag_for_removal, "one"),
        (el.tag_to_keep, "two"),
        (el.tag_for_removal, "three"),
    ]:
        states.append(decisions(rows(), prefix))
        decide(view, reason)
    assert states[2] == [(["keep"], None, "two")] * 3
    assert decisions(view, prefix) == decisions(rows(), prefix) == [(["remove"], "three", None)] * 3

    for state in reversed(states):
        el.undo_decision(view)
        assert decisions(view, prefix) == decisions(rows(), prefix) == state


def test_a_tag_that_was_given_by_hand_comes_back_too(dataset):
    dataset.limit(1).tag_samples(["keep", "val"])
    el.tag_for_removal(dataset.limit(1))
    assert dataset.first().tags == ["val", "remove"]

    el.undo_removal(dataset)
    assert dataset.first().tags == ["val", "keep"]


def test_keeping_settles_a_sample_that_has_both_tags(dataset):
    dataset.limit(1).tag_samples(["keep", "remove"])

    el.tag_to_keep(dataset.match(F("number") == 0))

    assert dataset.first().tags == ["keep"]


def test_a_view_of_patches_goes_by_the_datasets_own_tags(dataset):
    patches = dataset.to_patches("objects")
    el.tag_to_keep(dataset.to_patches("objects").limit(1))

    assert el.tag_for_removal(patches.limit(2)).passed_over == 1
