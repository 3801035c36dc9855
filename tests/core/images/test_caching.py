"""What is read never depends on what the cache holds."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from eigenlens.plugin.core.edge_cases import networks
from eigenlens.plugin.core.edge_cases.features import read_features
from eigenlens.plugin.core.images import Encoder, ImageReader, IntensityScale, Source, decoding
from eigenlens.plugin.core.runtime.cache import clear_cache
from eigenlens.plugin.core.runtime.progress import silent
from support.decoding import read_thumbnails, save, save_tiff, sources

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(scope="module")
def large(photo):
    return np.array(Image.fromarray(photo).resize((1250, 1700)))


@pytest.fixture
def decoded(monkeypatch):
    """A list that grows whenever a file is decoded."""
    calls, to_levels = [], decoding.to_levels
    monkeypatch.setattr(decoding, "to_levels", lambda *given: calls.append(1) or to_levels(*given))
    return calls


def test_a_large_file_is_decoded_once_for_any_small_size(tmp_path, large, decoded, monkeypatch):
    deep = save_tiff(tmp_path / "c.tif", np.stack([large[..., 0].astype(np.uint16) * 16] * 2))
    files = sources([save(tmp_path / "a.jpg", large), save(tmp_path / "b.bmp", large), deep])
    read_thumbnails(files, (64, 64))
    decoded.clear()

    warm = read_thumbnails(files, (40, 40))

    assert not decoded
    monkeypatch.setenv("EIGENLENS_CACHE_GB", "0")
    cold = read_thumbnails(files, (40, 40))
    assert len(decoded) == 3
    np.testing.assert_array_equal(warm.pixels[:], cold.pixels[:])
    assert (warm.notes, warm.scale) == (cold.notes, cold.scale)
    assert any("first of several pages" in note for note in warm.notes)


def test_a_file_that_changes_is_read_anew_though_its_size_time_and_start_stay(tmp_path, large):
    path = save(tmp_path / "a.bmp", large)
    read_thumbnails(sources([path]), (8, 8))
    before = path.stat()
    edited = large.copy()
    edited[:800] = 0  # A BMP starts with its last row.
    os.utime(save(path, edited), ns=(before.st_atime_ns, before.st_mtime_ns))

    assert read_thumbnails(sources([path]), (8, 8)).pixels[:][0, :3].max() == 0


def test_a_moved_folder_keeps_its_cache(tmp_path, large, decoded):
    (tmp_path / "old").mkdir()
    read_thumbnails(sources([save(tmp_path / "old/a.bmp", large)]), (8, 8))
    read_thumbnails(sources([(tmp_path / "old").rename(tmp_path / "new") / "a.bmp"]), (8, 8))
    assert len(decoded) == 1


def test_another_intensity_scale_is_another_entry(tmp_path, large):
    files = sources([save_tiff(tmp_path / "a.tif", large[..., 0].astype(np.uint16) * 16)])
    bright, dark = (
        read_thumbnails(files, (8, 8), scale=IntensityScale({"uint16": (0, white)})).pixels[:].mean()
        for white in (4095, 8190)
    )
    assert bright == pytest.approx(2 * dark, rel=0.02)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, photo):
    """Whole files, crops of one file, a deep file, and two that fail."""
    folder = tmp_path_factory.mktemp("mixed")
    paths = [save(folder / f"{number}.png", np.roll(photo, 9 * number, axis=0)) for number in range(10)]
    deep = save_tiff(folder / "deep.tif", photo[..., 0].astype(np.uint16) * 16)
    crops = [Source(str(paths[0]), box) for box in [(0, 0, 0.5, 0.5), (2, 2, 1, 1), (0.5, 0.5, 0.5, 0.5)]]
    return [*sources([*paths[:5], folder / "gone.png", deep, *paths[5:]]), *crops]


def encoded(files):
    reader, encoder = ImageReader(files), Encoder("sums", lambda sums: [str(each).encode() for each in sums])
    results = list(reader.encode(lambda picture: picture.pixels.sum(), encoder, (8, 8)))
    return results, reader.skipped, reader.notes, reader.scale


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cached=st.sets(st.integers(0, 14)))
def test_encodings_are_the_same_whichever_were_cached(mixed, decoded, cached):
    clear_cache()
    cold = encoded(mixed)
    clear_cache()
    encoded([mixed[position] for position in sorted(cached)])

    assert encoded(mixed) == cold
    decoded.clear()
    assert encoded(mixed) == cold
    assert not decoded


def test_an_images_features_do_not_depend_on_those_that_it_was_measured_with(mixed, monkeypatch):
    # In float32, torch rounds a lone image differently.
    monkeypatch.setattr(networks, "fastest_dtype", lambda device: networks.torch.float32)
    network = networks.PretrainedNetwork("cpu", silent)
    cold = read_features(ImageReader(mixed), network)
    clear_cache()
    read_features(ImageReader(mixed[3:4]), network)

    warm = read_features(ImageReader(mixed), network)

    np.testing.assert_array_equal(warm.rows[:], cold.rows[:])
    np.testing.assert_array_equal(warm.traits, cold.traits)
