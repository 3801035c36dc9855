"""Pascal VOC: an XML file for each image, with boxes in pixels."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring
from xml.sax.saxutils import escape

from ..annotations import Annotation, Category, Changes, Shape, box_around, number, pairs, stated_size
from ..conversion import Conversion
from ..names import folder_of, join, name_of, stem_of
from .label_file import LabelFile
from .text import Span, attribute_value, check_xml_text, splice, xml_elements

NAME, TITLE, SUFFIXES = "voc", "VOC", (".xml",)
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(file: LabelFile) -> list[Annotation] | None:
    """Read the objects of one image. The parts of an object, such as a person's hands, are not objects."""
    root = file.xml
    if root.tag.lower() != "annotation":
        return None
    images = file.own_images(_text(root, "filename"))
    shapes = []
    positions = [position for position, element in enumerate(root) if element.tag.lower() == "object"]
    for count, position in enumerate(positions, start=1):
        with file.row(f"object {count}"):
            shapes.append(_shape(root[position], position))
    size = _child(root, "size")
    stated = (0, 0) if size is None else stated_size(_text(size, "width"), _text(size, "height"))
    # Each image may have its own size, so each gets its own objects.
    return [
        Annotation(image, shapes=deepcopy(shapes) if n else shapes, size=stated)
        for n, image in enumerate(images)
    ]


def rewrite(text: str, changes: Changes, categories: Mapping[str, Category]) -> str:
    """Leave out some objects, and give others another class."""
    root, spans = fromstring(text.lstrip()), xml_elements(text)
    edits = []
    for (position,), label in changes.items():
        if label is None:
            edits.append((spans[position,], ""))
        else:
            start, end = spans[position, [child.tag.lower() for child in root[position]].index("name")]
            content = Span(text.index(">", start) + 1, text.rindex("<", start, end))
            edits.append((content, escape(check_xml_text(label))))
    return splice(text, edits)


def write(conversion: Conversion) -> None:
    """Write `data` and `labels` in a folder for each split."""
    for item, name in conversion.named(lambda item: join(conversion.split_folder(item), "data")):
        conversion.output.copy_image(item.path, name)
        if item.shapes is None:
            continue
        width, height = item.size()
        root = Element("annotation")
        _add(root, {"filename": name_of(name), "size": {"width": width, "height": height, "depth": 3}})
        for shape in item.shapes:
            for part, what in {"outline": "polygons and lines", "keypoints": "keypoints"}.items():
                if getattr(shape, part):
                    conversion.lose(what)
            if shape.mask and not shape.outline:
                conversion.lose("instance masks")
            if shape.box:
                left, top, box_width, box_height = shape.box
                edges = left * width, top * height, (left + box_width) * width, (top + box_height) * height
                box = {
                    corner: f"{round(edge, 2) + 0:.10g}" for corner, edge in zip(CORNERS, edges, strict=True)
                }
                attributes = {
                    key: value
                    for key, value in shape.attributes.items()
                    if key.isidentifier() and key != "name"
                }
                conversion.lose_attributes(shape, kept=attributes)
                _add(root, {"object": {"name": shape.label, "difficult": 0, **attributes, "bndbox": box}})
        indent(root)
        path = join(folder_of(folder_of(name)), "labels", f"{stem_of(name)}.xml")
        conversion.output.write(path, tostring(root, "unicode") + "\n")


def _shape(element: Element, position: int) -> Shape:
    label, edges, points = _text(element, "name"), _child(element, "bndbox"), _child(element, "polygon")
    if not label:
        raise ValueError("The object has no name.")
    shape = Shape(label, (position,))
    # Roboflow writes x1, y1, x2 and so on, and the LabelMe web tool a `pt` for each point.
    if points is not None:
        shape.outline = [pairs(each.text for each in points.iter() if each.tag[0] in "xy")]
    if edges is None:
        shape.box = box_around(shape.points())
    else:
        left, top, right, bottom = (number(_text(edges, corner)) for corner in CORNERS)
        shape.box = (left, top, right - left, bottom - top)
    plain = {child.tag: child.text for child in element if child.tag.lower() != "name" and not len(child)}
    of_cvat = {_text(each, "name"): _text(each, "value") for each in element.iterfind("attributes/attribute")}
    shape.attributes = {
        key: attribute_value(value) for key, value in (plain | of_cvat).items() if key and value
    }
    return shape


def _child(element: Element, tag: str) -> Element | None:
    return next((child for child in element if child.tag.lower() == tag), None)


def _text(element: Element, tag: str) -> str:
    child = _child(element, tag)
    return "" if child is None else (child.text or "").strip()


def _add(parent: Element, children: Mapping[str, Any]) -> None:
    for tag, value in children.items():
        child = SubElement(parent, tag)
        if isinstance(value, dict):
            _add(child, value)
        else:
            child.text = check_xml_text(str(value))
