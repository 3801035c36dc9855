import io

import numpy as np
import pytest

from eigenlens.plugin.core.autoencoder.model import Autoencoder
from eigenlens.plugin.core.autoencoder.presets import PRESETS
from eigenlens.plugin.core.autoencoder.training import train_autoencoder
from eigenlens.plugin.core.errors import InputError


@pytest.fixture(params=list(PRESETS))
def trained(request, schedule, discs):
    schedule(12)
    images = discs(10, 30, 45, 3)
    return train_autoencoder(images, request.param, device="cpu").model, images


def test_errors_are_those_of_the_decoded_pictures(trained):
    model, images = trained

    codes, errors = model.encode(images)
    pictures = model.decode(codes[:])

    assert codes.shape == (10, model.code_size)
    assert (pictures.shape, pictures.dtype) == (images.shape, np.uint8)
    np.testing.assert_allclose(errors, np.square(pictures / 255 - images / 255).mean((1, 2, 3)), rtol=0.02)


def test_a_code_does_not_depend_on_its_batch(trained):
    model, images = trained

    together, alone = model.encode(images)[0][3:4], model.encode(images[3:4])[0][:]

    assert np.linalg.norm(together - alone) < 1e-2 * np.linalg.norm(alone)


def test_a_stored_model_is_the_same_without_its_preset(trained, monkeypatch):
    model, images = trained
    file = io.BytesIO()
    np.savez(file, **model.to_arrays())
    file.seek(0)
    for name in list(PRESETS):
        monkeypatch.delitem(PRESETS, name)

    loaded = Autoencoder.from_arrays(np.load(file, allow_pickle=False), "cpu")

    np.testing.assert_array_equal(loaded.encode(images)[0][:], model.encode(images)[0][:])


def test_images_of_another_shape_are_refused(schedule, discs):
    schedule(12)
    model = train_autoencoder(discs(10)).model

    with pytest.raises(InputError, match=r"\(32, 32, 3\).*trained on \(32, 32, 1\)"):
        model.encode(discs(2, channels=3))
