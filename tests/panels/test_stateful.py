"""Decisions, edits and reruns in any order, against a plain model of what should be stored and shown."""

import re

import fiftyone as fo
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import eigenlens as el
from eigenlens.panels.means import MeansPage
from eigenlens.panels.review import ReviewPage
from support.pages import Panel

TAGS = st.sampled_from(["remove", "keep"])
SOME = st.sets(st.integers(0, 19), min_size=1, max_size=4)


@pytest.fixture
def analysed(spoiled):
    spoiled.set_values("kind", [fo.Classification(label="ab"[number % 2]) for number in range(len(spoiled))])
    el.compute_mean_images(spoiled, "kind", size=8)
    return spoiled


def test_the_database_the_counts_and_the_pages_follow_a_plain_model(analysed):
    ids = analysed.values("id")
    flagged = set(analysed.exists("edge_reason").values("id"))

    class User(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.dataset = analysed.clone()
            self.tags = dict.fromkeys(ids)
            self.labels = dict(zip(ids, analysed.values("kind.label"), strict=True))
            self.averaged = dict(self.labels)
            self.history = []
            self.review = Panel(ReviewPage, self.dataset)

        def teardown(self):
            self.dataset.delete()

        def present(self, positions):
            return [ids[position] for position in sorted(positions) if ids[position] in self.tags]

        def record(self, changed, tag):
            if changed:
                self.history.append({id_: self.tags[id_] for id_ in changed})
                self.tags |= dict.fromkeys(changed, tag)

        @rule(positions=SOME, tag=TAGS)
        def decide_in_python(self, positions, tag):
            chosen = self.present(positions)
            {"remove": el.tag_for_removal, "keep": el.tag_to_keep}[tag](self.dataset.select(chosen))
            is_reversal = all(self.tags[id_] not in (None, tag) for id_ in chosen)
            self.record([id_ for id_ in chosen if is_reversal or self.tags[id_] is None], tag)

        @rule(row=st.integers(1, 2), tag=TAGS)
        def decide_a_row(self, row, tag):
            self.review.send(self.review.all("section")[row]["event"])
            shown = self.review.grid.values("id")
            undecided = [id_ for id_ in shown if self.tags[id_] is None]
            changed = undecided or [id_ for id_ in shown if self.tags[id_] != tag]
            self.review.use("button", "Keep" if tag == "keep" else "Tag for removal")
            if tag == "remove":
                [dialog] = self.review.all("dialog")
                assert dialog["title"].startswith(f"Tag {len(changed)} ")
                self.review.send(dialog["children"][1].get("event") or dialog["dismiss"])
            self.record(changed, tag)

        @precondition(lambda self: self.history)
        @rule(in_panel=st.booleans())
        def undo(self, in_panel):
            self.tags |= self.history.pop()
            if in_panel:
                self.review.use("button", "Undo")
            else:
                el.undo_decision(self.dataset)

        @rule(positions=SOME, label=st.sampled_from("ab"))
        def relabel(self, positions, label):
            chosen = self.present(positions)
            self.dataset.set_values("kind.label", dict.fromkeys(chosen, label), key_field="id")
            self.labels |= dict.fromkeys(chosen, label)

        @rule(position=st.sampled_from([0, 1, 8, 9, 16, 17]))
        def delete(self, position):
            self.dataset.delete_samples(ids[position])
            for each in (self.tags, self.labels, *self.history):
                each.pop(ids[position], None)
            self.history = list(filter(None, self.history))

        @rule()
        def recompute(self):
            el.load_run(self.dataset, "mean").refresh()
            self.averaged = dict(self.labels)

        @invariant()
        def the_database_holds_the_decisions(self):
            stored = dict(zip(*self.dataset.values(["id", "tags"]), strict=True))
            assert stored == {id_: [tag] if tag else [] for id_, tag in self.tags.items()}
            assert len(el.without_removed(self.dataset)) == sum(tag != "remove" for tag in self.tags.values())

        @invariant()
        def review_counts_the_undecided(self):
            self.review.send(None)
            waiting = sum(self.tags.get(id_, "deleted") is None for id_ in flagged)
            assert re.search(rf"^{waiting} samples? to review", self.review.text, re.MULTILINE)

        @invariant()
        def means_tell_whether_they_are_stale_and_select_by_todays_labels(self):
            means = Panel(MeansPage, self.dataset)
            means.use("card", "a")
            while means.effects.get("again"):
                means.send(None)
            assert ("out of date" in means.text) == (self.labels != self.averaged)
            expected = {id_ for id_, label in self.labels.items() if label == self.averaged[id_] == "a"}
            assert set(means.grid.values("id")) == expected

    run_state_machine_as_test(User, settings=settings(max_examples=4, stateful_step_count=25))
