from playwright.sync_api import expect

import eigenlens as el
from support.comparing import two_batches
from support.datasets import HOSTILE


def test_compare_a_tag_with_the_rest_then_click_a_finding(app, tmp_path):
    dataset = two_batches(tmp_path, gain=0.6, shift=0.3, tags=("old", HOSTILE[0]))
    app.open(dataset, "compare")

    app.click("Compare two subsets")
    form = app.page.locator("[data-cy=operators-prompt-modal]")
    form.get_by_role("combobox").first.click()
    app.page.get_by_role("option", name=HOSTILE[0]).click()
    form.get_by_role("button", name="Execute").click()
    app.wait_for_job()
    dataset.reload()
    run = el.load_run(dataset, "compare")
    expect(app.panel).to_contain_text(run.verdict)

    for finding in run.findings[:2]:
        app.panel.get_by_text(finding.text).click()
        app.settle()
        app.expect_grid(run.examples(finding))
        expect(app.panel.get_by_role("figure").first).to_be_visible()
    assert app.page.evaluate("window.hacked") is None
