"""Stale runs, forms that replace runs, and datasets that are not plain images."""

import re

import fiftyone as fo
from playwright.sync_api import expect

import eigenlens as el
from support.datasets import dataset_of
from support.folders import picture, write_video


def test_a_stale_run_says_so_and_refreshes_in_one_click(app, dataset):
    el.compute_mean_images(dataset, "parity", n_clusters=2)
    dataset.match({"parity.label": "even"}).limit(10).set_values("parity.label", ["odd"] * 10)
    app.open(dataset, "means")
    expect(app.panel).to_contain_text("Computed on the whole dataset, 80 samples, with parity.")
    expect(app.panel).to_contain_text("changed in 10 samples")

    app.click("Refresh")
    app.wait_for_job()

    expect(app.panel).not_to_contain_text("out of date")
    run = el.load_run(fo.load_dataset(dataset.name, reload=True), "mean")
    assert (run.counts, run.options["n_clusters"]) == ({"even": 30, "odd": 50}, 2)


def test_a_form_starts_from_its_run_and_passes_over_the_panels_focus(app, dataset):
    el.compute_eigenimages(dataset, n_components=3, size=8)
    app.open(dataset)
    app.drag("Histogram", (0.6, 0.5), (0.99, 0.5))
    expect(app.panel).to_contain_text("Grid: PC 1 from")

    form = app.open_form("Compute eigen-images")
    expect(form).to_contain_text("It works on 80 samples")
    expect(form).to_contain_text("This replaces the run 'pixel_pc'")
    form.get_by_role("button", name="Execute").click()
    app.wait_for_job()

    dataset.reload()
    run = el.load_run(dataset, "pixel_pc")
    assert (run.components.shape, dataset.count("pixel_pc_03")) == ((3, 8, 8, 1), 80)


def test_a_grouped_dataset_shows_the_slice_of_a_run_and_stays_when_its_slice_changes(
    app, dataset, blob_paths
):
    grouped = fo.Dataset()
    for left, right in zip(blob_paths[:40], blob_paths[40:], strict=True):
        group = fo.Group()
        sides = {"left": left, "right": right}
        grouped.add_samples(
            [fo.Sample(path, group=group.element(side)) for side, path in sides.items()], progress=False
        )
    el.compute_eigenimages(grouped.select_group_slices("right"), n_components=2, size=8)
    app.open(dataset)
    app.visit(app.session.server_port, f"/datasets/{grouped.name}", panel=None)

    for side in ("right", "left"):
        app.page.locator("[data-cy=selector-slice]").click()
        app.page.locator(f"[data-cy=selector-result-{side}]").click()
        app.page.wait_for_timeout(1000)
    assert app.session._client._connected

    app.open(grouped)
    expect(app.panel).to_contain_text("Computed on the slice right")
    app.click("Highest first")
    app.expect_grid(grouped.select_group_slices("right").sort_by("pixel_pc_01", reverse=True))


def test_frames_of_videos_are_shown_tagged_and_untagged(app, tmp_path):
    for name in "ab":
        write_video(tmp_path / f"{name}.avi", seconds=4)
    videos = dataset_of(sorted(tmp_path.glob("*.avi")))
    for video in videos:
        video.metadata = fo.VideoMetadata(total_frame_count=10)
        for number in range(1, 11):
            path = tmp_path / f"{video.id}-{number}.png"
            path.write_bytes(picture())
            video.frames[number]["filepath"] = str(path)
        video.save()
    frames = videos.to_frames()
    el.compute_eigenimages(frames, n_components=2, size=8)
    app.open(frames)

    app.drag("Sorted values", (0.01, 0.5), (0.3, 0.5))
    expect(app.panel).to_contain_text("Grid: PC 1 from")
    expect(app.page.locator("[data-cy=entry-counts]")).to_have_text(re.compile(r"^\d "))
    count = int(app.page.locator("[data-cy=entry-counts]").inner_text().split()[0])
    app.tag_for_removal(count)
    videos.reload()
    assert el.without_removed(videos).count("frames") == 20 - count

    app.click(f"Undo tagging {count}")
    assert el.without_removed(videos).count("frames") == 20
