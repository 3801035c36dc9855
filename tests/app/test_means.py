import fiftyone as fo
from fiftyone import ViewField as F
from playwright.sync_api import expect

from support.datasets import HOSTILE, blobs, dataset_of, write_images


def test_compute_then_click_a_mean_and_a_cluster(app, tmp_path):
    images = blobs(120)
    images[::4, :3, :3] = 255
    labels = [fo.Classification(label=HOSTILE[number % 4]) for number in range(120)]
    dataset = dataset_of(write_images(tmp_path, images), kind=labels)
    app.open(dataset, "means")

    app.click("Compute mean images")
    app.page.get_by_role("button", name="Execute").click()
    app.wait_for_job()
    expect(app.panel).to_contain_text(f"the border alone gives away '{HOSTILE[0]}'")
    dataset.reload()

    group = dataset.match({"kind.label": "$a.b"})
    app.click("Mean of $a.b")
    app.expect_grid(group.sort_by("mean_distance"))
    app.click("Least typical first")
    app.expect_grid(group.sort_by("mean_distance", reverse=True))
    app.click("$a.b #2")
    app.expect_grid(group.match(F("mean_cluster").ends_with("#2")).sort_by("mean_distance", reverse=True))

    app.click("Average the current view")
    expect(app.panel.get_by_role("button", name="Mean of the view")).to_be_visible()
    assert app.page.evaluate("window.hacked") is None
