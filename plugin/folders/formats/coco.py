"""COCO: one JSON file for many images, with boxes, polygons, run-length masks and keypoints in pixels."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from pycocotools import mask as rle

from ...core.images import resize
from ..annotations import (
    Annotation,
    Box,
    Category,
    Changes,
    Point,
    Shape,
    Size,
    box_around,
    categories_of,
    keypoints_of,
    number,
    pairs,
    stated_size,
    whole_number,
)
from ..conversion import Conversion
from ..names import folder_of, join, name_of
from .label_file import ORPHAN_ROWS, LabelFile
from .text import json_cuts, json_members, splice

NAME, TITLE, SUFFIXES = "coco", "COCO", (".json",)
OWN_KEYS = {
    "id",
    "image_id",
    "category_id",
    "bbox",
    "area",
    "segmentation",
    "keypoints",
    "num_keypoints",
    "score",
}
# With this overlap, polygons stand for a mask. Either may have been edited since the import.
SAME_MASK = 0.95
GEOMETRY_KEYS = ("bbox", "segmentation", "keypoints")


def read(file: LabelFile) -> list[Annotation] | None:
    """Read instances, keypoints or panoptic segments. A file of captions gives rows, but no objects."""
    entries = file.json.get("images") if isinstance(file.json, dict) else None
    if not isinstance(entries, list) or not (
        any(map(_file_name, entries)) or (not entries and "annotations" in file.json)
    ):
        return None
    categories = _categories(file)
    by_class_id = {category.id: category for category in categories}
    objects = file.json.get("annotations") or []
    has_objects = bool(categories and not objects) or any(map(_shapes_in, objects))
    images = file.listed_images(list(filter(None, map(_file_name, entries))))

    by_image: dict[str, Annotation] = {}
    by_id: dict[str, Annotation | None] = {}
    for position, entry in enumerate(entries):
        with file.row(f"images[{position}]"):
            annotation = None
            if image := images.get(_file_name(entry)):
                size = stated_size(entry.get("width"), entry.get("height"))
                new = Annotation(
                    image, [], [] if has_objects else None, split=file.split, size=size, categories=categories
                )
                annotation = by_image.setdefault(image, new)
                annotation.rows = [*(annotation.rows or []), ("images", position)]
            by_id.setdefault(_id(entry["id"]), annotation)
    for position, entry in enumerate(objects):
        with file.row(f"annotations[{position}]"):
            if _id(entry["image_id"]) not in by_id:
                file.context.account.add(ORPHAN_ROWS, f"image id {entry['image_id']} in {file.path}")
            elif (annotation := by_id[_id(entry["image_id"])]) and annotation.rows is not None:
                annotation.rows.append(("annotations", position))
                if annotation.shapes is not None:
                    annotation.shapes += _read_entry(file, position, entry, by_class_id)
    if objects and not has_objects:
        file.context.account.add(
            "COCO files without boxes, polygons or keypoints, such as captions", file.path
        )
    return list(by_image.values())


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some images and annotations, and give others another class."""
    if any(len(row) > 2 for row in changes):
        raise ValueError("A panoptic segment is drawn in a mask file too.")
    sections, edits = json_members(text), []
    for section in {section for section, _ in changes}:
        items = json_members(text, sections[section].start)
        labels = {position: label for (key, position), label in changes.items() if key == section}
        edits += json_cuts(items, {position for position, label in labels.items() if label is None})
        edits += [
            (json_members(text, items[position].start)["category_id"], str(categories[label].id))
            for position, label in labels.items()
            if label is not None
        ]
    return splice(text, edits)


def write(conversion: Conversion) -> None:
    """Write `data` and `labels.json` in a folder for each split."""
    classes = conversion.categories(first_id=1)
    ids = {category.label: category.id for category in classes}
    categories = [each.to_coco() for each in classes]
    files: dict[str, dict[str, Any]] = defaultdict(
        lambda: {"info": {}, "licenses": [], "categories": categories, "images": [], "annotations": []}
    )
    object_ids = count(1)
    named = conversion.named(lambda item: join(conversion.split_folder(item), "data"))
    for image_id, (item, name) in enumerate(named, start=1):
        conversion.output.copy_image(item.path, name)
        content = files[join(folder_of(folder_of(name)), "labels.json")]
        width, height = size = item.size()
        content["images"].append(
            {"id": image_id, "file_name": name_of(name), "width": width, "height": height}
        )
        for shape in item.shapes or []:
            if not shape.closed or not shape.points():
                conversion.lose("lines")
                continue
            entry = {"id": next(object_ids), "image_id": image_id, "category_id": ids[shape.label]}
            content["annotations"].append(entry | _entry(conversion, shape, size))
    for path, content in files.items():
        conversion.output.write(path, json.dumps(content))


def _file_name(entry: Any) -> str:
    """LVIS gives only an address."""
    name = isinstance(entry, dict) and (
        entry.get("file_name") or entry.get("filename") or entry.get("coco_url")
    )
    return name if isinstance(name, str) else ""


def _id(value: Any) -> str:
    """Spell an image's id, which one file may write as 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _categories(file: LabelFile) -> tuple[Category, ...]:
    names, details = {}, {}
    for position, entry in enumerate(file.json.get("categories") or []):
        with file.row(f"categories[{position}]"):
            class_id = whole_number(entry["id"])
            names[class_id] = str(entry["name"])
            details[class_id] = {key: value for key, value in entry.items() if key not in ("id", "name")}
    if not _is_mere_parent(file, names, details):
        return categories_of(names, details)
    *others, parent = categories_of(
        {id_: names[id_] for id_ in sorted(names, key=lambda id_: id_ == 0)}, details
    )
    return parent, *others


def _is_mere_parent(file: LabelFile, names: dict[int, str], details: dict[int, dict[str, Any]]) -> bool:
    """Roboflow's class 0 has no objects, and often the name of a real class, which should keep that name."""
    is_parent = 0 in names and any(each.get("supercategory") == names[0] for each in details.values())
    objects = (each for each in file.json.get("annotations") or [] if isinstance(each, dict))
    return is_parent and all(_id(each.get("category_id")) != "0" for each in objects)


def _shapes_in(entry: Any) -> bool:
    return isinstance(entry, dict) and any(key in entry for key in (*GEOMETRY_KEYS, "segments_info"))


def _read_entry(
    file: LabelFile, position: int, entry: dict[str, Any], categories: dict[int, Category]
) -> list[Shape]:
    segments = entry.get("segments_info")
    shapes = []
    for number_in_entry, part in enumerate([entry] if segments is None else segments):
        class_id = whole_number(part["category_id"])
        category = categories.get(class_id)
        shape = _shape(part, category.label if category else str(class_id))
        shape.row = ("annotations", position, *([] if segments is None else [number_in_entry]))
        if category and "supercategory" in category.details:
            shape.attributes["supercategory"] = category.details["supercategory"]
        elif categories and not category:
            file.context.unknown_ids[class_id].append(file.path)
        shapes.append(shape)
    return shapes


def _shape(entry: dict[str, Any], label: str) -> Shape:
    shape, segmentation = Shape(label), entry.get("segmentation")
    if isinstance(segmentation, list) and segmentation:
        parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
        shape.outline = [pairs(part) for part in parts if len(part) >= 6] or None
    if any(entry.get("keypoints") or []):
        shape.keypoints, shape.visibility = keypoints_of(entry["keypoints"], 3)
    if entry.get("bbox"):
        left, top, width, height = map(number, entry["bbox"][:4])
        shape.box = (left, top, width, height)
    elif isinstance(segmentation, dict):
        shape.box = tuple(rle.toBbox(_compressed(segmentation)).tolist())
    else:
        shape.box = box_around(shape.points())
    if shape.outline or isinstance(segmentation, dict):
        shape.mask = partial(_draw, shape.outline or _compressed(segmentation), shape.box)
    # CVAT keeps its attributes one level down.
    extra = entry | (entry["attributes"] if isinstance(entry.get("attributes"), dict) else {})
    shape.attributes = {key: value for key, value in extra.items() if key not in OWN_KEYS}
    if entry.get("score") is not None:
        shape.attributes["confidence"] = number(entry["score"])
    return shape


def _compressed(mask: Any) -> Any:
    height, width = map(whole_number, mask["size"])
    if not isinstance(mask["counts"], list):
        return {"size": [height, width], "counts": mask["counts"].encode()}
    counts = list(map(whole_number, mask["counts"]))
    if sum(counts) != height * width or min(counts) < 0:
        raise ValueError("The runs do not fill the image.")
    return rle.frPyObjects({"size": [height, width], "counts": counts}, height, width)


def _draw(segmentation: Any, box: Box, size: Size) -> np.ndarray | None:
    """Draw polygons or runs as pycocotools does, and cut the object's box out."""
    try:
        mask = rle.decode(_runs(segmentation, size) if isinstance(segmentation, list) else segmentation)
    except ValueError:
        return None
    return _crop(mask, box)


def _crop(mask: np.ndarray, box: Sequence[float]) -> np.ndarray:
    """Give a view of the pixels in a box."""
    left, top, width, height = box
    return mask[max(round(top), 0) : round(top + height), max(round(left), 0) : round(left + width)]


def _runs(outline: list[list[Point]], size: Size) -> Any:
    # pycocotools walks along every edge, so a wild coordinate would take all the memory.
    reach = 2 * max(size)
    parts = [np.clip(part, -reach, reach).ravel().tolist() for part in outline]
    return rle.merge(rle.frPyObjects(parts, size[1], size[0]))


def _entry(conversion: Conversion, shape: Shape, size: Size) -> dict[str, Any]:
    def pixels(*points: Point) -> list[float]:
        return [round(share * side, 3) for point in points for share, side in zip(point, size, strict=True)]

    left, top, width, height = shape.box or box_around(shape.points())
    box = pixels((left, top), (width, height))
    entry: dict[str, Any] = {"bbox": box, "area": round(box[2] * box[3], 3), "iscrowd": 0}
    polygons = [pixels(*part) for part in shape.outline or []]
    runs = _runs(list(map(pairs, polygons)), size) if polygons else None
    if shape.mask and (mask := shape.mask(size)) is not None:
        of_mask = rle.encode(_in_image(mask, box, size))
        if not runs or rle.iou([of_mask], [runs], [0])[0, 0] < SAME_MASK:
            if polygons:
                conversion.lose("polygons that differ from their masks (label_field='polygons' writes those)")
            polygons, runs = [], of_mask
    if runs:
        entry["segmentation"] = polygons or {"size": runs["size"], "counts": runs["counts"].decode()}
        entry["area"] = float(rle.area(runs))
    if shape.keypoints:
        marked = list(zip(shape.keypoints, map(int, shape.visibility or []), strict=True))
        entry["keypoints"] = [
            value for point, seen in marked for value in ([*pixels(point), seen] if seen else [0, 0, 0])
        ]
        entry["num_keypoints"] = sum(seen > 0 for _, seen in marked)
    attributes = {key: value for key, value in shape.attributes.items() if key not in OWN_KEYS}
    if "confidence" in attributes:
        attributes["score"] = attributes.pop("confidence")
    return entry | attributes


def _in_image(mask: np.ndarray, box: list[float], size: Size) -> np.ndarray:
    """Put an object's mask in its place in the image. A mask of its box's size keeps every pixel."""
    whole = np.zeros(size[::-1], np.uint8, order="F")
    place = _crop(whole, box)
    if place.size:
        place[:] = resize(np.uint8(255) * (mask > 0)[..., None], place.shape)[..., 0] > 127
    return whole
