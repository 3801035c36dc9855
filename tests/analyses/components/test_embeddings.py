import fiftyone as fo
import numpy as np
import pytest
import timm
import torch
from fiftyone.core.models import EmbeddingsMixin
from PIL import Image
from sklearn.decomposition import PCA

import eigenlens as el
from support.datasets import scores_of
from support.hub import publish, use_empty_cache

VECTORS = np.random.default_rng(0).normal(size=(160, 12)) * np.linspace(4, 1, 12)


def exact(vectors, n_components=3):
    return PCA(n_components, whiten=True, svd_solver="full").fit_transform(vectors)


@pytest.mark.parametrize("stored_as", [np.asarray, np.ndarray.tolist])
def test_a_field_gives_the_components_of_scikit_learn(dataset, stored_as):
    dataset.set_values("vector", [None, stored_as(VECTORS[1] * np.nan), *map(stored_as, VECTORS[2:80])])
    run = el.compute_embedding_components(dataset, "vector", n_components=3)

    assert list(run.skipped) == dataset.values("id")[:2]
    np.testing.assert_allclose(scores_of(dataset, run)[2:], exact(VECTORS[2:80]), atol=1e-3)
    assert run.fields[0] == "embedding_pc_01"

    dataset.limit(1).set_values("vector", [stored_as(VECTORS[5])])
    run.apply(dataset.limit(3))
    np.testing.assert_allclose(scores_of(dataset, run)[0], scores_of(dataset, run)[5], atol=1e-5)


def test_an_attribute_of_labels(dataset):
    dataset.set_values("objects.detections.vector", [list(pair) for pair in VECTORS.reshape(80, 2, 12)])
    run = el.compute_embedding_components(dataset, "vector", n_components=3, patches_field="objects")
    np.testing.assert_allclose(dataset.values(run.fields[0], unwind=True), exact(VECTORS)[:, 0], atol=1e-3)


def test_a_timm_model_gives_the_components_of_its_own_preprocessing(dataset):
    few = dataset.limit(12)
    run = el.compute_embedding_components(few, "timm/resnet18.a1_in1k", n_components=2)

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(224, crop_pct=1.0, interpolation="bilinear")
    with torch.inference_mode():
        vectors = model(
            torch.stack([prepare(Image.open(path).convert("RGB")) for path in few.values("filepath")])
        )
    assert abs(np.corrcoef(scores_of(few, run)[:, 0], exact(vectors.numpy())[:, 0])[0, 1]) > 0.95


def test_new_samples_are_scored_with_the_weights_that_the_run_was_computed_with(
    dataset, monkeypatch, tmp_path
):
    use_empty_cache(monkeypatch, tmp_path)
    few, name = dataset.limit(6), "test_vit.r160_in1k"
    publish(name, "a" * 40)
    run = el.compute_embedding_components(few, name, n_components=2)
    before = scores_of(few, run)

    publish(name, "b" * 40)
    el.load_run(dataset, run.key).apply(few)

    np.testing.assert_allclose(scores_of(few, run), before, atol=1e-4)
    assert run.body.details["revision"] == "a" * 40


def test_a_fiftyone_model(dataset):
    class RowMeans(fo.Model, EmbeddingsMixin):
        has_embeddings = True

        def embed(self, image):
            return image.mean(axis=(1, 2))

    run = el.compute_embedding_components(dataset, RowMeans(), n_components=3)
    rows = [np.asarray(Image.open(path)).mean(axis=1) for path in dataset.values("filepath")]
    np.testing.assert_allclose(scores_of(dataset, run), exact(rows), atol=1e-3)


def test_unusable_embeddings_name_the_remedy(dataset):
    dataset.set_values("vector", [VECTORS[0, :5], *VECTORS[1:80]])
    with pytest.raises(el.InputError, match="differ in length"):
        el.compute_embedding_components(dataset, "vector")
    with pytest.raises(el.InputError, match=r"not a field of vectors.*such as: vector"):
        el.compute_embedding_components(dataset, "number")
