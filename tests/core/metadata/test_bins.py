from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eigenlens.plugin.core.metadata.bins import MOST_BINS, date_bins, number_bins


def check(bins, low, high):
    assert bins.edges[0] <= low < bins.edges[1]
    assert bins.edges[-2] <= high < bins.edges[-1]
    assert (np.diff(bins.edges) > 0).all()
    assert len(set(bins.ticks)) == len(bins.edges) <= MOST_BINS + 2


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=2), st.booleans())
def test_number_bins_just_cover_their_range(ends, whole):
    bins = number_bins(min(ends), max(ends), whole)

    check(bins, min(ends), max(ends))
    assert not whole or all(edge % 1 == 0 for edge in bins.edges)


@given(st.lists(st.datetimes(), min_size=1, max_size=2))
def test_date_bins_just_cover_their_range(ends):
    milliseconds = [end.replace(microsecond=0, tzinfo=UTC).timestamp() * 1000 for end in ends]

    check(date_bins(min(ends), max(ends)), min(milliseconds), max(milliseconds))


def test_edges_are_round():
    assert number_bins(0.3, 0.61).ticks[:3] == ["0.3", "0.31", "0.32"]
    assert date_bins(datetime(2020, 2, 9), datetime(2021, 5, 1)).names[0] == "2020-02 to 2020-03"
