from fiftyone import ViewField as F
from playwright.sync_api import expect

import eigenlens as el
from support.datasets import HOSTILE


def click_bar(app, plot, position, text):
    """Click a bar until the panel says `text`. The App loses a click while it redraws a new plot."""
    bar = app.panel.get_by_role("figure", name=plot, exact=True).locator(".bars .point").nth(position)

    def clicked():
        bar.evaluate("element => element.scrollIntoView({block: 'center'})")
        bar.hover(force=True)
        app.page.wait_for_timeout(700)
        bar.click(force=True)
        app.settle()
        return app.panel.get_by_text(f"Grid: {text}", exact=True).is_visible()

    app.until(clicked)


def test_a_bar_a_drag_and_an_association_filter_the_grid(app, dataset):
    dataset.set_values("site", [HOSTILE[number % 2] for number in range(80)])
    app.open(dataset, "metadata")

    click_bar(app, "number", 3, "number: 6 to 8")
    app.expect_grid(dataset.match(F("number").is_in([6, 7])))

    app.drag("number", (0.51, 0.5), (0.74, 0.5))
    app.expect_grid(dataset.skip(40).limit(20))

    app.choose("Split by", "site")
    click_bar(app, "number", 40 + 5, f"number: 10 to 12, site: {HOSTILE[1]}")
    app.expect_grid(dataset.match(F("number") == 11))

    app.click("Associations")
    app.panel.get_by_text(f"site: {HOSTILE[0]}").click()
    app.expect_grid(dataset.match(F("number") % 2 == 0))
    app.tag_for_removal(40)
    assert dataset.match_tags("remove").distinct("parity.label") == ["even"]
    assert app.page.evaluate("window.hacked") is None


def test_the_report_opens_with_the_network_off(app, dataset, tmp_path):
    dataset.set_values("tags", [[f"</script>{HOSTILE[0]}"]] * 80)
    el.compute_eigenimages(dataset, n_components=2, size=8)
    el.tag_for_removal(dataset.limit(3), reason=HOSTILE[0])
    address = el.report(dataset, tmp_path / "report.html").as_uri()
    page, requests, complaints = app.page, [], []
    page.route("http*://**", lambda route: route.abort())
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))

    page.goto(address)

    expect(page.locator(".js-plotly-plot")).to_have_count(6)
    expect(page.locator(".js-plotly-plot image")).to_have_count(4)
    expect(page.get_by_role("cell", name=HOSTILE[0], exact=True)).to_be_visible()
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 3 + 4 * 6
    assert (requests, complaints, page.evaluate("window.hacked")) == ([address], [], None)
