from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.images import (
    ImageReader,
    Request,
    decoding,
    read_alone,
    read_together,
    thumbnails_of,
)
from support.decoding import save, sources


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Each file's pixels give its position. The fourth is missing."""
    folder = tmp_path_factory.mktemp("files")
    paths = [save(folder / f"{number}.png", np.full((4, 4), number, np.uint8)) for number in range(12)]
    paths[3].unlink()
    return sources(paths)


def levels(files, batch_size, only=None):
    reader, batches = ImageReader(files), []
    only = None if only is None else np.array(sorted(only), int)
    yield Request(reader, lambda picture: int(picture.pixels.max()), batches.append, batch_size, only=only)
    return batches


@given(
    st.lists(st.tuples(st.integers(1, 5), st.none() | st.sets(st.integers(0, 11), min_size=1)), max_size=4)
)
def test_work_gets_the_same_batches_together_as_alone(files, wishes):
    works = {number: levels(files, *wish) for number, wish in enumerate(wishes)}
    together = dict(read_together(works))
    for number, (batch_size, only) in enumerate(wishes):
        wanted = [at for at in sorted(only or range(12)) if at != 3]
        expected = [wanted[start : start + batch_size] for start in range(0, len(wanted), batch_size)]
        assert together[number] == read_alone(levels(files, batch_size, only)) == expected


def test_requests_for_the_same_files_share_a_pass_and_a_refusal_stops_no_other(files, monkeypatch):
    def refusing():
        yield from levels(files, 1)
        raise InputError("No.")

    opened, read_head = Counter(), decoding.read_head
    monkeypatch.setattr(decoding, "read_head", lambda path: opened.update([path]) or read_head(path))
    works = {
        "some": levels(files, 9, {1, 2}),
        "no": refusing(),
        "all": levels(files, 99),
        "own": levels(files[:1], 1),
    }

    results = dict(read_together(works))

    assert [opened[source.path] for source in files] == [2] + [1] * 11
    assert (results["some"], str(results["no"]), results["own"]) == ([[1, 2]], "No.", [[0]])


def test_a_jpeg_that_is_decoded_finely_for_others_gives_its_own_thumbnail(pack):
    photos = sources(sorted(pack("flowers").rglob("*.jpg"))[::10])
    alone = read_alone(thumbnails_of(ImageReader(photos), (20, 20)))[:]
    works = {
        "small": thumbnails_of(ImageReader(photos), (20, 20)),
        "large": thumbnails_of(ImageReader(photos), (300, 300)),
    }
    assert np.abs(dict(read_together(works))["small"][:] - alone.astype(int)).mean() < 1


def test_an_exact_request_gets_its_own_decoding_even_after_another_was_halved_to_that_size(tmp_path):
    photo = sources(
        [save(tmp_path / "a.jpg", np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8))]
    )

    def pixels(min_size, exactly=False):
        kept = []
        yield Request(
            ImageReader(photo), lambda picture: picture.pixels, kept.extend, 1, min_size, exactly=exactly
        )
        return kept[0]

    works = {"full": pixels(None), "halved": pixels((20, 20)), "exact": pixels((10, 10), exactly=True)}
    np.testing.assert_array_equal(dict(read_together(works))["exact"], read_alone(pixels((10, 10))))
