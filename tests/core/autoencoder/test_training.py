import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from eigenlens.plugin.core.autoencoder import trainer, training
from eigenlens.plugin.core.autoencoder.networks import Network
from eigenlens.plugin.core.autoencoder.training import train_autoencoder
from eigenlens.plugin.core.components.basis import fit_components
from eigenlens.plugin.core.errors import InputError, ResultWarning
from eigenlens.plugin.core.runtime import devices
from eigenlens.plugin.core.runtime.rows import RowFile


class CancelledError(Exception):
    pass


def cancel_at(share):
    def report(stage, done):
        if stage == training.STAGE and done >= share:
            raise CancelledError

    return report


def first_share_trained(images, **options):
    """Train, and say where training began. The first report comes before a checkpoint is read."""
    shares = []
    result = train_autoencoder(
        images, report=lambda stage, done: stage == training.STAGE and shares.append(done), **options
    )
    return result, shares[1]


def same_weights(first, second):
    one, other = first.model.to_arrays(), second.model.to_arrays()
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.fixture
def ticking_clock(monkeypatch):
    """Make each look at the clock take a second."""
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=itertools.count().__next__))


@pytest.mark.parametrize("fault", ["cut off", "underexposed"])
def test_planted_faults_gather_at_one_end(schedule, discs, fault):
    schedule(120)
    images = discs(200)
    planted = [3, 50, 77, 150, 199]
    if fault == "cut off":
        images[planted, :14] = 0
    else:
        images[planted] //= 6

    codes, _ = train_autoencoder(images).model.encode(images)
    order = fit_components(codes, 5).transform(codes).argsort(axis=0).T

    assert any(set(planted) in (set(ranks[:5]), set(ranks[-5:])) for ranks in order)


def test_losses_fall_from_the_mean_images(schedule, discs):
    schedule(100)
    images = discs(80)

    result = train_autoencoder(images)

    trained = (np.delete(images, result.held_out, axis=0) / 255) ** 0.55
    assert result.training_loss[0] == pytest.approx(trained.var(axis=0).mean(), rel=1e-3)
    assert result.held_out_loss[-1] < result.held_out_loss[0] / 2
    assert (result.epochs[0], result.epochs[-1]) == (0, 50)
    assert result.notes == []


def test_held_out_images_do_not_touch_the_model(schedule, discs):
    schedule(15)
    images = discs(50)
    first = train_autoencoder(images)
    images[first.held_out] = 255 - images[first.held_out]

    assert len(set(first.held_out)) == 10
    assert same_weights(first, train_autoencoder(images))


def test_a_seed_gives_one_model_from_memory_or_from_a_file(schedule, discs):
    schedule(15)
    images = discs(50)
    rows = RowFile(images.shape[1:], np.uint8)
    rows.append(images)

    first = train_autoencoder(images, seed=1)

    assert same_weights(first, train_autoencoder(rows, seed=1))
    assert not same_weights(first, train_autoencoder(images, seed=2))


def test_a_batch_in_parts_learns_what_the_whole_does(schedule, discs, monkeypatch):
    schedule(20)
    monkeypatch.setattr(trainer, "fastest_dtype", lambda device: torch.float32)
    whole = train_autoencoder(discs(40), device="cpu")
    monkeypatch.setattr(trainer, "pass_length", lambda images, device: 3)

    parts = train_autoencoder(discs(40), device="cpu")

    np.testing.assert_allclose(parts.training_loss, whole.training_loss, rtol=0.01)


def test_float16_trains_with_a_scaled_loss(schedule, discs, monkeypatch):
    schedule(25)
    monkeypatch.setattr(trainer, "fastest_dtype", lambda device: torch.float16)

    loss = train_autoencoder(discs(4), device="cpu").training_loss

    assert loss[-1] < 0.9 * loss[0]


def test_torchs_settings_are_left_alone(schedule, discs, monkeypatch):
    schedule(12)
    monkeypatch.setattr(devices, "core_count", lambda: 1)
    generator, threads = torch.get_rng_state(), torch.get_num_threads()
    seen = set()

    result = train_autoencoder(discs(10), report=lambda stage, done: seen.add(torch.get_num_threads()))
    result.model.encode(discs(10))

    assert 1 in seen
    assert torch.equal(torch.get_rng_state(), generator)
    assert torch.get_num_threads() == threads


def test_it_trains_where_the_caller_has_switched_gradients_off(schedule, discs):
    schedule(12)
    expected = train_autoencoder(discs(10))

    with torch.inference_mode():
        assert same_weights(train_autoencoder(discs(10)), expected)


@pytest.mark.parametrize(
    "kind", ["three images", "pure noise", "faint noise on a still scene", "one odd image"]
)
def test_hard_data_is_not_taken_for_divergence(schedule, discs, kind):
    schedule(150)
    rng = np.random.default_rng(0)
    images = {
        "three images": discs(3),
        "pure noise": rng.integers(0, 256, (300, 32, 32, 1), np.uint8),
        "faint noise on a still scene": discs(1) + rng.integers(0, 3, (60, 32, 32, 1), np.uint8),
        "one odd image": np.concatenate([np.zeros((59, 32, 32, 1), np.uint8), discs(1)]),
    }[kind]

    loss = train_autoencoder(images).training_loss

    assert loss[-1] < loss[0]


@pytest.mark.parametrize(
    ("learning_rate", "message"), [(1e12, "diverged"), (0.0, "no better than the mean image")]
)
def test_failed_training_gives_no_model_and_no_checkpoint(
    schedule, discs, tmp_path, monkeypatch, learning_rate, message
):
    schedule(15, learning_rate=learning_rate)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)

    with pytest.raises(InputError, match=message):
        train_autoencoder(discs(10), checkpoint_dir=tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_cancelled_run_resumes_to_the_very_same_model(schedule, discs, tmp_path, preset):
    schedule(12, batch_size=8)
    images = discs(40)
    with pytest.raises(CancelledError):
        train_autoencoder(images, preset, device="cpu", checkpoint_dir=tmp_path, report=cancel_at(0.5))

    resumed, began = first_share_trained(images, preset=preset, device="cpu", checkpoint_dir=tmp_path)

    straight = train_autoencoder(images, preset, device="cpu")
    assert began == 0.5
    assert same_weights(resumed, straight)
    np.testing.assert_array_equal(resumed.held_out_loss, straight.held_out_loss)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("change", ["a pixel", "the seed", "a damaged file"])
def test_only_the_same_training_resumes(schedule, discs, tmp_path, change):
    schedule(12)
    images = discs(10)
    with pytest.raises(CancelledError):
        train_autoencoder(images, checkpoint_dir=tmp_path, report=cancel_at(0.5))
    (file,) = tmp_path.iterdir()
    if change == "a pixel":
        images[-1, -1, -1] += 1
    elif change == "a damaged file":
        file.write_bytes(file.read_bytes()[:5000])

    _, began = first_share_trained(images, seed=int(change == "the seed"), checkpoint_dir=tmp_path)

    assert began < 0.5


@pytest.mark.usefixtures("ticking_clock")
def test_the_budget_stops_training_and_a_second_call_finishes_it(schedule, discs, tmp_path):
    schedule(30)

    stopped = train_autoencoder(discs(10), max_seconds=50, checkpoint_dir=tmp_path)
    finished, began = first_share_trained(discs(10), max_seconds=1000, checkpoint_dir=tmp_path)

    assert "time budget of 50 s" in stopped.notes[-1]
    assert began == stopped.epochs[-1] / 30
    assert finished.epochs[-1] == 30
    assert list(tmp_path.iterdir()) == []


def test_a_pause_uses_none_of_the_budget(schedule, discs, monkeypatch):
    schedule(20)
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def pause(stage, done):
        clock.now += 1000

    assert train_autoencoder(discs(10), max_seconds=50, report=pause).epochs[-1] == 20


def test_a_budget_too_short_to_learn_says_so(discs):
    with pytest.raises(InputError, match="Raise max_seconds"):
        train_autoencoder(discs(10), max_seconds=1e-9)


def test_training_goes_on_where_no_checkpoint_can_be_saved(schedule, discs, tmp_path, monkeypatch):
    schedule(12)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    (tmp_path / "taken").touch()

    with pytest.warns(ResultWarning, match="cannot resume"):
        result = train_autoencoder(discs(10), checkpoint_dir=tmp_path / "taken")

    assert result.epochs[-1] == 12


def test_running_out_of_memory_is_explained(discs, monkeypatch):
    monkeypatch.setattr(Network, "encode", lambda network, tones: torch.empty(1 << 60, dtype=torch.uint8))

    with pytest.raises(InputError, match="out of memory on cpu"):
        train_autoencoder(discs(10), device="cpu")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "slow"}, "'fast' or 'paper'"),
        ({"device": "cuda:99"}, "'cuda:99' is not available"),
        ({"device": "gpu"}, "'gpu' is not available"),
        ({"max_seconds": 0}, "max_seconds=0"),
        ({"seed": -1}, "seed=-1"),
        ({"images": np.zeros((2, 8, 8, 1), np.uint8)}, "3 images or more"),
        ({"images": np.full((9, 8, 8, 1), 77, np.uint8)}, "identical"),
        ({"images": np.zeros((9, 8, 8, 1))}, "float64"),
        ({"images": np.zeros((9, 8, 8), np.uint8)}, r"\(9, 8, 8\)"),
    ],
)
def test_bad_input_is_refused(discs, options, message):
    with pytest.raises(InputError, match=message):
        train_autoencoder(**{"images": discs(10)} | options)
