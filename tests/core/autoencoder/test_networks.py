import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eigenlens.plugin.core.autoencoder.networks import Network
from eigenlens.plugin.core.autoencoder.presets import PRESETS
from eigenlens.plugin.core.runtime.devices import to_tensor


def untrained(preset, images):
    network = Network(PRESETS[preset].architecture(images.shape[1:]))
    network.initialize(images, seed=0)
    return network, to_tensor(images, torch.device("cpu")) ** network.architecture.exponent


@given(st.sampled_from(list(PRESETS)), st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 3]))
def test_an_untrained_network_answers_with_the_mean_image_at_any_size(preset, height, width, channels):
    images = np.random.default_rng(0).integers(0, 256, (2, height, width, channels), np.uint8)
    network, tones = untrained(preset, images)

    with torch.no_grad():
        codes = network.encode(tones)

        assert codes.shape[1:] == network.architecture.code_shape
        torch.testing.assert_close(network.decode(codes), tones.mean(0).expand_as(tones))


@pytest.mark.parametrize(("height", "width"), [(50, 61), (5, 9)])
def test_images_are_padded_by_reflection(discs, height, width):
    network, tones = untrained("paper", discs(2, height, width))
    network.encoder = torch.nn.Identity()

    padded = network.encode(tones).numpy()

    margins = ((0, 0), (0, 0), (0, 64 - height), (0, 64 - width))
    np.testing.assert_array_equal(padded, np.pad(padded[..., :height, :width], margins, mode="reflect"))


def test_the_paper_encoder_is_the_papers_written_out_plainly():
    network, tones = untrained("paper", np.random.default_rng(0).integers(0, 256, (2, 128, 128, 1), np.uint8))
    kernels = iter([weight for weight in network.encoder.parameters() if weight.ndim == 4])
    functional = torch.nn.functional

    def convolve(features, stride=1):
        return functional.instance_norm(functional.conv2d(features, next(kernels), None, stride, 1)).relu()

    features = convolve((tones - tones.mean()) / tones.std(correction=0))
    for _level in range(5):
        features = convolve(features, stride=2)
        for _block in range(2):
            features = features + convolve(convolve(features))

    torch.testing.assert_close(network.encode(tones), features, atol=0.02, rtol=0)
