"""A folder in and out, beside FiftyOne's own importers and exporters, and beside a plain copy."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fiftyone as fo

import eigenlens as el

from ._harness import against, images_in, measure, pack


def compare_on(work: str, folder: Path, dataset_type: type) -> Iterator[str]:
    """Time an import, a second opening, and exports with a hundredth of the images removed."""
    images_in(folder)
    load, export = el.load_folder, el.export_cleaned
    datasets: list[Any] = []
    ours = measure(lambda: datasets.append(load(folder)))
    theirs = measure(lambda: datasets.append(fo.Dataset.from_dir(str(folder), dataset_type)))
    yield against(f"Import {work}", ours, "from_dir", theirs)
    yield f"Open it again: {measure(lambda: load(folder))}"
    dataset, plain = datasets
    el.tag_for_removal(dataset.take(len(dataset) // 100, seed=0))
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        ours = measure(lambda: export(dataset, Path(scratch, "source")))
        yield against(
            "Export it", ours, "export", measure(lambda: plain.export(f"{scratch}/plain", dataset_type))
        )
        yield f"With links: {measure(lambda: export(dataset, Path(scratch, 'linked'), link=True))}"
        yield f"A plain copy: {measure(lambda: shutil.copytree(folder, Path(scratch, 'copy')))}"
    for each in datasets:
        each.delete()


def converted(source: Path, format: str, copies: int, scratch: Path) -> Path:
    """Write several copies of a labelled folder in one format, without splits."""
    for number in range(copies):
        shutil.copytree(source, scratch / format / f"part{number}")
    dataset = el.load_folder(scratch / format)
    dataset.untag_samples(dataset.distinct("tags"))
    dataset.tag_samples("val")
    el.export_cleaned(dataset, scratch / f"as-{format}", format=format)
    dataset.delete()
    return scratch / f"as-{format}"


def run() -> Iterator[str]:
    """Time class folders of tiny files, YOLO boxes and COCO masks."""
    yield from compare_on(
        "50,000 images in class folders", pack("cifar10"), fo.types.ImageClassificationDirectoryTree
    )
    with tempfile.TemporaryDirectory() as scratch:
        yolo = converted(pack("coco-masks"), "yolo", 20, Path(scratch))
        yield from compare_on("2,000 photos with YOLO boxes", yolo, fo.types.YOLOv5Dataset)
        coco = converted(pack("coco-masks"), "coco", 10, Path(scratch)) / "val"
        yield from compare_on("1,000 photos with COCO masks", coco, fo.types.COCODetectionDataset)
