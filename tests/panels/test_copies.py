import numpy as np
import pytest
from PIL import ImageOps

import eigenlens as el
from eigenlens.panels.review import ReviewPage
from support.datasets import blobs, dataset_of, repeating_dataset, write_images
from support.edits import original
from support.pages import Panel


@pytest.fixture
def dataset(tmp_path):
    dataset = repeating_dataset(tmp_path)
    el.find_copies(dataset)
    return dataset


def removed(dataset):
    return [row for row, tags in enumerate(dataset.values("tags")) if "remove" in tags]


def test_a_row_shows_pairs_and_cannot_be_removed_whole(dataset):
    panel = Panel(ReviewPage, dataset)
    assert [row["caption"] for row in panel.all("section")] == [
        "1 picture in 2 samples",
        "1 picture in 2 samples",
        "3 pictures in 7 samples",
    ]
    panel.use("section", "Copies whose labels")
    captions = [each["caption"] for each in panel.all("picture", panel.find("section", "Copies whose"))]
    assert captions == ["train, cat", "train, dog", "Difference"]
    assert panel.grid.values("ground_truth.label") == ["cat", "dog"]
    assert "event" not in panel.find("button", "Tag for removal")


def test_both_remedies_ask_first_and_can_be_undone(dataset):
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Remove the training side (removes 1: 1 in train")
    assert panel.all("table")[0]["rows"]
    assert removed(dataset) == []
    panel.use("button", "Tag 1 sample")
    assert removed(dataset) == [0]
    panel.use("button", "Keep the best of each (removes 3")
    panel.use("button", "Tag 3 samples")
    assert removed(dataset) == [0, 21, 22, 23]
    assert "No copies are left." in panel.text
    panel.use("button", "Undo")
    assert removed(dataset) == [0]


def test_a_remedy_passes_over_what_is_kept_and_past_the_grid_s_limit(dataset, monkeypatch):
    monkeypatch.setattr("eigenlens.panels.kit.focus.MOST_IDS", 1)
    el.tag_to_keep(dataset.skip(23))
    el.tag_to_keep(dataset.limit(1))
    panel = Panel(ReviewPage, dataset)
    panel.use("button", "Remove the training side")
    assert "event" not in panel.find("button", "Tag 0 samples")
    panel.send(panel.all("dialog")[0]["dismiss"])
    panel.use("button", "Keep the best of each")
    panel.use("button", "Tag 3 samples")
    assert removed(dataset) == [20, 21, 22]


@pytest.fixture(scope="module")
def thrice_odd(tmp_path_factory):
    """Sixty blobs, and then one odd picture with two copies."""
    odd = original(0, (64, 64)).convert("L")
    images = [*blobs(60, side=64), *map(np.asarray, [odd, ImageOps.mirror(odd), ImageOps.flip(odd)])]
    dataset = dataset_of(write_images(tmp_path_factory.mktemp("thrice"), images))
    el.find_copies(dataset)
    return el.find_edge_cases(dataset)


def test_a_batch_shows_a_picture_once_and_never_the_copies_of_a_kept_one(thrice_odd):
    dataset = thrice_odd.dataset.clone()
    odd = set(dataset[60:].values("id"))
    [shown] = odd.intersection(el.next_to_review(dataset).values("id"))
    panel = Panel(ReviewPage, dataset)
    panel.send(next(each["event"] for each in panel.all("picture") if shown in str(each["event"])))
    panel.use("button", "Remove 1, keep 9")
    assert panel.find("button", "Also remove their 2 copies")

    el.tag_to_keep(dataset.select(shown))
    assert not odd.intersection(el.next_to_review(dataset, 100).values("id"))


def test_the_queue_lists_a_picture_once_and_a_decision_offers_its_copies(thrice_odd):
    dataset = thrice_odd.dataset.clone()
    [kind] = [kind for kind in thrice_odd.kinds if kind.ranked[0] in dataset[60:].values("id")]
    panel = Panel(ReviewPage, dataset)
    panel.use("section", kind.title)
    panel.use("slider", "Take", 1)
    assert len(set(dataset.values("id")[60:]) & set(panel.grid.values("id"))) == 1
    panel.use("button", "Tag for removal")
    panel.use("button", "Tag 1 sample")
    panel.use("button", "Also remove their 2 copies")
    panel.use("button", "Tag 2 samples")
    assert removed(dataset) == [60, 61, 62]
