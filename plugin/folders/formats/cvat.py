"""CVAT for images: one XML file for many images, with shapes in pixels and tags for a whole image."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np

from ..annotations import (
    NO_POINT,
    Annotation,
    Box,
    Category,
    Changes,
    Point,
    Row,
    Shape,
    categories_of,
    number,
    pairs,
    polygon,
    stated_size,
    turned_box,
    whole_number,
)
from ..names import split_in
from .label_file import LabelFile
from .text import Span, attribute_value, check_xml_text, splice, xml_elements

NAME, TITLE, SUFFIXES = "cvat", "CVAT", (".xml",)
_LABEL = re.compile(r"""\slabel\s*=\s*("[^"]*"|'[^']*')""")


def read(file: LabelFile) -> list[Annotation] | None:
    """Read the shapes and tags of each image."""
    root = file.xml
    elements = {
        position: each for position, each in enumerate(root) if each.tag == "image" and each.get("name")
    }
    if root.tag != "annotations" or not elements:
        return None
    images = file.listed_images([each.attrib["name"] for each in elements.values()])
    names = [
        each.findtext("name", "")
        for each in root.iterfind("meta/*/labels/label")
        if each.find("parent") is None
    ]
    categories = categories_of(dict(enumerate(names)))
    has_shapes = any(child.tag != "tag" for each in elements.values() for child in each)
    annotations = []
    for position, element in elements.items():
        if image := images.get(element.attrib["name"]):
            annotation = _annotation(file, image, element, position)
            annotation.shapes = annotation.shapes if has_shapes else None
            annotation.categories = categories
            annotations.append(annotation)
    return annotations


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some images and shapes, and give others another class."""
    spans, edits = xml_elements(text), []
    for row, label in changes.items():
        if label is None:
            edits.append((spans[row], ""))
        elif (label in categories or not categories) and (attribute := _LABEL.search(text, *spans[row])):
            edits.append((Span(*attribute.span(1)), quoteattr(check_xml_text(label))))
        else:
            raise KeyError(label)
    return splice(text, edits)


def _annotation(file: LabelFile, image: str, element: Element, position: int) -> Annotation:
    shapes, tags = [], {}
    for count, child in enumerate(element):
        with file.row(f"{child.tag} {count + 1} of {element.get('name')}"):
            if child.tag == "tag":
                tags[position, count] = child.attrib["label"]
            else:
                shapes.append(_shape(child, (position, count)))
    return Annotation(
        image,
        [(position,)],
        shapes,
        label=", ".join(tags.values()) or None,
        label_row=next(iter(tags)) if len(tags) == 1 else None,
        split=split_in(element.get("subset", "")) or file.split,
        size=stated_size(element.get("width"), element.get("height")),
    )


def _shape(element: Element, row: Row) -> Shape:
    label, kind = element.attrib["label"], element.tag
    shape = Shape(label, row)
    if kind == "polygon":
        shape = polygon(label, row, _points(element))
    elif kind == "polyline":
        shape.outline, shape.closed = [_points(element)], False
    elif kind == "points":
        shape.keypoints = _points(element)
        shape.visibility = [2] * len(shape.keypoints)
    elif kind == "skeleton":
        joints = element.findall("points")
        shape.visibility = [
            0 if each.get("outside") == "1" else 2 - int(each.get("occluded", 0)) for each in joints
        ]
        shape.keypoints = [NO_POINT if each.get("outside") == "1" else _points(each)[0] for each in joints]
    elif kind == "mask":
        left, top, width, height = (
            whole_number(element.get(key)) for key in ("left", "top", "width", "height")
        )
        runs = list(map(whole_number, element.attrib["rle"].split(",")))
        if sum(runs) != width * height or min(runs) < 0:
            raise ValueError("The runs do not fill the box.")
        shape.box = (left, top, width, height)
        shape.mask = lambda size: np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    elif rotation := number(element.get("rotation", 0)):
        shape = polygon(label, row, turned_box(_box(element), rotation))
    else:
        shape.box = _box(element)
    shape.attributes = {
        each.attrib["name"]: attribute_value(each.text or "") for each in element.iterfind("attribute")
    }
    if element.get("occluded") == "1":
        shape.attributes["occluded"] = 1
    return shape


def _points(element: Element) -> list[Point]:
    return pairs(re.split("[,;]", element.attrib["points"]))


def _box(element: Element) -> Box:
    if element.tag == "ellipse":
        x, y, across, down = (number(element.get(key)) for key in ("cx", "cy", "rx", "ry"))
        return x - across, y - down, 2 * across, 2 * down
    left, top, right, bottom = (number(element.get(key)) for key in ("xtl", "ytl", "xbr", "ybr"))
    return left, top, right - left, bottom - top
