import os
import stat
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eigenlens.plugin.core.errors import InputError
from eigenlens.plugin.core.runtime.cache import Cache, cache_folder, cache_key, cached_bytes, clear_cache

WRITER = """
import itertools, sys
from eigenlens.plugin.core.runtime.cache import Cache, cache_key
for number in itertools.count(int(sys.argv[1]), 2):
    with Cache("pixels") as cache:
        assert cache.get(cache_key(number - 1)) in (None, bytes([(number - 1) % 256]) * 200_000)
        cache.put(cache_key(number), bytes([number % 256]) * 200_000)
    print(number, flush=True)
"""

pytestmark = pytest.mark.usefixtures("empty_cache")


def put(entries, kind="features"):
    with Cache(kind) as cache:
        for name, value in entries.items():
            cache.put(cache_key(name), value)


def get(name, kind="features"):
    with Cache(kind) as cache:
        return cache.get(cache_key(name))


def test_the_oldest_entries_make_room_within_the_cap(monkeypatch):
    monkeypatch.setenv("EIGENLENS_CACHE_GB", "0.004")
    put({"dear": b"features"})
    for number in range(60):
        put({number: bytes(100_000)}, "pixels")
        assert cached_bytes()["pixels"] <= 2e6

    kept = [number for number in range(60) if get(number, "pixels")]
    assert kept == list(range(60 - len(kept), 60))
    assert len(kept) >= 15
    assert get("dear") == b"features"


def test_a_cap_of_zero_writes_nothing_and_nonsense_is_refused(monkeypatch, empty_cache):
    monkeypatch.setenv("EIGENLENS_CACHE_GB", "0")
    put({"a": b"1"})
    assert not empty_cache.exists()
    monkeypatch.setenv("EIGENLENS_CACHE_GB", "4 GB")
    with pytest.raises(InputError, match="Give a number"):
        get("a")


def test_only_its_owner_can_read_it(empty_cache):
    former = os.umask(0)
    try:
        put({"a": b"1"})
    finally:
        os.umask(former)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [empty_cache, *empty_cache.rglob("*")]}
    assert modes == {0o700, 0o600}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 999), damaged_bytes=st.integers(1, 3000), is_cut=st.booleans())
def test_damage_gives_a_miss_and_never_another_value(empty_cache, seed, damaged_bytes, is_cut):
    clear_cache()
    rng = np.random.default_rng(seed)
    entries = {number: rng.bytes(3000) for number in range(30)}
    put(entries)
    path = empty_cache / "measurements/features.sqlite"
    content = np.frombuffer(path.read_bytes(), np.uint8).copy()
    content[rng.integers(len(content), size=damaged_bytes)] = rng.integers(256, size=damaged_bytes)
    path.write_bytes(content[: rng.integers(len(content)) if is_cut else None].tobytes())

    assert all(get(name) in (None, value) for name, value in entries.items())
    for _ in range(2):  # The first may only find the damage.
        put({"new": b"value"})
    assert get("new") == b"value"


def test_a_folder_that_cannot_be_written_is_no_error(empty_cache):
    empty_cache.touch()
    put({"a": b"1"})
    assert get("a") is None


def test_two_processes_share_it_and_may_be_killed_at_any_time(monkeypatch):
    monkeypatch.setenv("EIGENLENS_CACHE_GB", "0.2")
    for start in (0, 10_000, 20_000):
        command = [sys.executable, "-c", WRITER]
        writers = [subprocess.Popen([*command, str(start + odd)], stdout=subprocess.PIPE) for odd in (0, 1)]
        written = [int(writer.stdout.readline()) for writer in writers for _ in range(5)]
        time.sleep(0.02)
        for writer in writers:
            assert writer.poll() is None
            writer.kill()
            written += map(int, writer.communicate()[0].split())
        found = {number: get(number, "pixels") for number in written}
        assert all(value in (None, bytes([number % 256]) * 200_000) for number, value in found.items())
        assert found[max(written)] is not None


def test_clearing_spares_what_is_not_the_caches():
    put({"a": b"1"})
    others = [cache_folder(folder) / "model.npz" for folder in ("checkpoints", "frames", "mongodb")]
    for path in [*others, cache_folder("checkpoints") / f"autoencoder-{'a' * 32}.npz"]:
        path.write_bytes(b"1")

    clear_cache()

    assert not any(cached_bytes().values())
    assert all(path.exists() for path in others)
