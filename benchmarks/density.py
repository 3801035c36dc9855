"""Density maps, from the call to saved fields, beside the scripts that a FiftyOne user would write."""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import fiftyone as fo
import numpy as np

import eigenlens as el
from support.labelled import camvid, coco_boxes

from ._harness import against, images_in, measure, pack

SIDE = 640


def paint_boxes(dataset: fo.Dataset, field: str = "ground_truth") -> None:
    """Iterate over the samples and paint each box. It scores and saves nothing."""
    maps = defaultdict(lambda: np.zeros((SIDE, SIDE), np.float32))
    for sample in dataset:
        for detection in sample[field].detections if sample[field] else []:
            x, y, width, height = np.array(detection.bounding_box) * SIDE
            maps[detection.label][round(y) : round(y + height), round(x) : round(x + width)] += 1


def paint_masks(dataset: fo.Dataset) -> None:
    """Resize each mask and make a pass for each class. It scores and saves nothing."""
    maps = defaultdict(lambda: np.zeros((SIDE, SIDE), np.float32))
    for sample in dataset:
        mask = cv2.resize(sample.ground_truth.get_mask(), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        for value in dataset.default_mask_targets:
            maps[value] += mask == value


def run() -> Iterator[str]:
    """Time both on COCO's boxes and on CamVid's masks."""
    images_in(pack("camvid"))
    compute = el.compute_density_maps
    for work, dataset, plain_script in [
        ("36,781 boxes", coco_boxes(pack("coco-boxes")), paint_boxes),
        ("701 semantic masks", camvid(pack("camvid")), paint_masks),
    ]:
        theirs = measure(lambda script=plain_script, dataset=dataset: script(dataset))
        for size in (128, SIDE):
            clone = dataset.clone()
            ours = measure(lambda clone=clone, size=size: compute(clone, "ground_truth", size=size))
            yield against(f"{work} at {size}×{size}", ours, f"plain script at {SIDE}×{SIDE}", theirs)
