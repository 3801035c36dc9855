import fiftyone as fo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eigenlens as el
from eigenlens.plugin.store import tables, unscored
from eigenlens.plugin.store.items import list_items
from support.datasets import dataset_of


def crowd(count):
    boxes = [fo.Detection(label=str(number), bounding_box=[0, 0, 1, 1]) for number in range(count)]
    return dataset_of(["a.jpg"], objects=[fo.Detections(detections=boxes)])


@given(chosen=st.lists(st.integers(0, 119), unique=True, min_size=1) | st.permutations(range(100)))
def test_values_reach_their_own_labels_however_many_share_an_image(chosen):
    dataset = crowd(120)
    items = list_items(dataset, "objects").take(chosen)

    tables.write(dataset, tables.Table.of(items, {"text": [f"${number}" for number in chosen]}))

    [labels] = dataset.values("objects.detections.label")
    [texts] = dataset.values("objects.detections.text")
    assert labels == list(map(str, range(120)))
    assert texts == [f"${number}" if number in chosen else None for number in range(120)]
    dataset.delete()


def test_a_crowd_that_is_edited_during_the_write_gets_the_right_values(monkeypatch):
    dataset = crowd(100)
    items, collection_type = list_items(dataset, "objects"), type(dataset._sample_collection)
    update_one = collection_type.update_one

    def delete_a_label_first(collection, *arguments):
        monkeypatch.undo()
        update_one(collection, {}, {"$pop": {"objects.detections": -1}})
        return update_one(collection, *arguments)

    monkeypatch.setattr(collection_type, "update_one", delete_a_label_first)
    tables.write(dataset, tables.Table.of(items, {"number": list(range(100))}))

    assert dataset.values("objects.detections.number") == [list(range(1, 100))]


@pytest.mark.parametrize("ids_a_query", [1000, 2])
def test_the_unscored_are_found_however_many_were_skipped(blob_paths, monkeypatch, ids_a_query):
    monkeypatch.setattr(unscored, "IDS_AN_UPDATE", ids_a_query)
    dataset = dataset_of([*blob_paths[:4], *(f"gone{number}.png" for number in range(5)), blob_paths[4]])
    ids = dataset.values("id")
    el.compute_signals(dataset[1:-1])

    run = el.load_run(dataset, "signal")

    assert list(run.skipped) == ids[4:9]
    assert run.unscored().values("id") == [ids[0], ids[-1]]
