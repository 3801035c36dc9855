import json
from collections import Counter
from datetime import date, datetime, timedelta

import fiftyone as fo
import numpy as np
import pytest
from fiftyone import ViewField as F

from eigenlens.plugin.store.columns import Rows, filled_columns, list_columns, sample_values
from eigenlens.plugin.store.distributions import cross_counts, distribution
from support.datasets import HOSTILE, dataset_of

COUNT = 120


@pytest.fixture(scope="module")
def varied():
    """Fields of every kind, with gaps."""
    rng, numbers = np.random.default_rng(0), range(COUNT)
    boxes = [
        [fo.Detection(label=name, tags=[name]) for name in rng.choice(HOSTILE, n % 4).tolist()]
        for n in numbers
    ]
    dataset = dataset_of(
        [f"/nowhere/{n}.png" for n in numbers],
        score=[*(rng.integers(0, 30, COUNT - 4) / 10).tolist(), None, np.nan, np.inf, -np.inf],
        number=numbers,
        depth=[(8, 16, None)[n % 3] for n in numbers],
        constant=[0.1] * COUNT,
        name=[f"name {n % 40}" for n in numbers],
        flag=[n % 3 == 0 for n in numbers],
        taken=[datetime(1969, 6, 1) + timedelta(days=9 * n) if n % 10 != 9 else None for n in numbers],
        day=[date(2020, 1, 1 + n % 28) for n in numbers],
        tags=[HOSTILE[: n % 3] for n in numbers],
        objects=[fo.Detections(detections=found) if n % 8 != 4 else None for n, found in enumerate(boxes)],
    )
    yield dataset
    dataset.delete()


def counted(samples, path):
    return distribution(Rows.of(samples), next(c for c in list_columns(samples) if c.path == path))


def matched(samples, query):
    return len(samples.match(json.loads(json.dumps(query, allow_nan=False))))


@pytest.mark.parametrize(
    "path", ["score", "number", "depth", "constant", "name", "flag", "taken", "day", "tags", "objects"]
)
def test_every_bar_holds_what_its_query_finds(varied, path):
    values = counted(varied, path)

    assert values.counts.tolist() == [matched(varied, values.query([at])) for at in range(len(values.counts))]
    assert values.missing == matched(varied, values.missing_query())
    if not values.split.attribute.is_list and not values.unlisted:
        assert values.counts.sum() + values.missing == COUNT


def test_numbers_are_counted_as_numpy_does(varied):
    values, scores = counted(varied, "score"), np.array(varied.values("score"), float)

    expected, _ = np.histogram(scores[np.isfinite(scores)], [float(tick) for tick in values.ticks])
    assert (values.counts.tolist(), values.missing) == (expected.tolist(), 4)


@pytest.mark.parametrize("path", ["objects", "objects.detections.tags"])
def test_a_sample_counts_once_for_each_class_that_it_has(varied, path):
    values = counted(varied, path)

    expected = Counter(
        name for names in varied.values("objects.detections.label") for name in set(names or [])
    )
    assert dict(zip(values.split.names, values.counts, strict=True)) == expected


def test_rare_values_are_left_out_and_few_integers_keep_their_order(varied):
    assert (len(counted(varied, "name").counts), counted(varied, "name").unlisted) == (24, 16)
    assert counted(varied, "depth").split.names == ["8", "16"]


def test_views_and_patches_count_what_they_show(varied):
    view = varied.filter_labels("objects", F("label") != HOSTILE[0]).skip(30)
    values = counted(view.to_patches("objects"), "objects")

    assert dict(zip(values.split.names, values.counts, strict=True)) == view.count_values(
        "objects.detections.label"
    )


def test_each_cell_of_a_split_holds_what_its_queries_find(varied):
    tags, classes = counted(varied, "tags"), counted(varied, "objects")

    expected = [
        [matched(varied, {"$and": [tags.query([tag]), classes.query([at])]}) for at in range(4)]
        for tag in range(2)
    ]
    assert cross_counts(Rows.of(varied), tags.split, classes.split).tolist() == expected


def test_only_fields_with_a_value_are_filled(dataset):
    dataset.add_sample_field("rare", fo.FloatField)
    dataset.skip(79).set_values("rare", [1.0])

    filled = {column.path for column in filled_columns(Rows.of(dataset), list_columns(dataset))}

    assert filled == {"parity", "objects", "number", "created_at", "rare"}


def test_rows_are_equal_until_something_changes(dataset):
    seen = {Rows.of(dataset), Rows.of(dataset), Rows.of(dataset.limit(5))}
    changes = [
        lambda: dataset.limit(1).tag_samples("new"),
        lambda: dataset.delete_samples(dataset.skip(3).first()),
        lambda: dataset.clear_sample_field("number"),
    ]
    for change in changes:
        change()
        seen.add(Rows.of(dataset))

    assert len(seen) == 5


def test_a_sample_of_rows_is_even_and_repeatable(varied):
    number = [column.attribute for column in list_columns(varied) if column.path == "number"]

    [first], [second] = (sample_values(Rows.of(varied), number, most=60) for _ in range(2))

    assert first == second
    assert 30 < len(first) < 90
