"""The models on made-up features, where the right answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenlens.plugin.core.edge_cases.content_model import ContentScores
from eigenlens.plugin.core.edge_cases.contents import most_distinct
from eigenlens.plugin.core.edge_cases.index import ID, Index, unit_rows
from eigenlens.plugin.core.edge_cases.kinds import BLANK, NAMES, SPOT, SUBJECT
from eigenlens.plugin.core.edge_cases.labels import LabelModel
from eigenlens.plugin.core.edge_cases.model import THRESHOLD, Verdicts
from eigenlens.plugin.core.edge_cases.queue import Learner
from eigenlens.plugin.core.edge_cases.ranking import BLANKS, FLAGGED_ODDS, FLAGGED_SUBJECT, rank
from eigenlens.plugin.core.edge_cases.spots import SpotModel
from eigenlens.plugin.core.edge_cases.subjects import SubjectModel

seeds = st.integers(0, 1000)
few = settings(max_examples=5)


def around(rng, centres, noise):
    return unit_rows(unit_rows(centres) + noise * unit_rows(rng.normal(size=centres.shape)))


def subjects(rng, counts, noise=0.7):
    """Draw unit vectors of unrelated classes, and give them with their classes."""
    classes = np.repeat(np.arange(len(counts)), counts)
    return around(rng, rng.normal(size=(len(counts), 64))[classes], noise), classes


@few
@given(seeds)
def test_off_topic_images_of_one_kind_do_not_vouch_for_each_other(seed):
    vectors, classes = subjects(np.random.default_rng(seed), [200, 200, 16])
    scores = SubjectModel.fit(vectors, np.full(len(vectors), -1))(vectors)
    assert scores[classes == 2].min() > max(FLAGGED_SUBJECT[0], scores[classes < 2].max())


def test_a_rare_class_is_no_isolated_group_once_it_is_labelled():
    vectors, classes = subjects(np.random.default_rng(0), [500, 500, 40])
    unlabelled, labelled = (
        SubjectModel.fit(vectors, labels).ordinary for labels in (np.full(len(vectors), -1), classes)
    )
    rare = vectors[classes == 2].mean(axis=0)
    assert (unlabelled @ rare > 0.4).sum() == 0 < (labelled @ rare > 0.4).sum()


@few
@given(seeds)
def test_among_many_small_classes_none_is_off_topic(seed):
    vectors, _ = subjects(np.random.default_rng(seed), [12] * 60)
    scores = SubjectModel.fit(vectors, np.full(len(vectors), -1))(vectors)
    assert np.mean(scores > FLAGGED_SUBJECT[0]) < 0.015


@few
@given(seeds)
def test_new_images_score_like_the_fitted_ones(seed):
    rng = np.random.default_rng(seed)
    vectors, patches = subjects(rng, [600])[0], rng.normal(0, 8, (600, 16, 48)).astype(np.int8)
    for model, rows in (
        (SubjectModel.fit(vectors[:200], np.full(200, -1)), vectors),
        (SpotModel.fit(patches[:200]), patches),
    ):
        assert abs(np.median(model(rows[200:]))) < 0.6


def test_one_odd_patch_is_kept_and_found():
    rng = np.random.default_rng(0)
    patches = 20 + rng.normal(0, 4, (300, 81, 48))
    patches[7, 40] = rng.normal(0, 20, 48)
    kept = most_distinct(patches)
    assert (kept[7] == patches[7, 40]).all(axis=1).any()
    assert SpotModel.fit(kept)(kept).argmax() == 7


@few
@given(seeds)
def test_wrong_labels_are_found_with_their_true_class(seed):
    vectors, classes = subjects(np.random.default_rng(seed), [100, 100, 30, 3])
    labels = classes.copy()
    labels[[0, 100, 5]] = 2, 0, -1

    odds, resembled = LabelModel.fit(vectors, labels, np.arange(len(labels)), seed)(vectors, labels)

    assert np.flatnonzero(odds > FLAGGED_ODDS).tolist() == [0, 100]
    assert resembled[[0, 100]].tolist() == [0, 1]
    assert np.isneginf(odds[[5, -1]]).all()


@few
@given(seeds)
def test_labels_that_the_images_do_not_show_are_never_accused(seed):
    rng = np.random.default_rng(seed)
    vectors, labels = subjects(rng, [300])[0], rng.choice(3, 300, p=[0.8, 0.1, 0.1])
    assert LabelModel.fit(vectors, labels, np.arange(300), seed) is None


def ranked(look, blank=0.0, blurred=0.0, subject=0.0, uniformity=0.0):
    one = np.ones(1, np.float32)
    content = ContentScores(subject * one, 0 * one, -np.inf * one, None, np.array([-1]), 0 * one, None)
    faults = {"blank": blank * one, "blurred": blurred * one}
    return rank(Verdicts(look * one, np.array([-1]), None), faults, content, uniformity)


@pytest.mark.parametrize(
    ("evidence", "kind"),
    [
        ({"look": 9}, None),
        ({"look": 9, "blurred": 2}, "blurred"),
        ({"look": 3, "blurred": 1.2}, None),
        ({"look": 3, "blurred": 4}, "blurred"),
        ({"look": 1, "blurred": 4}, None),
        ({"look": 9, "uniformity": 1}, "look"),
        ({"look": 0, "subject": 3}, "subject"),
        ({"look": 0, "subject": 3, "uniformity": 1}, None),
        ({"look": 9, "blurred": 2, "subject": 9}, "blurred"),
    ],
)
def test_what_is_flagged_depends_on_how_varied_the_dataset_is(evidence, kind):
    ranking = ranked(**evidence)
    assert (NAMES[ranking.kinds[0]] if ranking.scores[0] > THRESHOLD else None) == kind


@given(st.floats(-5, 30), st.floats(1, 1000), st.floats(-5, 10), st.floats(0, 1))
def test_a_blank_image_is_flagged_as_blank_whatever_else_holds(look, blank, subject, uniformity):
    ranking = ranked(look, blank, 5, subject, uniformity)
    assert min(ranking.scores[0], ranking.parts[0, 0]) > THRESHOLD
    assert (ranking.kinds[0], ranking.groups[0]) == (BLANK, BLANKS)


def index_of(vectors, scores):
    arrays = {
        "ids": np.zeros(len(scores), ID),
        "scores": scores.astype(np.float32),
        "groups": np.full(len(scores), -1),
        "descriptors": (100 * vectors).astype(np.int8),
    }
    return Index.from_arrays({f"index.{name}": array for name, array in arrays.items()})


def test_a_score_is_put_down_to_its_highest_part_and_not_to_a_faint_fault():
    index = index_of(np.eye(3, 768), np.array([3.0, 3.0, 3.0]))
    blurred = NAMES.index("blurred")
    index = replace(index, parts=np.where(np.eye(3), 3, 1).astype(np.float16), kinds=np.full(3, blurred))
    assert index.causes(np.arange(3)).tolist() == [blurred, SUBJECT, SPOT]


@few
@given(seeds)
def test_the_queue_follows_the_decisions_and_still_tries_what_is_new(seed):
    rng = np.random.default_rng(seed)
    vectors, classes = subjects(rng, [30, 30, 3, 500], noise=0.4)
    harmless, junk, unseen, _ = (np.flatnonzero(classes == each) for each in range(4))
    index = index_of(vectors, np.array([9, 3, 6, 0])[classes] + rng.normal(0, 0.3, len(classes)))
    undecided = np.setdiff1d(np.arange(len(classes)), [*harmless[:8], *junk[:4]])

    def batch(removed, kept):
        learner = Learner(index, removed, kept)
        shortlist = learner.shortlist(undecided, 10)
        return classes[learner.choose(shortlist, 10, shortlist)].tolist()

    first, later = batch(unseen[:0], unseen[:0]), batch(junk[:4], harmless[:8])
    assert (first[:4], first[4]) == ([0] * 4, 2)
    assert later.count(1) >= 7
    assert 2 in later
