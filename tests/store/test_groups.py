import json
from datetime import date, datetime, timedelta

import fiftyone as fo
import numpy as np
import pytest
from bson import ObjectId
from fiftyone import ViewField as F
from hypothesis import given
from hypothesis import strategies as st

from eigenlens import InputError
from eigenlens.plugin.store.groups import Grouping, groupable_fields, read_groups
from eigenlens.plugin.store.items import list_items
from support.datasets import HOSTILE, dataset_of

N = 24
OWNERS = [ObjectId(), ObjectId()]


@pytest.fixture(scope="module")
def varied():
    def objects(n):
        labels = ["cat", "dog", "cat"][: n % 4]
        poses = ["left", "right", "right"]
        box = [0.1, 0.1, 0.5, 0.5]
        return [fo.Detection(label=a, pose=b, bounding_box=box) for a, b in zip(labels, poses, strict=False)]

    dataset = dataset_of(
        [f"/images/{n}.png" for n in range(N)],
        tags=[["a", "b"][: n % 3] for n in range(N)],
        kind=[fo.Classification(label=HOSTILE[n % 4]) for n in range(N)],
        objects=[fo.Detections(detections=objects(n)) for n in range(N)],
        flag=[n < 6 for n in range(N)],
        weight=[n / 7 for n in range(N - 3)] + [None, float("nan"), float("inf")],
        day=[date(2020, 1, 1 + n % 2) for n in range(N)],
        time=[datetime(2020, 1, 1) + timedelta(hours=n) for n in range(N - 1)] + [None],
        vector=[np.ones(3)] * N,
    )
    dataset.add_sample_field("owner_id", fo.ObjectIdField)
    dataset.set_values("owner_id", [OWNERS[n % 2] for n in range(N)])
    return dataset


def counted(samples, paths, patches_field=None, **options):
    """Count each group, after checking that its stored query and `assign` find the same items."""
    items = list_items(samples, patches_field)
    groups = read_groups(samples, items, paths, **options)
    stored = Grouping.from_json(json.loads(json.dumps(groups.grouping.to_json(), allow_nan=False)))
    rows, again = items.target.rows_of(samples), stored.assign(samples, items)
    for group, members in enumerate(groups.members):
        assert again.members[group].tolist() == members.tolist()
        if query := stored.query(group, items.target):
            assert rows.match(json.loads(json.dumps(query))).values("_id") == [
                items.ids[at] for at in members
            ]
    return dict(zip(groups.names, groups.counts, strict=True))


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("tags", {"a": 16, "b": 8}),
        ("kind", dict.fromkeys(HOSTILE, 6)),
        ("kind.label", dict.fromkeys(HOSTILE, 6)),
        ("objects", {"cat": 18, "dog": 12}),
        ("objects.label", {"cat": 18, "dog": 12}),
        ("objects.detections.pose", {"left": 18, "right": 12}),
        ("flag", {"False": 18, "True": 6}),
        ("owner_id", dict.fromkeys(map(str, OWNERS), 12)),
        ("weight", {"0 to 0.857": 7, "1 to 1.86": 7, "2 to 2.86": 7}),
        ("day", {"2020-01-01": 12, "2020-01-02": 12}),
        (["tags", "flag"], {"a, flag False": 12, "a, flag True": 4, "b, flag False": 6, "b, flag True": 2}),
    ],
)
def test_samples_are_grouped(varied, paths, expected):
    assert counted(varied, paths, bins=3) == expected


def test_times_are_binned(varied):
    assert counted(varied, "time", bins=2) == {
        "2020-01-01 00:00 to 2020-01-01 10:00": 11,
        "2020-01-01 11:00 to 2020-01-01 22:00": 12,
    }


@pytest.mark.parametrize("as_patches", [False, True])
def test_crops_are_grouped_by_their_own_and_their_samples_fields(varied, as_patches):
    samples = varied.to_patches("objects") if as_patches else varied
    assert counted(samples, ["objects", "pose"], "objects") == {
        "cat, left": 18,
        "cat, right": 6,
        "dog, right": 12,
    }
    assert counted(samples, "flag", "objects") == {"False": 29, "True": 7}


def test_the_view_is_respected(varied):
    assert counted(varied.filter_labels("objects", F("label") == "dog"), "objects") == {"dog": 12}


def test_new_items_join_the_outer_bins_but_no_unknown_class(varied):
    first = varied.limit(2)
    items, few = list_items(varied), list_items(first)
    assert read_groups(first, few, "kind").grouping.assign(varied, items).counts.sum() == 12
    assert read_groups(first, few, "time").grouping.assign(varied, items).counts.tolist() == [1, 22]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing", "does not exist.*kind, objects, tags"),
        ("kind.$x", "does not exist"),
        ("vector", "holds no classes"),
        ("objects.detections.bounding_box", "holds no classes"),
        ("kind.absent", "Nothing here has a value"),
        ("filepath", "24 groups, and the limit is 20"),
    ],
)
def test_unsuitable_fields_are_refused(varied, path, message):
    with pytest.raises(InputError, match=message):
        read_groups(varied, list_items(varied), path, most_groups=20)


def test_forms_are_offered_labels_first_and_nothing_unsuitable(varied):
    offered = groupable_fields(varied)
    assert offered[:3] == ["kind", "objects", "tags"]
    assert {"flag", "weight", "time", "owner_id"} < set(offered)
    assert not {"id", "filepath", "vector", "kind.label"} & set(offered)


@given(kept=st.sets(st.integers(0, N - 1)))
def test_groups_follow_the_items_that_are_kept(varied, kept):
    kept = sorted(kept)
    groups = read_groups(varied, list_items(varied), "tags").take(np.array(kept, int))
    assert groups.smallest_of_each(len(kept)).tolist() == [
        n % 3 - 1 if n % 3 < 2 else int(groups.counts[1] < groups.counts[0]) for n in kept
    ]
