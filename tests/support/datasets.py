"""Small datasets of real files, with known structure."""

import fiftyone as fo
import numpy as np
from PIL import Image, ImageOps

from .edits import original, save_all

HOSTILE = ["<img src=x onerror=window.hacked=1>", "=1+1", "$a.b", "猫"]


def blobs(count, side=32, seed=0):
    """Grey images of a soft blob whose size, place and brightness vary, as uint8 (count, side, side)."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side] / side
    centre_y, centre_x, radius, level = rng.uniform(
        [0.4, 0.4, 0.15, 120], [0.6, 0.6, 0.3, 220], (count, 4)
    ).T[..., None, None]
    images = level * np.exp(-((y - centre_y) ** 2 + (x - centre_x) ** 2) / (2 * radius**2))
    return (images + rng.normal(15, 3, images.shape)).clip(0, 255).astype(np.uint8)


def write_images(folder, images, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:05}{suffix}" for number in range(len(images))]
    for path, pixels in zip(paths, images, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


def dataset_of(paths, **columns):
    """Make a dataset with a sample for each path, and a field for each list of values."""
    dataset = fo.Dataset()
    samples = [
        fo.Sample(str(path), **{name: values[row] for name, values in columns.items()})
        for row, path in enumerate(paths)
    ]
    dataset.add_samples(samples, progress=False)
    return dataset


def two_boxes(seed):
    left, top = np.random.default_rng(seed).uniform(0.05, 0.3, 2)
    return fo.Detections(
        detections=[
            fo.Detection(label="near", bounding_box=[left, top, 0.4, 0.4]),
            fo.Detection(label="far", bounding_box=[0.5, top + 0.2, 0.4, 0.4]),
        ]
    )


def scores_of(samples, run):
    return np.array(samples.values(run.fields), dtype=float).T


def snapshot(dataset):
    """Everything about a dataset that deleting a run must restore."""
    documents = dataset._sample_collection.find({}, {"last_modified_at": 0})
    schema = dataset.get_field_schema(flat=True)
    return (
        list(documents),
        list(schema),
        dataset.list_indexes(),
        dataset.list_runs(),
        dataset.app_config.to_dict(),
    )


def spoiled_dataset(folder):
    """Three hundred blobs, of which eight are noisy and eight cut off, as their `fault` says."""
    images = blobs(300, side=64)
    images[:8] = np.random.default_rng(0).normal(images[:8], 40).clip(0, 255)
    images[8:16, 32:] = 0
    return dataset_of(write_images(folder, images), fault=["noisy"] * 8 + ["cut off"] * 8 + [None] * 284)


def repeating_dataset(folder):
    """Twenty pictures in train. The first three recur: in test, under another label, and twice in train."""
    images = [original(seed) for seed in range(20)]
    images += [
        ImageOps.mirror(images[0]).resize((100, 75)),
        images[1].crop((10, 10, 190, 140)),
        images[2],
        images[2].resize((120, 90)),
    ]
    return dataset_of(
        save_all(folder, images),
        tags=[["test" if row == 20 else "train"] for row in range(24)],
        ground_truth=[fo.Classification(label="dog" if row == 21 else "cat") for row in range(24)],
    )
