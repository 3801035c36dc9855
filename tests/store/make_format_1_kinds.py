"""How format-1-kinds.tar.xz was made. It holds the kinds of run that format-1.tar.xz lacks.

Run it with release 0.1.0 and that release's `tests` folder on the path, and name an empty folder to work in.
"""

import shutil
import sys
from pathlib import Path

import fiftyone as fo
import numpy as np
from PIL import Image

import eigenlens as el
from support.datasets import blobs, dataset_of, two_boxes, write_images
from support.models import LEVELS as CLASSES
from support.models import FiresAtTheTop, ReadsRed, ReadsRegion, add_predictions, lamp_dataset, red_dataset
from support.photos import LIMA, OSLO, write_photo


def scans(folder):
    faults = np.array(["cut"] * 6 + ["noisy"] * 6 + ["inverted"] + ["clean"] * 107)
    rng, images = np.random.default_rng(0), blobs(len(faults)).astype(float)
    images[faults == "cut", 18:] = 0
    images[faults == "noisy"] += rng.normal(0, 25, (6, 32, 32))
    images[faults == "inverted"] = 255 - images[faults == "inverted"]
    dataset = dataset_of(
        write_images(folder, images.clip(0, 255).astype(np.uint8)),
        fault=faults.tolist(),
        patient=["Ann Lee" if fault == "noisy" else f"P{row % 20}" for row, fault in enumerate(faults)],
        tags=[[("train", "test")[row % 2]] for row in range(len(faults))],
        vector=list(rng.normal(size=(len(faults), 4)) * [4, 3, 2, 1]),
    )
    el.find_edge_cases(dataset, unit="patient", group_by="tags", features="autoencoder")
    el.compare(dataset, "test", unit="patient", against="train", size=8)
    el.compute_embedding_components(dataset, "vector", n_components=2)
    el.map_components(dataset, "embedding_pc", "axes")
    el.compute_eigenimages(dataset, "ica", n_components=2, size=8, independent="pixels")
    el.compute_patch_components(dataset.limit(40), "ica", n_components=2, patch_size=3)
    el.compute_mean_images(dataset, ["tags", "fault"], size=8)
    return dataset


def classified(folder):
    dataset = red_dataset(folder, 24)
    add_predictions(dataset, "early", lambda number: number % 2)
    add_predictions(dataset, "late", lambda number: number > 17)
    dataset.evaluate_classifications("late", eval_key="eval")
    el.compute_sensitivity(dataset, ReadsRed(), classes=list(CLASSES), size=32)
    el.compute_difficulty(dataset, ["early", "late"])
    el.compute_error_profile(dataset, "eval", "number", quantiles=3)
    return dataset


def detected(folder):
    dataset = lamp_dataset(folder)
    dataset.evaluate_detections("predictions", eval_key="eval")
    dataset.evaluate_detections("predictions", eval_key="again")
    masks = [np.asarray(Image.open(path))[::5, ::5] // 255 for path in dataset.values("filepath")]
    dataset.set_values("mask", [fo.Segmentation(mask=mask) for mask in masks])
    el.compute_position_bias(dataset, FiresAtTheTop(), classes=["nothing", "lamp"], size=50)
    el.compute_position_bias(dataset, eval_key="eval", key="recall")
    el.compute_saliency(dataset.limit(4), ReadsRegion(0, 8), "ground_truth", size=32)
    el.compute_difficulty(dataset, "eval, again", patches_field="ground_truth")
    el.compute_density_maps(dataset, "mask", group_by="row", size=10)
    el.compare(dataset, "row=0", size=8)
    return dataset


def photos(folder):
    folder.mkdir()
    paths = [
        write_photo(folder / f"{n}.jpg", f"2020:0{n + 1}:15 12:00:00", (LIMA, OSLO)[n % 2]) for n in range(4)
    ]
    dataset = dataset_of(paths)
    el.compute_exif(dataset, locations=True)
    return dataset


def deep(folder):
    dataset = dataset_of(write_images(folder, blobs(12, side=16).astype(np.uint16) * 12, ".tif"))
    el.make_previews(dataset)
    el.compute_eigenimages(dataset, n_components=2, size=8)
    return dataset


def grouped(folder):
    dataset, paths = fo.Dataset(), write_images(folder, blobs(24, side=16))
    for number, pair in enumerate(zip(paths[:12], paths[12:], strict=True)):
        group = fo.Group()
        for name, path in zip(("left", "right"), pair, strict=True):
            dataset.add_sample(fo.Sample(str(path), group=group.element(name), objects=two_boxes(number)))
    el.compute_eigenimages(dataset, n_components=2, size=8)
    el.compute_mean_images(dataset, patches_field="objects", size=4)
    return dataset


def video(folder):
    """Its frames are the images of `grouped`, since an export copies no frames."""
    folder.mkdir()
    (folder / "clip.mp4").touch()
    dataset = fo.Dataset()
    sample = fo.Sample(str(folder / "clip.mp4"), metadata=fo.VideoMetadata(total_frame_count=24))
    for number, path in enumerate(sorted(folder.with_name("grouped").iterdir()), start=1):
        sample.frames[number] = fo.Frame(filepath=str(path))
    dataset.add_sample(sample)
    el.compute_eigenimages(dataset.to_frames(), n_components=2, size=8)
    return dataset


if __name__ == "__main__":
    work = Path(sys.argv[1])
    for make in (scans, classified, detected, photos, deep, grouped, video):
        make(work / make.__name__).export(str(work / "exported" / make.__name__), fo.types.FiftyOneDataset)
    shutil.make_archive(str(Path(__file__).with_name("format-1-kinds")), "xztar", work / "exported")
