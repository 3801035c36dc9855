import re

import fiftyone as fo
from playwright.sync_api import expect

import eigenlens as el
from support.datasets import HOSTILE, dataset_of


def test_dragging_a_region_shows_and_tags_the_objects_that_lie_there(app, blob_paths):
    def objects(number):
        """The two classes go round the corners, one step apart."""
        corners = [[0.1, 0.1], [0.7, 0.1], [0.7, 0.7], [0.1, 0.7]]
        return [
            fo.Detection(label=name, bounding_box=[*corners[(number + step) % 4], 0.2, 0.2])
            for step, name in enumerate([HOSTILE[0], "cat"])
        ]

    dataset = dataset_of(
        blob_paths[:24],
        number=range(24),
        tags=[["train" if number < 16 else "val"] for number in range(24)],
        objects=[fo.Detections(detections=objects(number)) for number in range(24)],
    )
    el.compute_density_maps(dataset, "objects", group_by="tags")
    app.open(dataset, "density")
    expect(app.panel.get_by_text(HOSTILE[0])).to_have_count(2)

    app.drag("Density map", (0.6, 0.05), (0.95, 0.4))
    expect(app.page.locator("[data-cy=entry-counts]")).to_have_text(re.compile("^6 .*patches"))

    app.click("Map of cat")
    app.drag("Map of val", (0.05, 0.6), (0.4, 0.95))
    expect(app.page.locator("[data-cy=entry-counts]")).to_have_text(re.compile("^2 "))
    corrected = dataset.match({"number": 22}).first()
    corrected.objects.detections[1].label = "lynx"
    corrected.save()
    app.click("Tag for removal")
    expect(app.page.locator("[data-cy=entry-counts]")).to_have_text(re.compile("^1 "))
    app.settle()
    app.tag_for_removal(1)
    tagged = dataset.select_labels(tags="remove")
    assert tagged.values(["number", "objects.detections.label"]) == ([18], [["cat"]])
    assert dataset.count_sample_tags().keys() == {"train", "val"}
    app.click("Clear")
    app.expect_grid(dataset)
    assert app.page.evaluate("window.hacked") is None
