"""The data packs that have shapes, as datasets with a `ground_truth` field."""

import json
from collections import defaultdict

import fiftyone as fo

from support.datasets import dataset_of

CAMVID = "sky building pole road pavement tree sign fence car pedestrian cyclist unlabelled"


def coco_boxes(folder, classes=None):
    """COCO's boxes, or only those of some classes and their images. The image files do not exist."""
    coco = json.loads((folder / "labels.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    images = {image["id"]: image for image in coco["images"]}
    boxes = defaultdict(list, {} if classes else {id_: [] for id_ in images})
    for annotation in coco["annotations"]:
        name, image = names[annotation["category_id"]], images[annotation["image_id"]]
        if not classes or name in classes:
            sides = [image["width"], image["height"]] * 2
            box = [value / side for value, side in zip(annotation["bbox"], sides, strict=True)]
            boxes[image["id"]].append(fo.Detection(label=name, bounding_box=box))
    paths = [folder / images[id_]["file_name"] for id_ in boxes]
    return dataset_of(paths, ground_truth=[fo.Detections(detections=row) for row in boxes.values()])


def camvid(folder, step=1):
    """CamVid with its masks on disk, tagged by split."""
    masks = sorted(folder.glob("*/labels/*.png"))[::step]
    dataset = dataset_of(
        [mask.parents[1] / "data" / f"{mask.stem}.jpg" for mask in masks],
        tags=[[mask.parents[1].name] for mask in masks],
        ground_truth=[fo.Segmentation(mask_path=str(mask)) for mask in masks],
    )
    dataset.default_mask_targets = dict(enumerate(CAMVID.split()))
    return dataset
