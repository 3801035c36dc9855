import re

from playwright.sync_api import expect

import eigenlens as el
from support.datasets import spoiled_dataset


def test_review_groups_by_mouse_and_keyboard(app, tmp_path):
    dataset = spoiled_dataset(tmp_path)
    run = el.find_edge_cases(dataset)
    first, second = (dataset.match({"edge_group": group}) for group in (1, 2))
    app.open(dataset, "review")

    app.click(re.compile(re.escape(run.groups[0].reason)))
    app.expect_grid(first, ordered=False)
    app.tag_for_removal(len(first))
    dataset.reload()
    assert dataset.match_tags("remove").values("id") == first.values("id")
    assert dataset.distinct("remove_reason") == [run.groups[0].reason]

    app.expect_grid(second, ordered=False)
    app.page.keyboard.press("k")
    expect(app.panel).to_contain_text(f"{len(second)} kept")
    app.page.keyboard.press("u")
    expect(app.panel).not_to_contain_text("kept")
    assert dataset.count_sample_tags() == {"remove": len(first)}
