from eigenlens.plugin.analyses.metadata.associations import Association, varied


def test_a_field_with_many_values_crowds_out_no_other_but_fills_spare_places():
    paths = ["patient"] * 50 + ["site"] * 2
    ranked = [Association("cat", path, "", 9, 1, 1 - at / 100, {}) for at, path in enumerate(paths)]

    assert varied(ranked, 20) == ranked[:18] + ranked[50:]
    assert varied([], 20) == []
