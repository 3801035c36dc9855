"""The report, opened as a file with no server behind it."""

import pytest

import eigenlens as el
from support.datasets import HOSTILE


@pytest.mark.parametrize("thumbnails", [True, False])
def test_a_report_draws_itself_from_a_file_and_asks_for_nothing(served, dataset, tmp_path, thumbnails):
    el.compute_eigenimages(dataset, n_components=2, size=8).name_component("pixel_pc_01", HOSTILE[0])
    el.compute_density_maps(dataset, "objects")
    el.compute_mean_images(dataset, size=8)
    el.compute_signals(dataset)
    el.compare(dataset, "parity=odd", size=8)
    el.tag_for_removal(dataset.limit(3), reason=HOSTILE[0])
    address = el.report(dataset, tmp_path / "report.html", thumbnails=thumbnails).as_uri()
    browser = served[1].browser
    requests, complaints = [], []

    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(address)

        figures = page.locator("figure:has(> script)").all()
        assert len(figures) >= 6
        for figure in figures:
            figure.locator(".main-svg").first.wait_for()
            assert figure.locator(".trace, image").count() > 0
        page.get_by_role("link", name="Run mean").click()
        means = page.locator("section:target figure").first
        assert means.locator(".textpoint").all_text_contents() == ["even40", "odd40"]
        assert means.locator("svg image").count() == 2
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert (bool(widths), all(widths)) == (thumbnails, True)
        assert page.get_by_role("cell", name=HOSTILE[0], exact=True).is_visible()
        assert page.get_by_text("could not be drawn").count() == 0
        assert page.evaluate("window.hacked") is None

    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]
    assert complaints == []
