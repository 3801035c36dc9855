import numpy as np
from fiftyone import ViewField as F

import eigenlens as el
from eigenlens.panels.means import MeansPage
from eigenlens.plugin.figures.means import as_levels
from eigenlens.plugin.figures.pictures import data_uri
from support.datasets import blobs, dataset_of, write_images
from support.pages import Panel


def ids(view):
    return view.values("id")


def test_clicks_lead_to_a_group_a_cluster_and_an_end(dataset):
    assert Panel(MeansPage, dataset).find("button", "Compute mean images")["event"]
    el.compute_mean_images(dataset)
    panel, odd = Panel(MeansPage, dataset), dataset.match(F("parity.label") == "odd")

    panel.use("picture", "Mean of odd")
    assert ids(panel.grid) == ids(odd.sort_by("mean_distance"))
    assert "event" not in panel.find("button", "Tag for removal")
    panel.use("picture", "odd #2")
    panel.use("toggle", "Sort the grid", "odd")
    assert ids(panel.grid) == ids(odd.match(F("mean_cluster") == "odd #2").sort_by("mean_distance", True))

    panel.send(panel.all("strip")[-1]["children"][2]["event"])
    panel.use("button", "Tag for removal")
    panel.use("button", "Tag 3 samples")
    assert set(ids(dataset.match_tags("remove"))) == set(ids(odd.sort_by("mean_distance", True).limit(3)))


def test_the_mean_of_the_view_is_of_what_the_grid_shows(dataset):
    el.compute_mean_images(dataset)
    panel = Panel(MeansPage, dataset, view=dataset.limit(7)._serialize())
    panel.use("button", "Average the current view")
    expected = as_levels(blobs(80)[:7, ..., None].mean(axis=0, dtype=np.float32))
    assert panel.find("picture", "Mean of the view")["source"] == data_uri(expected)


def test_a_long_gallery_is_paged_and_searched(dataset):
    el.compute_mean_images(dataset, "number", bins=80)
    panel = Panel(MeansPage, dataset)
    panel.use("toggle", "Picture", "difference")
    panel.use("button", "Next")
    assert [card["title"] for card in panel.all("card")] == list(map(str, range(24, 48)))
    assert panel.size < 500_000
    panel.use("entry", "Search", "77")
    panel.use("picture", "Difference of 77")
    assert panel.grid.values("number") == [77]
    panel.use("entry", "Search", "cat")
    assert "No group's name contains 'cat'" in panel.text


def test_overlapping_groups_show_all_their_samples(dataset):
    dataset.limit(30).tag_samples("many")
    dataset.limit(10).tag_samples("few")
    el.compute_mean_images(dataset, "tags")
    panel = Panel(MeansPage, dataset)
    panel.use("picture", "Mean of many")
    assert sorted(panel.grid.values("number")) == list(range(30))


def test_crops_grouped_by_their_samples_field_show_as_patches(dataset):
    el.compute_mean_images(dataset, ["label", "parity"], patches_field="objects")
    panel = Panel(MeansPage, dataset)
    panel.use("picture", "Mean of far, odd")
    assert set(panel.grid.values("objects.label")) == {"far"}
    assert sorted(panel.grid.values("sample_id")) == ids(dataset)[1::2]


def test_it_survives_deleted_samples_and_fields(dataset):
    el.compute_mean_images(dataset)
    dataset.delete_samples(dataset.match(F("parity.label") == "even"))
    assert Panel(MeansPage, dataset).all("strip")[-1]["children"] == []
    dataset.delete_sample_field("mean_cluster")
    assert "has been deleted" in Panel(MeansPage, dataset).text


def test_with_overlapping_groups_the_ends_are_by_distance_from_the_chosen_groups_mean(tmp_path):
    images = blobs(40)
    images[:4] = 0
    tags = [["train", "black"]] * 4 + [["train"]] * 36
    dataset = dataset_of(write_images(tmp_path, images), tags=tags)
    run = el.compute_mean_images(dataset, "tags", size=images.shape[1])
    distances = np.sqrt(((images - images.mean(axis=0)) ** 2).reshape(40, -1).mean(axis=1))
    expected = [dataset.values("id")[position] for position in distances.argsort(kind="stable")]
    panel = Panel(MeansPage, dataset)

    panel.use("card", "train")

    assert panel.grid.values("id")[:10] == list(run.ends("train")[0]) == expected[:10]
