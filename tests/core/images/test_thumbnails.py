import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from eigenlens.plugin.core.images import resize
from support.decoding import errors, read_thumbnails, save, sources


def resampling_matrix(old, new):
    """Area averaging or linear interpolation along one axis, written out."""
    if new <= old:
        return np.eye(old).repeat(new, axis=0).reshape(new, old, old).mean(axis=1)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    return np.stack([np.interp(centres, np.arange(old), unit) for unit in np.eye(old)], axis=1)


@given(sides=st.tuples(*[st.integers(1, 40)] * 4), channels=st.sampled_from([1, 3]))
def test_resizing_averages_areas_and_interpolates_linearly(sides, channels):
    old_height, old_width, height, width = sides
    pixels = np.random.default_rng(0).integers(0, 256, (old_height, old_width, channels), np.uint8)
    rows, columns = resampling_matrix(old_height, height), resampling_matrix(old_width, width)

    resized = resize(pixels, (height, width))

    assert resized.shape == (height, width, channels)
    assert errors(resized, np.einsum("ab,bdc,ed->aec", rows, pixels, columns, optimize=True)).max() <= 1.5


def test_grey_in_three_channels_is_grey(tmp_path, grey):
    names = ["a.png", "a.jpg", "a.webp", "a.avif", "a.gif"]
    paths = [save(tmp_path / "grey.png", grey), *(save(tmp_path / name, grey, "RGB") for name in names)]

    pixels = read_thumbnails(sources(paths), (32, 24)).pixels

    assert pixels.shape == (6, 32, 24, 1)
    assert np.array_equal(pixels[:1], pixels[1:2])
    assert max(errors(image, pixels[:1][0]).mean() for image in pixels[:]) < 2


@pytest.mark.parametrize("position", [0, 3, 6])
def test_one_small_patch_of_colour_keeps_three_channels(tmp_path, grey, position):
    marked = np.dstack([grey] * 3)
    marked[:4, :4] = (255, 0, 0)
    paths = [save(tmp_path / "grey.png", grey)] * 6
    paths.insert(position, save(tmp_path / "marked.png", marked))
    size = (700, 700)  # Two to a batch.

    pixels = read_thumbnails(sources(paths), size).pixels[:]

    assert pixels.shape == (7, *size, 3)
    assert pixels[position, 0, 0].tolist() == [255, 0, 0]
    assert (np.delete(pixels, position, axis=0) == resize(grey[..., None], size)).all()


def test_channels_can_be_forced(tmp_path, photo, grey):
    colour, plain = sources([save(tmp_path / "colour.png", photo), save(tmp_path / "grey.png", grey)])

    as_grey = read_thumbnails([colour], grey.shape, channels=1).pixels[:][0]
    as_colour = read_thumbnails([plain], grey.shape, channels=3).pixels[:][0]

    assert errors(as_grey, np.array(Image.fromarray(photo).convert("L"))).max() <= 1
    assert np.array_equal(as_colour, np.dstack([grey] * 3))


# At odd sizes the reduced image also shifts, by up to half of one of its pixels.
@pytest.mark.parametrize(("height", "width", "allowed"), [(512, 448, 1.5), (509, 443, 3)])
def test_reduced_decoding_of_a_photo_costs_little(tmp_path, height, width, allowed):
    save(tmp_path / "a.jpg", data.astronaut()[:height, :width])
    Image.open(tmp_path / "a.jpg").save(tmp_path / "a.bmp")

    reduced, full = read_thumbnails(sources([tmp_path / "a.jpg", tmp_path / "a.bmp"]), (40, 40)).pixels[:]

    assert errors(reduced, full).mean() < allowed


def test_nothing_readable_gives_no_rows(tmp_path):
    for paths in ([], [tmp_path / "gone.png"]):
        thumbnails = read_thumbnails(sources(paths), (4, 5))

        assert thumbnails.pixels.shape == (0, 4, 5, 1)
        assert (thumbnails.kept.tolist(), len(thumbnails.skipped)) == ([], len(paths))
