import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from eigenlens.plugin.core.edge_cases.index import ID, Index
from eigenlens.plugin.core.edge_cases.kinds import LOOK


def index_of(ids, seed=0):
    rng = np.random.default_rng(seed)
    arrays = {
        "index.ids": np.frombuffer(b"".join(ids), ID),
        "index.scores": np.full(len(ids), seed, np.float32),
        "index.groups": rng.choice([-1, 0, 1], len(ids), p=[0.9, 0.05, 0.05]).astype(np.int8),
        "index.descriptors": rng.integers(-127, 128, (len(ids), 8), np.int8),
    }
    return Index.from_arrays(arrays)


def numbered(count):
    return index_of([number.to_bytes(12) for number in range(count)])


def test_similar_ranks_the_others_by_cosine():
    index = numbered(300)
    cosines = cosine_similarity(index.descriptors[[4, 9]], index.descriptors).mean(axis=0)
    expected = [at for at in np.argsort(-cosines) if at not in (4, 9)]

    assert index.similar(np.array([4, 9]), 20).tolist() == expected[:20]
    assert sorted(index.similar(np.array([4, 9]), 1000)) == sorted(expected)


def test_around_lists_the_members_and_then_the_nearest_others():
    index = numbered(1000)
    count = (index.groups == 1).sum()

    positions, likeness = index.around(1, 1, LOOK)

    assert (index.groups[positions] == 1).tolist() == [True] * count + [False] * 3 * count
    assert (np.diff(likeness) <= 0).all()
    assert index.descriptors[positions[-1], 1] >= np.delete(index.descriptors[:, 1], positions).max()


# Few byte values, zero among them, so that ids share their ends and look like padded strings.
ids = st.sets(st.lists(st.sampled_from([0, 1]), min_size=12, max_size=12).map(bytes), max_size=40).map(sorted)


@given(ids, ids, ids)
def test_updating_works_like_a_dictionary(old, new, dropped):
    new, dropped = new + [id_ for id_ in old[::2] if id_ not in new], dropped + old[::3]
    expected = {id_: 0 for id_ in old if id_ not in dropped} | dict.fromkeys(new, 1)

    updated = index_of(old).updated(index_of(new, seed=1), index_of(dropped).ids)

    assert sorted(zip(updated.ids.tolist(), updated.scores, strict=True)) == sorted(expected.items())
